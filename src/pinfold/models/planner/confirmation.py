"""The scenario that tests a plan."""

from dataclasses import fields
from math import isfinite

from pinfold.common.display import duration
from pinfold.common.numbers import YEAR, counted
from pinfold.common.settings import Settings
from pinfold.models.assumptions import Assumptions
from pinfold.models.fleet import capacity
from pinfold.models.fleet.scenario import MM1, Scenario
from pinfold.models.fleet.simulation import Simulation
from pinfold.models.planner.plan import Plan

_REPLICATIONS = 4  # since one run has much the same HSMs down throughout
_RECOVERIES, _EPOCHS = 50_000, 6  # each measures this many of both
_MOST_SHARES = 3e7  # in a warm-up: a second's work
_MOST_EPOCHS = 200_000
_FEWEST = 1000  # recoveries that say something of a p99
_CHOSEN = ("hsms", "cluster", "threshold", "slots", "slice_slots", "audit_chunks", "quorum")


def scenario_of(plan: Plan, changes: Settings) -> Scenario:
    rate, epoch = plan.recoveries_per_year / YEAR, plan.epoch_s
    longest = min(_MOST_SHARES / rate / plan.cluster, YEAR)
    settings = {
        **{f.name: getattr(plan.goals, f.name) for f in fields(Assumptions)},
        **{name: getattr(plan, name) for name in _CHOSEN},
        "epoch": epoch,
        "duration": min(max(_RECOVERIES / rate, _EPOCHS * epoch), _MOST_EPOCHS * epoch, YEAR),
        "replications": _REPLICATIONS,
    }
    if plan.queue != "full":
        settings |= {**MM1, "wait": "one" if plan.queue == "mm1" else "threshold", "f_live": 0}
        settings["cool_down"] = min(5 * plan.p99_s, longest)
    settling = capacity.settling_time(Scenario.of(settings))
    settings["warm_up"] = max(min(3 * settling, longest), epoch)
    return Scenario.of({**settings, **changes})


def verdict(plan: Plan, simulation: Simulation) -> str:
    summary, scenario, limit = simulation.summary, simulation.scenario, plan.goals.p99
    arrived, failed = summary["arrived"], summary["failed"]
    if arrived < _FEWEST:
        return (
            f"Not confirmed: {counted(arrived, 'recovery is', 'recoveries are')} too few to tell."
        )
    if failed > arrived / _FEWEST:
        return f"Not confirmed: {failed / arrived:.1%} of the recoveries failed."
    if not isfinite(summary["p99_s"]) or capacity.settling_time(scenario) > scenario.window[0]:
        return "Not confirmed: queues this busy do not settle in a short run. Limit the p99 more."
    said = (
        f"Simulated p99 is {duration(summary['p99_s'])}, against {duration(plan.p99_s)} by formula"
    )
    if limit is None:
        return f"{said}."
    if summary["p99_high_s"] <= limit:
        return f"{said}: the limit of {duration(limit)} is met."
    if summary["p99_low_s"] > limit:
        return f"{said}: the limit of {duration(limit)} is MISSED."
    return f"{said}: the limit of {duration(limit)} lies within its interval."
