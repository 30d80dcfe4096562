"""The exercises on queues and tail latency."""

from math import ceil
from typing import Any

from pinfold.common.display import duration
from pinfold.common.numbers import YEAR
from pinfold.models import queues
from pinfold.models.fleet import capacity
from pinfold.models.fleet.simulation import simulate
from pinfold.teaching.checking import Wrong, call, exercise, expect_near


@exercise("size-a-fleet")
def _size_a_fleet(answer: object) -> str:
    for shares, service, p99 in ((1268, 0.42, 60), (100, 2, 5), (5000, 100, 0.1)):
        truth = ceil(queues.hsms_needed(shares, service, p99))
        where = f"for {shares:,} shares a second, {service} from each HSM and a p99 of {p99} s"
        hint = "Find the spare rate that the limit needs, then the load that this leaves. Round up."
        expect_near(call(answer, shares, service, p99), truth, 0, where, hint)
    return "That is the whole of the paper's Figure 13."


@exercise("order-statistic")
def _order_statistic(answer: object) -> str:
    idle: dict[str, Any] = {
        "preset": "mm1",
        "recoveries_per_year": YEAR / 100,
        "duration": "30 days",
    }
    one = simulate(**idle).summary["mean_s"]
    for t, n in ((1, 4), (3, 4), (20, 40), (40, 40)):
        waited = simulate(**idle, wait="threshold", threshold=t, cluster=n).summary["mean_s"]
        hint = "With j HSMs still at work, how long is it on average until the next one ends?"
        expect_near(call(answer, t, n), waited / one, 0.04 * waited / one, f"for {t} of {n}", hint)
    return "Half of a cluster answers sooner than one HSM does. All 40 take four times as long."


@exercise("tune-the-epoch")
def _tune_the_epoch(answer: object) -> str:
    run = simulate(recoveries_per_year=1e8, hsms=400, slice_slots=16, epoch=answer)
    if capacity.late_keys(run.scenario):
        raise Wrong("audits then take so much of the time that keys are late")
    if (p99 := run.summary["p99_s"]) > 180:
        raise Wrong(f"the p99 is then {duration(p99)}")
    return f"The p99 is {duration(p99)}. A shorter epoch is paid for in audits, and so in HSMs."
