import json
import re
from dataclasses import replace
from itertools import product
from math import log2

import pytest

from pinfold import frontier, plan, reproduce
from pinfold.errors import InputError
from pinfold.models import fitting, metering, security, workload
from pinfold.models.devices import SOLOKEY, Rates
from pinfold.models.planner import advice, confirmation
from pinfold.models.planner.checks import Sizes
from pinfold.models.planner.goals import Goals
from pinfold.models.planner.search import cheapest

PAPER = {"design": "paper", "queue": "mm1"}
CASES = [
    {},
    {"recoveries_per_year": 1e6},
    {"recoveries_per_year": 1e8, "p99": 120},
    {"device": "safenet-a700"},
    {"device": "yubihsm2", "p99": 300, "pins": 1e4, "guesses": 5},
    {"recoveries_per_year": 1e8, "f_secret": 0.25, "f_live": 0.1, "p99": 3000},
    {"recoveries_per_year": 2e8, "cluster": 60, "max_daily_mb": 0.01},
    {"recoveries_per_year": 1e7, "thefts": 20, "max_theft_chance": 5e-5, "backup_age": "30 days"},
]


@pytest.mark.parametrize(
    ("device", "published"), [("solokey", 3037), ("yubihsm2", 1732), ("safenet-a700", 40)]
)
def test_the_papers_model_gives_table_14(device, published):
    found = plan(recoveries_per_year="1,000,000,000", device=device, **PAPER)
    assert found.hsms == pytest.approx(published, rel=0.01)
    assert (found.cluster, found.threshold, found.slots, found.epoch_s) == (40, 20, 2**21, 600)
    assert found.cost_usd == found.hsms * found.goals.device.price_usd
    assert found.binding == ("throughput" if published > 40 else "cluster size")


def test_the_papers_model_agrees_with_figure_13():
    rows = reproduce("safetypin/fig13", replications=2).data
    for row in rows:
        if row["method"] == "closed form":
            p99 = row["p99_limit"]
            assert (
                plan(recoveries_per_year=row["recoveries_per_year"], p99=p99, **PAPER).hsms
                == row["hsms"]
            )


def test_the_papers_cluster_follows_the_pins():
    assert [plan(pins=10**digits, **PAPER).cluster for digits in (4, 6, 8)] == [28, 40, 54]
    assert plan(cluster=60, **PAPER).hsms == pytest.approx(1.5 * plan(**PAPER).hsms, abs=2)


@pytest.mark.parametrize("goals", CASES)
def test_a_plan_meets_its_goals(goals):
    p = plan(**goals)
    g = p.goals
    assert 0 < p.p50_s < p.p99_s <= g.p99
    assert p.utilisation <= 1
    assert p.bits_lost == security.derived_bits_lost(
        p.hsms, p.cluster, p.threshold, g.f_secret, g.guesses, g.pins.size
    )
    assert p.bits_lost <= 7
    assert p.failure_probability <= 2**-40
    assert p.unrevoked_probability <= 2**-20
    assert p.key_life_s >= g.backup_age
    assert p.tolerated_thefts >= g.thefts
    assert p.theft_chance <= (g.max_theft_chance or 1) * (1 + 1e-9)
    assert p.daily_download_mb <= (g.max_daily_mb or 1e9)
    assert "cost" not in p.limits.values()
    assert p.parameters().quorum <= (1 - g.f_live) * p.hsms


@pytest.mark.parametrize("goals", CASES[1:6])
def test_no_smaller_fleet_would_do(goals):
    """The search skips ranges of sizes, so try each size by itself."""
    p = plan(**goals)
    sizes = range(max(1, p.hsms - 150), p.hsms)
    assert not any(cheapest(p.goals, hsms, hsms) for hsms in sizes)


@pytest.mark.parametrize(
    "goals",
    [
        {"recoveries_per_year": 1e8, "p99": 120},
        {"recoveries_per_year": 1e8, "p99": 20, "queue": "mm1"},
        {"recoveries_per_year": 1e8, "p99": 4, "queue": "threshold"},
        {"recoveries_per_year": 1e6, "p99": 2, "queue": "threshold"},
    ],
)
def test_nor_with_any_other_cluster_threshold_or_key(goals):
    """By brute force, with none of the search's short cuts."""
    p = plan(**goals)
    sizes = Sizes(p.goals, p.hsms - 1, p.hsms - 1)
    for n, depth in product(range(1, min(p.cluster + 15, p.hsms)), range(8, 29)):
        assert all(any(advice._misses(sizes, n, t, 2**depth)) for t in range(1, n + 1))


@pytest.mark.parametrize(
    "goals", [{"backup_age": 0}, {"f_live": 0.15, "max_failure": 0.0001, "p99": 120}]
)
def test_a_plan_with_lax_goals_still_works(goals):
    """Its keys outlast the wait for the log, and the log has its quorum."""
    p = plan(recoveries_per_year=1e7, **goals)
    summary = p.simulate(duration="3 h", repair="10 min").summary
    assert summary["failed"] < 1e-3 * summary["arrived"]
    assert summary["p99_s"] < 1.02 * p.p99_s


@pytest.mark.parametrize(
    ("goals", "binding"),
    [
        ({}, "latency"),
        ({"p99": None}, "throughput"),
        ({"recoveries_per_year": 1e6}, "security"),
        ({"recoveries_per_year": 1e6, "thefts": 50}, "thefts"),
    ],
)
def test_what_binds(goals, binding):
    assert plan(**goals).binding == binding


