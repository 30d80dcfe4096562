"""The scenario that tests a plan."""

from dataclasses import fields
from math import isfinite

from pinfold.common.display import duration
from pinfold.common.numbers import YEAR
from pinfold.common.settings import Settings
from pinfold.models.assumptions import Assumptions
from pinfold.models.fleet import capacity
from pinfold.models.fleet.scenario import MM1, Scenario
from pinfold.models.fleet.simulation import Simulation, run
from pinfold.models.planner.plan import Plan

_RECOVERIES, _EPOCHS = 200_000, 20  # a run measures this many of each
_MOST_SHARES = 1e8  # in a warm-up: a few seconds' work
_MOST_EPOCHS = 50_000


def simulate(plan: Plan, changes: Settings) -> Simulation:
    rate = plan.recoveries_per_year / YEAR
    length = min(max(_RECOVERIES / rate, _EPOCHS * plan.epoch_s), _MOST_EPOCHS * plan.epoch_s, YEAR)
    settings = {
        **{f.name: getattr(plan.goals, f.name) for f in fields(Assumptions)},
        **{
            name: getattr(plan, name)
            for name in ("hsms", "cluster", "threshold", "slots", "slice_slots", "audit_chunks")
        },
        "epoch": plan.epoch_s,
        "duration": length,
    }
    if plan.queue != "full":
        settings |= {**MM1, "wait": "one" if plan.queue == "mm1" else "threshold", "f_live": 0}
        settings["cool_down"] = min(5 * plan.p99_s, _MOST_SHARES / rate / plan.cluster, YEAR)
    elif plan.design == "pinfold":
        settings["quorum"] = plan.parameters().quorum
    settling = 3 * max(capacity.settling_time(Scenario.of(settings)), plan.epoch_s)
    settings["warm_up"] = min(settling, _MOST_SHARES / rate / plan.cluster, YEAR)
    return run(Scenario.of({**settings, **changes}))


def verdict(plan: Plan, simulation: Simulation) -> str:
    summary, limit = simulation.summary, plan.goals.p99
    if (
        not isfinite(summary["p99_s"])
        or capacity.settling_time(simulation.scenario) > simulation.scenario.window[0]
    ):
        return "Not confirmed: queues this busy do not settle in a short run. Give a limit on p99."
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
