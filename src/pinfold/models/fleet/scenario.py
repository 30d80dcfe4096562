"""What is simulated."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pinfold.common.numbers import DAY, HOUR, MINUTE, YEAR, read_number
from pinfold.common.settings import (
    Settings,
    build,
    choice,
    flag,
    power_of_two,
    read_one,
    real,
    seconds,
    setting,
    tidy,
    whole,
)
from pinfold.errors import InputError
from pinfold.models import failure
from pinfold.models.assumptions import PAPER_CHUNKS, Assumptions, quorum_for, with_design
from pinfold.models.device_file import read_device
from pinfold.models.devices import Device
from pinfold.models.steady import Steady
from pinfold.primitives.location_hiding import MAX_CLUSTER
from pinfold.safetypin.parameters import (
    MAX_AUDIT_CHUNKS,
    MAX_HSMS,
    MAX_SLICE,
    MAX_SLOTS,
    default_threshold,
)

MAX_KINDS = 16
Mix = tuple[tuple[Device, float], ...]

# Every effect switched off, which leaves section 9.2's model.
MM1: dict[str, Any] = {
    "service": "exponential",
    "wait": "one",
    "rounds": 1,
    "epoch_wait": False,
    "audit": "averaged",
    "rotation": "averaged",
    "false_positives": False,
}
_PRESETS = {"full": {}, "mm1": {**MM1, "design": "paper", "hsms": 3100, "f_live": 0}}


def _read_mix(name: str, given: object) -> Mix:
    given = dict(given) if isinstance(given, tuple) else given  # one that was read before
    if not isinstance(given, Mapping) or len(given) >= MAX_KINDS:
        raise InputError(
            f"{name} is a table of up to {MAX_KINDS - 1} devices, each with its fraction of the "
            "fleet, such as { yubihsm2 = 0.25 }"
        )
    mix = tuple(
        (read_device(name, device), read_number(part) or 0) for device, part in given.items()
    )
    if not all(part > 0 for _, part in mix) or not sum(part for _, part in mix) <= 1:
        raise InputError(f"the fractions in {name} must be over 0, and add up to 1 at most")
    return mix


def _show_mix(mix: Mix) -> str:
    return ", ".join(f"{part:g} {device}" for device, part in mix)


@dataclass(frozen=True)
class Scenario(Assumptions):
    """Make one with `Scenario.of`. Times are in seconds."""

    preset: str = choice(tuple(_PRESETS), "every effect, or the paper's M/M/1 queues")
    hsms: int = whole(4000, 1, MAX_HSMS, "HSMs in the fleet, N")
    mix: Mix = setting((), _read_mix, "a table", "other devices' fractions of the fleet", _show_mix)
    cluster: int = whole(40, 1, MAX_CLUSTER, "HSMs that share one backup, n")
    threshold: int | None = whole(None, 1, MAX_CLUSTER, "shares that open it, t; else half of n")

    arrivals: str = choice(("poisson", "daily", "burst", "daily-burst"), "how the load varies")
    daily_swing: float = real(0.5, 0, 1, "noon's load is 1 + this times the mean")
    burst_factor: float = real(3, 1, 100, "a burst's load, as a multiple of the mean")
    burst_start: float = seconds(HOUR, 0, 10 * YEAR, "after the warm-up")
    burst_length: float = seconds(HOUR, 1, 10 * YEAR, "how long it lasts")

    service: str = choice(("metered", "fixed", "exponential"), "how a job's time varies")
    wait: str = choice(("threshold", "all", "one"), "the answers that a round waits for")
    rounds: int = whole(2, 1, 2, "exchanges with the cluster; one does the work of both")

    epoch: float = seconds(600, 1, 7 * DAY, "between log updates")
    epoch_wait: bool = flag(True, "whether a recovery waits to be logged")
    audit: str = choice(("each-epoch", "averaged", "off"), "the HSMs' work in a log update")
    audit_chunks: int = whole(128, 1, MAX_AUDIT_CHUNKS, "chunks audited of every N, C")
    quorum: int | None = whole(None, 1, MAX_HSMS, "HSMs that an update needs; else the safe least")

    rotation: str = choice(("sliced", "blocking", "averaged", "off"), "how the next key is made")
    slots: int = power_of_two(2**21, 2**4, MAX_SLOTS, "slots in a key, M")
    slice_slots: int = power_of_two(MAX_SLICE, 1, MAX_SLICE, "slots made between two requests")
    staggered: bool = flag(True, "whether keys start at all ages, or all new")
    false_positives: bool = flag(True, "whether others' punctures can take a share's slots")
    repair: float = seconds(DAY, MINUTE, YEAR, "the mean time that an HSM stays down")

    duration: float = seconds(6 * HOUR, 1, 10 * YEAR, "the time in which arrivals are measured")
    warm_up: float | None = seconds(None, 0, 10 * YEAR, "run before that; else three epochs")
    cool_down: float | None = seconds(None, 0, 10 * YEAR, "run after it; else three epochs")
    replications: int = whole(1, 1, 100, "independent runs")
    seed: int = whole(0, 0, 2**32, "the same seed gives the same result")

    @classmethod
    def of(cls, settings: Settings) -> "Scenario":
        given = tidy(settings)
        preset = _PRESETS[read_one(cls, "preset", given.get("preset", "full"))]
        return build(cls, with_design({**preset, **given}, {"audit_chunks": PAPER_CHUNKS}))

    def __post_init__(self) -> None:
        for name, value in (("cluster", self.cluster), ("quorum", self.quorum or 1)):
            if value > self.hsms:
                raise InputError(f"a {name} of {value:,} does not fit in {self.hsms:,} HSMs")
        if self.shares_needed > self.cluster:
            raise InputError(
                f"a threshold of {self.threshold} exceeds the cluster of {self.cluster}"
            )

    @property
    def shares_needed(self) -> int:
        return self.threshold or default_threshold(self.cluster)

    @property
    def signers_needed(self) -> int:
        return self.quorum or quorum_for(self.design, self.hsms, self.audit_chunks)

    @property
    def window(self) -> tuple[float, float, float]:
        """When measuring starts, when it ends, and when the run does."""
        start, after = (3 * self.epoch if s is None else s for s in (self.warm_up, self.cool_down))
        return start, start + self.duration, start + self.duration + after

    @property
    def rotates(self) -> bool:
        return self.rotation in ("sliced", "blocking")

    def kinds(self) -> list[tuple[Device, int]]:
        """Each kind of device that is in the fleet, and how many of it."""
        kinds, placed, part = [], 0, 0.0
        for device, fraction in self.mix:
            part += fraction
            kinds.append((device, round(part * self.hsms) - placed))
            placed += kinds[-1][1]
        return [kind for kind in [(self.device, self.hsms - placed), *kinds] if kind[1]]

    def steady(self, device: Device) -> Steady:
        return Steady(
            self.design,
            device,
            self.recoveries_per_year,
            self.hsms,
            self.cluster,
            self.slots,
            self.slots_per_tag,
            self.generations,
            self.slice_slots,
            self.epoch,
            self.audit_chunks,
            self.f_live * self.hsms,
        )

    def recoverable(self) -> float:
        """By formula, if keys are made on time. An HSM that is down is not punctured."""
        lives = self.backup_age * (1 - self.f_live) / self.steady(self.device).key_life
        shape = self.cluster, self.shares_needed, self.f_live, self.generations, self.slots_per_tag
        return failure.recoverable(lives, *shape, staggered=self.staggered)

    def stretch(self, steady: Steady) -> float:
        return steady.stretch(keygen=self.rotation == "averaged", audit=self.audit == "averaged")

    def demand(self, steady: Steady) -> float:
        """The fraction of an HSM's time that goes on work which queues."""
        return (
            steady.serving * self.stretch(steady) + (self.audit == "each-epoch") * steady.auditing
        )
