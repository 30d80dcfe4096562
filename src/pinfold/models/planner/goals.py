"""What a plan must meet."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

from pinfold.common.numbers import DAY, HOUR, YEAR
from pinfold.common.settings import (
    Settings,
    build,
    choice,
    power_of_two,
    real,
    seconds,
    setting,
    whole,
)
from pinfold.errors import InputError
from pinfold.models import security
from pinfold.models.assumptions import Assumptions, with_design
from pinfold.models.pin_space import PinSpace, read_pins
from pinfold.primitives.location_hiding import MAX_CLUSTER
from pinfold.safetypin import odds
from pinfold.safetypin.parameters import MAX_GUESSES, MAX_HSMS, MAX_SLOTS

LEAST_SLOTS = 2**8
PAPER_EPOCH, LONGEST_EPOCH = 600, HOUR
MAX_F_SECRET = 0.3

# Our choices. The paper's Figure 11 accepts a loss of 6.8 bits.
_PINFOLD = {"p99": 600, "max_bits_lost": 7, "max_failure": 2**-40, "max_unrevoked": 2**-20}
_PAPER = dict.fromkeys(_PINFOLD) | {"queue": "mm1", "slots": 2**21, "epoch": PAPER_EPOCH}


@dataclass(frozen=True)
class Goals(Assumptions):
    """Make one with `Goals.of`. A limit of None does not apply. Times are in seconds."""

    queue: str = choice(("full", "threshold", "mm1"), "the model of latency")
    pins: PinSpace = setting(
        PinSpace.uniform(odds.SIX_DIGITS), read_pins, "1,000 to 10^12, a file", "the possible PINs"
    )
    guesses: int = whole(1, 1, MAX_GUESSES, "PIN guesses for each backup, K")
    f_secret: float = real(
        odds.F_SECRET, 0.001, MAX_F_SECRET, "fraction of the HSMs that may be stolen"
    )

    p99: float | None = seconds(None, 0.001, YEAR, "limit on the 99th percentile of latency")
    max_bits_lost: float | None = real(None, 1, 40, "limit on a thief's gain over guessing")
    max_theft_chance: float | None = real(None, 1e-12, 1, "limit on a thief's chance at one backup")
    max_failure: float | None = real(None, 1e-100, 0.5, "limit on the chance that a recovery fails")
    max_unrevoked: float | None = real(
        None, 1e-100, 0.5, "limit on the chance that a recovery leaves t shares"
    )
    max_daily_mb: float | None = real(None, 1e-6, 1e6, "limit on a client's downloads of keys")
    thefts: int = whole(0, 0, MAX_HSMS, "stolen HSMs to withstand, at least")

    cluster: int | None = whole(None, 1, MAX_CLUSTER, "fixes the HSMs that share one backup, n")
    slots: int | None = power_of_two(None, LEAST_SLOTS, MAX_SLOTS, "fixes the slots in a key, M")
    epoch: float | None = seconds(None, 1, 7 * DAY, "fixes the time between log updates")

    @classmethod
    def of(cls, settings: Settings) -> "Goals":
        return build(cls, {**_PINFOLD, **with_design(settings, _PAPER)})

    def __post_init__(self) -> None:
        if self.design == "pinfold" and self.max_bits_lost is None:
            raise InputError("the pinfold design takes its threshold from max_bits_lost; give one")

    @property
    def clusters(self) -> range:
        """The paper takes the least n that its bound allows, and an even one, as t is n/2."""
        if self.cluster:
            return range(self.cluster, self.cluster + 1)
        if self.design == "paper":
            least = 2 * ceil(security.unconfirmed_least_cluster(self.pins.size) / 2)
            return range(least, MAX_CLUSTER + 1, 2)
        return range(1, MAX_CLUSTER + 1)

    @property
    def oldest_backup(self) -> float:
        """When round two reads it, which in the full model is within two epochs of its arrival.

        The paper does not follow a backup through a rotation, so its design has no such wait.
        """
        waits = self.queue == "full" and self.design == "pinfold"
        return self.backup_age + waits * 2 * (
            self.epoch or min(self.p99 or LONGEST_EPOCH, LONGEST_EPOCH)
        )

    @cached_property
    def most_pins_covered(self) -> float:
        """How many PINs the limits let a thief test. No plan of ours allows over half."""
        limits = [self.pins.size / 2 if self.design == "pinfold" else float("inf")]
        if self.max_bits_lost is not None:
            limits.append(self.guesses * 2**self.max_bits_lost)
        if self.max_theft_chance is not None:
            limits.append(self.pins.most_within(self.max_theft_chance))
        return min(limits)
