"""The cheapest plans around some goals: cost against latency against tolerated thefts."""

from collections.abc import Iterator
from dataclasses import replace
from math import ceil

from pinfold.common.display import Row
from pinfold.models.planner.goals import MAX_F_SECRET, Goals
from pinfold.models.planner.plan import Plan, assess, plan_for
from pinfold.models.planner.search import cheapest

_LATENCIES = [2 ** (step / 2) for step in range(-8, 6)]  # as multiples of the plan's
_WITHOUT_LIMIT = 240  # seconds, in place of that


def frontier_rows(goals: Goals) -> list[Row]:
    """Each series withstands other thefts, and has a plan for each limit that can be met."""
    chosen, rows = plan_for(goals), []
    limits = {factor * (goals.p99 or _WITHOUT_LIMIT) for factor in _LATENCIES}
    own = goals.p99 or chosen.p99_s
    for series, varied in _theft_levels(chosen):
        for limit in sorted(limits | {own}):
            limited = replace(varied, p99=limit)
            if choice := cheapest(limited):
                labels = {"series": series, "chosen": (varied, limit) == (goals, own)}
                rows.append({**labels, "p99_limit_s": limit, **assess(limited, choice).row()})
    return rows


def _theft_levels(plan: Plan) -> Iterator[tuple[str, Goals]]:
    """The paper's bound takes no fraction, so there more thefts take more HSMs (Table 14)."""
    goals = plan.goals
    if goals.design == "paper":
        yield "As planned", goals
        for factor in (1.5, 2, 3):
            thefts = ceil(factor * max(plan.tolerated_thefts, 2))
            yield f"{thefts:,} or more stolen", replace(goals, thefts=thefts)
        return
    for factor in (0.5, 1, 2, 3):
        if (fraction := factor * goals.f_secret) <= MAX_F_SECRET:
            yield f"{fraction:.1%} stolen", replace(goals, f_secret=fraction)
