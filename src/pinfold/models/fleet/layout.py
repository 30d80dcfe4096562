"""A scenario as both simulators take it: whole numbers, in arrays.

Time is in nanoseconds, so that no rounding can part the two. Within one instant, HSMs first fail
or return, then an epoch begins, then requests go out in order of arrival, and only then does an
idle HSM turn to its next key.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinfold.errors import InputError
from pinfold.models import metering
from pinfold.models.devices import Device, rates_of
from pinfold.models.fleet.scenario import Scenario
from pinfold.models.steady import Steady
from pinfold.models.workload import LOG_ENTRIES
from pinfold.safetypin.parameters import KEYGEN_PACE, MAX_GENERATIONS

SECOND = 10**9
NEVER = 2**62
MAX_IN_FLIGHT = 2**22
_METERED_HSMS = 40

Table = NDArray[Any]  # a structured array


def _integers(*names: str) -> list[tuple[str, str]]:
    return [(name, "i8") for name in names]


# When a recovery arrived, was sent to its cluster, got through round one and ended; or NEVER.
REQUEST = np.dtype(
    [*_integers("arrival", "sent", "halfway", "finish"), ("failed", "?")], align=True
)
OUTAGE = np.dtype(_integers("time", "hsm", "down"))
# What each job takes on one kind of device.
KIND = np.dtype(
    [
        ("round", "i8", 2),
        *_integers("slice", "update", "chunk", "insertion", "absentee"),
        ("spread", "f8", (2, _METERED_HSMS)),  # of each round's time, as multiples of its mean
    ]
)
# `free` is when its queue ends. Each key, newest first, has its time of birth and the count of
# `punctures` then. `made` counts slices of the next.
HSM = np.dtype(
    [
        *_integers("free", "kind", "down", "punctures", "made"),
        ("born", "i8", MAX_GENERATIONS),
        ("mark", "i8", MAX_GENERATIONS),
    ]
)
# Within the measured window: nanoseconds of work, then counts.
TIMES = ("serving", "auditing", "making_keys")
COUNTS = ("rotations", "updates", "stalls", "shares", "absent", "refused", "expired", "worn")
TOTALS = np.dtype([(name, "f8") for name in (*TIMES, *COUNTS)])


class Rules(NamedTuple):
    start: int  # of the measured window
    end: int
    horizon: int
    cluster: int
    heard: int  # the members whose answers count
    wanted: int  # the shares that a round needs
    patient: bool  # whether it waits for the rest all the same
    rounds: int
    exponential: bool
    metered: bool
    epoch: int  # NEVER if the log has no effect
    epoch_wait: bool
    audits: bool
    quorum: int
    capacity: int  # a key's punctures
    slices: int  # of a key; none if keys are not rotated
    blocking: bool
    generations: int
    slots: int
    slots_per_tag: int
    false_positives: bool
    backup_age: int


@dataclass(frozen=True)
class Layout:
    rules: Rules
    kinds: Table
    hsms: Table  # at time 0


def ticks(seconds: float) -> int:
    return round(seconds * SECOND)


def check_backlog(requests: int) -> None:
    if requests > MAX_IN_FLIGHT:
        raise InputError(
            f"over {MAX_IN_FLIGHT:,} recoveries are in flight at once, which is the limit; "
            "shorten the epoch or the burst, or lower the load or the quorum"
        )


def lay_out(scenario: Scenario, rng: np.random.Generator) -> Layout:
    devices = scenario.kinds()
    steadies = [scenario.steady(device) for device, _ in devices]
    rules = _rules(scenario, steadies[0])
    hsms = []
    for kind, (steady, (_, count)) in enumerate(zip(steadies, devices, strict=True)):
        hsms.append(_in_service(scenario, rules, steady, count))
        hsms[-1]["kind"] = kind
    fleet = np.concatenate(hsms)
    fleet["down"] = rng.random(scenario.hsms) < scenario.f_live
    return Layout(rules, np.array([_kind(scenario, steady) for steady in steadies], KIND), fleet)


def _rules(s: Scenario, steady: Steady) -> Rules:
    start, end, horizon = map(ticks, s.window)
    audits = s.audit == "each-epoch"
    return Rules(
        start=start,
        end=end,
        horizon=horizon,
        cluster=s.cluster,
        heard=1 if s.wait == "one" else s.cluster,
        wanted=1 if s.wait == "one" else s.shares_needed,
        patient=s.wait == "all",
        rounds=s.rounds,
        exponential=s.service == "exponential",
        metered=s.service == "metered" and s.design == "pinfold",
        epoch=ticks(s.epoch) if audits or s.epoch_wait else NEVER,
        epoch_wait=s.epoch_wait,
        audits=audits,
        quorum=s.signers_needed,
        capacity=max(1, round(steady.capacity)),
        slices=steady.work.slices if s.rotates else 0,
        blocking=s.rotation == "blocking",
        generations=s.generations,
        slots=s.slots,
        slots_per_tag=s.slots_per_tag,
        false_positives=s.false_positives and s.rotation != "averaged",
        backup_age=ticks(s.backup_age),
    )


def _kind(scenario: Scenario, steady: Steady) -> tuple[object, ...]:
    work, stretch = steady.work, scenario.stretch(steady)
    rounds = (work.round_one, work.round_two) if scenario.rounds == 2 else (work.recovery, 0)
    return (
        [ticks(stretch * seconds) for seconds in rounds],
        max(1, ticks(work.slice)),
        *map(ticks, steady.audit_time),
        _spread(scenario, steady.device),
    )


def _spread(s: Scenario, device: Device) -> NDArray[np.float64]:
    """From a real recovery. The prototype does the same work every time."""
    if s.service != "metered" or s.design == "paper":
        return np.ones((2, _METERED_HSMS))
    run = metering.recovery(_METERED_HSMS, s.slots, s.slots_per_tag, LOG_ENTRIES, 0, s.generations)
    price = rates_of(device).price
    times = np.array([[price(counts).total for counts in rounds] for rounds in run.rounds]).T
    if s.rounds == 1:
        times[0] += times[1]
    spread: NDArray[np.float64] = times / times.mean(axis=1, keepdims=True)
    return spread


def _in_service(scenario: Scenario, rules: Rules, steady: Steady, count: int) -> Table:
    """HSMs whose keys are new, or spread evenly over the cycle that this load would settle into."""
    hsms = np.zeros(count, HSM)
    hsms["born"] = -NEVER
    if not (scenario.staggered and scenario.rotates):
        return hsms
    phase, up = (np.arange(count) + 0.5) / count, 1 - scenario.f_live
    rate = steady.share_rate * up
    # While a key is made, a blocked HSM only audits.
    busy = scenario.demand(steady) - rules.blocking * steady.serving * scenario.stretch(steady)
    filling, making = rules.capacity / rate, steady.work.keygen / (1 - busy) / up
    if rules.blocking:
        life, punctures = filling + making, rules.capacity
        fill, made = np.minimum(phase * life / filling, 1), (phase * life - filling) / making
    else:
        life = max(filling, making)
        punctures = round(life * rate)
        fill, made = phase, phase * life / max(making, filling / KEYGEN_PACE)
    hsms["punctures"] = fill * punctures
    hsms["made"] = np.clip(made, 0, 1) * rules.slices
    older = np.arange(MAX_GENERATIONS)
    hsms["born"] = -np.minimum((phase[:, None] + older) * life * SECOND, NEVER)
    hsms["mark"] = -older * punctures
    return hsms