@pytest.mark.parametrize(
    "goals",
    [
        CASES[1],
        CASES[2],
        CASES[5],
        {"recoveries_per_year": 1e8, "design": "paper", "queue": "full"},
    ],
)
def test_simulation_confirms_the_full_model(goals):
    p = plan(**goals)
    simulation = p.simulate(duration=max(4 * p.epoch_s, 5000 * 3e7 / p.recoveries_per_year))
    summary = simulation.summary
    assert 0.9 * p.p99_s < summary["p99_s"] <= p.p99_s
    assert 0.9 * p.p50_s < summary["p50_s"] <= p.p50_s
    assert summary["recovered"] == summary["arrived"]
    assert not simulation.notes


@pytest.mark.parametrize(
    ("design", "queue"), [("paper", "mm1"), ("paper", "threshold"), ("pinfold", "mm1")]
)
def test_simulation_confirms_the_simple_models(design, queue):
    p = plan(design=design, queue=queue, p99=20)
    assert p.simulate().summary["p99_s"] == pytest.approx(p.p99_s, rel=0.05)


def test_a_verdict_can_go_either_way():
    p = plan(recoveries_per_year=1e7, p99=60)
    assert confirmation.verdict(p, p.simulate(duration="1 h")).endswith("is met.")
    assert confirmation.verdict(p, p.simulate(duration="1 h", epoch=100)).endswith("MISSED.")
    assert "too few" in confirmation.verdict(p, p.simulate(duration=60))
    assert "failed" in confirmation.verdict(p, p.simulate(duration="1 h", slots=256))
    full = plan(recoveries_per_year=1e8, **PAPER)
    assert confirmation.verdict(
        full, full.simulate(duration=600, warm_up=0, cool_down=60)
    ).startswith("Not")


@pytest.mark.parametrize(
    ("goals", "name", "tighter"),
    [
        ({"p99": 60}, "p99", 0.95),
        ({"p99": 5, **PAPER}, "p99", 0.95),
        ({"recoveries_per_year": 1e12}, "recoveries_per_year", 1.05),
        ({"cluster": 10}, "cluster", 0.95),
        ({"thefts": 10_000}, "thefts", 1.1),
        ({"generations": 1}, "generations", 0.5),
    ],
)
def test_unreachable_goals_get_the_smallest_fix(goals, name, tighter):
    with pytest.raises(InputError, match=f"smallest fix is {name} = ") as refusal:
        plan(**goals)
    value, hsms = re.search(r"= ([\d,.e-]+), with ([\d,]+)", str(refusal.value)).groups()
    fixed = plan(**goals | {name: value})
    assert f"{fixed.hsms:,}" == hsms
    assert (
        cheapest(
            replace(fixed.goals, **{name: type(old := getattr(fixed.goals, name))(old * tighter)})
        )
        is None
    )


def test_the_frontier_trades_cost_for_latency_and_thefts():
    chart = frontier(recoveries_per_year=2e8)
    table = chart.to_dataframe()
    assert table[table.chosen].hsms.tolist() == [plan(recoveries_per_year=2e8).hsms]
    assert (table.p99_s <= table.p99_limit_s).all()
    costs = table.pivot(index="p99_limit_s", columns="series", values="cost_usd")
    assert all(line.dropna().is_monotonic_decreasing for _, line in costs.items())
    assert costs.loc[600, list(table.series.unique())].is_monotonic_increasing
    assert len(chart.figure.axes[0].lines) == table.series.nunique() + 1 == 5


def test_a_plan_shows_as_text_and_not_as_markup():
    device = {"name": "<b>x</b>", "price_usd": 5, "multiplications_per_second": 8}
    p = plan(device=device)
    assert (p.hsms, p.cost_usd) == (plan().hsms, 5 * p.hsms)
    assert "<b>" not in p._repr_html_()
    assert p.to_dataframe().loc[0, "device"] == "<b>x</b>"


def test_the_stored_counts_are_what_the_protocol_does():
    stored = json.loads(workload.METERED.read_text())["jobs"]
    fresh = {job: fitting.fit(runs) for job, runs in fitting.meter().items()}
    close = {
        job: {t: pytest.approx(c, abs=0.01) for t, c in terms.items()}
        for job, terms in fresh.items()
    }
    assert stored == close, "out of date; run `make paper-figures`"


@pytest.mark.parametrize("shape", [(20, 2**24, 5, 2), (60, 2**10, 4, 1)])
def test_they_predict_runs_that_they_were_not_fitted_to(shape):
    n, slots, k, generations = shape
    price, work = Rates().price, workload.work("pinfold", SOLOKEY, *shape, 32)
    run = metering.recovery(n, slots, k, 10**8, 1, generations)
    rounds = [
        sum(price(counts).total for counts in hsms) / n for hsms in zip(*run.rounds, strict=True)
    ]
    assert [work.round_one, work.round_two] == pytest.approx(rounds, rel=0.015)
    assert work.slice == pytest.approx(price(metering.key_slice(slots, 32, 1)).total, rel=0.015)
    audit = price(metering.audit(10 * n, 900, 128, 10**8, 1)).total
    assert workload.audit_time("pinfold", SOLOKEY, 10 * n, 128).seconds(
        10 * n, 900, 0
    ) == pytest.approx(audit, rel=0.03)
    assert workload.offer_bytes(slots, k) == pytest.approx(
        metering.slot_key_bytes(slots, k, 1)[0], rel=0.015
    )


def test_the_papers_failure_is_that_of_a_key_at_the_end_of_its_life():
    assert log2(plan(**PAPER).failure_probability) == pytest.approx(-75.6, abs=0.1)
    assert Goals.of(PAPER).p99 is None
