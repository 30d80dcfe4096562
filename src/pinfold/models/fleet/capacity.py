"""Whether a fleet can carry its load, and if not, the least that would change that."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import isfinite, log, sqrt
from typing import Any

from pinfold.common.numbers import DAY
from pinfold.errors import InputError
from pinfold.models.fleet.scenario import Scenario
from pinfold.safetypin.parameters import MAX_HSMS

Need = Callable[[Scenario], float]
"""The fraction of its time that the busiest kind of HSM needs."""

_LOADS = [digits * 10**power for power in range(11, -1, -1) for digits in range(99, 9, -1)]


def check_load(scenario: Scenario) -> None:
    if (need := _queued(scenario)) >= 1:
        enough = _with_keys if scenario.rotation == "sliced" else _queued
        share = f"{need:.0%}" if isfinite(need) else "more than all"
        raise InputError(
            f"the fleet is overloaded: an HSM would need {share} of its time, so its queue never "
            f"stops growing; {_remedies(scenario, enough)}"
        )


def late_keys(scenario: Scenario) -> str | None:
    """A warning, if keys fill faster than the time between requests lets HSMs make them."""
    if scenario.rotation != "sliced" or (need := _with_keys(scenario)) <= 1:
        return None
    return (
        f"Keys will be late, and so overfill: to make them on time an HSM would need {need:.0%} "
        f"of its time; {_remedies(scenario, _with_keys)}."
    )


def settling_time(scenario: Scenario) -> float:
    """The seconds that a queue takes to forget that it began empty: M/M/1's relaxation time."""
    steadies = [scenario.steady(device) for device, _ in scenario.kinds()]
    service = max(steady.work.recovery * scenario.stretch(steady) for steady in steadies)
    return service / (1 - sqrt(_queued(scenario))) ** 2


def independent_spans(scenario: Scenario) -> int:
    """How many spans of one run are long enough to have little to do with each other."""
    return int(scenario.duration / (8 * settling_time(scenario)))


def _queued(scenario: Scenario) -> float:
    return max(scenario.demand(scenario.steady(device)) for device, _ in scenario.kinds())


def _with_keys(scenario: Scenario) -> float:
    steadies = (scenario.steady(device) for device, _ in scenario.kinds())
    return max(scenario.demand(steady) + steady.making_keys for steady in steadies)


def _remedies(scenario: Scenario, need: Need) -> str:
    """Each setting that can bring the need under 1 by itself, the smallest change first."""

    def need_with(name: str, value: Any) -> float:
        return need(replace(scenario, **{name: value}))

    def first(name: str, values: Sequence[int]) -> dict[str, int]:
        at = bisect_left(values, True, key=lambda value: need_with(name, value) < 1)
        return {name: values[at]} if at < len(values) else {}

    # A larger fleet has more absentees to audit, so past some size the need rises again.
    sizes = range(scenario.hsms, MAX_HSMS)
    best = bisect_left(sizes, True, key=lambda n: need_with("hsms", n + 1) > need_with("hsms", n))
    fixes = (
        first("hsms", sizes[: best + 1])
        | first("recoveries_per_year", _LOADS)
        | first("epoch", range(int(scenario.epoch), 7 * DAY))
    )
    if not fixes:
        return "no one change of hsms, recoveries_per_year or epoch is enough"
    names = sorted(fixes, key=lambda name: abs(log(fixes[name] / getattr(scenario, name))))
    smallest, *others = (f"{name} = {fixes[name]:,}" for name in names)
    return f"the smallest fix is {smallest}" + (f" (or {', or '.join(others)})" if others else "")
