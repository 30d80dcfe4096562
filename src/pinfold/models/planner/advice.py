"""Why a plan is no cheaper, and what would make goals that no fleet meets reachable."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import ceil, exp, log

from pinfold.common.settings import read_one
from pinfold.errors import InputError
from pinfold.models.planner.checks import Sizes
from pinfold.models.planner.goals import LEAST_SLOTS, Goals
from pinfold.models.planner.search import Choice, cheapest, epochs, with_shortest_epoch
from pinfold.safetypin.parameters import MAX_HSMS

# How each goal gives way, by a factor.
_EASED: dict[str, Callable[[float, float], float]] = {
    "p99": lambda value, factor: value * factor,
    "max_theft_chance": lambda value, factor: value * factor,
    "max_daily_mb": lambda value, factor: value * factor,
    "max_bits_lost": lambda value, factor: value * factor,
    "max_failure": lambda value, factor: value ** (1 / factor),
    "max_unrevoked": lambda value, factor: value ** (1 / factor),
    "recoveries_per_year": lambda value, factor: value / factor,
    "cluster": lambda value, factor: ceil(value * factor),
    "epoch": lambda value, factor: value * factor,
    "thefts": lambda value, factor: value // factor,
    "f_secret": lambda value, factor: value / factor,
    "backup_age": lambda value, factor: value / factor,
}
# Changes that have no size.
_OUTRIGHT = {"cluster": None, "slots": None, "epoch": None, "generations": 2}
_FACTORS = (1.25, 2, 4, 16, 64, 256, 1e4, 1e8, 1e12)
_PRECISION = 1.02


def limits(goals: Goals, choice: Choice) -> dict[str, str]:
    """For each of a plan's numbers, the goal that the next smaller value would miss."""
    steady, t = choice
    hsms, n, slots = steady.hsms, steady.cluster, steady.slots

    def miss(hsms: int = hsms, n: int = n, t: int = t, slots: int = slots) -> str:
        return next(_misses(Sizes(goals, hsms, hsms), n, t, slots), "cost")

    paper = goals.design == "paper"
    if goals.cluster or (paper and n == goals.clusters[0]):
        cluster = "fixed" if goals.cluster else "PIN space"
    else:
        cluster = miss(n=n - 2, t=t - 1) if paper else miss(n=n - 1, t=min(t, n - 1))
    key = "least" if slots == LEAST_SLOTS else miss(slots=slots // 2)
    epoch = "least" if steady.epoch == epochs(goals)[0] else "throughput"
    return {
        "hsms": miss(hsms=hsms - 1),
        "cluster": cluster,
        "threshold": "fixed" if paper else miss(t=t - 1),
        "slots": "fixed" if goals.slots else key,
        "epoch": "fixed" if len(epochs(goals)) == 1 else epoch,
    }


def _misses(sizes: Sizes, cluster: int, threshold: int, slots: int) -> Iterator[str]:
    if sizes.most < cluster:
        yield "cluster size"
    if sizes.stolen < sizes.goals.thefts:
        yield "thefts"
    if threshold < 1 or not sizes.is_secure(cluster, threshold):
        yield "security"
    if not sizes.revokes(cluster, threshold):
        yield "revocation"
    if not sizes.has_quorum():
        yield "quorum"
    if not sizes.outlasts(cluster, slots):
        yield "backup age"
    if not sizes.is_reliable(cluster, threshold, slots):
        yield "failure"
    if not sizes.is_light(cluster, slots):
        yield "bandwidth"
    if (steady := with_shortest_epoch(sizes, cluster, slots)) is None:
        yield "throughput"
    elif not sizes.is_quick(steady, threshold):
        yield "latency"


def unreachable(goals: Goals) -> InputError:
    problem = f"no fleet of up to {MAX_HSMS:,} {goals.device} meets these goals"
    if goals.pins.chance(goals.guesses) > (goals.max_theft_chance or 1):
        problem += f" (guessing alone has a chance of {goals.pins.chance(goals.guesses):.2g})"
    found = _smallest_change(goals)
    if found is None:
        return InputError(
            f"{problem}, and no one change is enough; ease several, or take a quicker device"
        )
    name, value, choice = found
    shown = "none" if value is None else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return InputError(
        f"{problem}; the smallest fix is {name} = {shown}, with {choice.steady.hsms:,} HSMs"
    )


def _smallest_change(goals: Goals) -> tuple[str, float | None, Choice] | None:
    """Of the goals that can give way, the one that needs to by the least factor."""

    def eased(name: str, factor: float) -> tuple[str, float, Choice] | None:
        try:
            value = read_one(Goals, name, f"{_EASED[name](getattr(goals, name), factor):.3g}")
        except InputError:
            return None
        choice = cheapest(replace(goals, **{name: value}))
        return choice and (name, value, choice)

    names, failed = [name for name in _EASED if getattr(goals, name)], 1.0
    if goals.generations == 1 and goals.oldest_backup:
        names = []  # no easing lets a backup outlast the rotation of its only key
    for enough in _FACTORS:
        if fixes := [fix for name in names if (fix := eased(name, enough))]:
            while enough / failed > _PRECISION:
                factor = exp((log(enough) + log(failed)) / 2)
                if closer := [fix for name, _, _ in fixes if (fix := eased(name, factor))]:
                    fixes, enough = closer, factor
                else:
                    failed = factor
            return fixes[0]
        failed = enough
    for name, value in _OUTRIGHT.items():
        if choice := cheapest(replace(goals, **{name: value})):  # type: ignore[arg-type]
            return name, value, choice
    return None
