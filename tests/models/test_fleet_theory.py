"""Both simulators against closed forms, Little's law, and their own bookkeeping."""

from math import log

import numpy as np
import pytest

from pinfold import simulate
from pinfold.common.numbers import DAY, HOUR, YEAR
from pinfold.errors import InputError
from pinfold.models import queues
from pinfold.models.fleet import layout
from pinfold.models.fleet.histogram import Histograms
from pinfold.models.fleet.scenario import Scenario
from support import slow

# Arrivals in a run, and how near that many come. simpy is a thousand times slower.
ENGINES = {"fast": (400_000, 0.02), "reference": (40_000, 0.12)}
both_engines = pytest.mark.parametrize("engine", ENGINES)
# test_fleet_engines.py holds the two to the same results.
both_if_slow = pytest.mark.parametrize("engine", ["fast", slow("reference")])
SMALL = {"recoveries_per_year": 1e8, "hsms": 400, "duration": HOUR}


def plain(engine, utilisation, **changes):
    """Queues with nothing else, and their mean service time."""
    settings = {"preset": "mm1", "hsms": 10, "cluster": 1, "rotation": "off", "audit": "off"}
    settings |= changes
    s = Scenario.of(settings)
    service = s.steady(s.device).work.recovery
    rate = utilisation * s.hsms / s.cluster / service
    length = ENGINES[engine][0] / rate / (s.cluster if engine == "reference" else 1)
    load = {
        "recoveries_per_year": rate * YEAR,
        "duration": length,
        "warm_up": 100,
        "cool_down": 100,
    }
    return simulate(engine=engine, **settings | load).summary, service, rate


@both_engines
def test_mm1(engine):
    summary, service, _ = plain(engine, 0.6)
    mean = service / (1 - 0.6)
    found = [summary[name] for name in ("mean_s", "p50_s", "p99_s", "serving")]
    assert found == pytest.approx(
        [mean, mean * log(2), mean * log(100), 0.6], rel=ENGINES[engine][1]
    )


@both_if_slow
def test_fixed_service_follows_pollaczek_and_khinchine(engine):
    summary, service, _ = plain(engine, 0.6, service="fixed")
    expected = service * (1 + 0.6 / (2 * (1 - 0.6)))
    assert summary["mean_s"] == pytest.approx(expected, rel=ENGINES[engine][1] / 2)


@both_if_slow
@pytest.mark.parametrize(("wait", "wanted"), [("threshold", 2), ("all", 4)])
def test_a_round_is_an_order_statistic(engine, wait, wanted):
    """In a fleet so large that a cluster's queues are nearly independent."""
    summary, service, _ = plain(engine, 0.3, hsms=200, cluster=4, wait=wait)
    expected = [queues.tail_factor(wanted, 4, p) * service / (1 - 0.3) for p in (0.5, 0.99)]
    assert [summary["p50_s"], summary["p99_s"]] == pytest.approx(expected, rel=ENGINES[engine][1])


@both_if_slow
def test_a_lone_recovery_waits_half_an_epoch_and_then_two_rounds(engine):
    changes = {"epoch_wait": True, "epoch": 20, "rounds": 2, "service": "fixed"}
    summary, service, _ = plain(engine, 0.002, **changes, hsms=40)
    assert summary["mean_log_s"] == pytest.approx(10, rel=0.02)
    assert summary["mean_round_one_s"] + summary["mean_round_two_s"] == pytest.approx(
        service, rel=0.03
    )


@both_if_slow
def test_littles_law_holds_with_every_effect_on(engine):
    """For the recoveries in the system, and for the requests in service."""
    settings = {"hsms": 20, "cluster": 4, "recoveries_per_year": YEAR, "epoch": 60, "slots": 1024}
    settings |= {"slice_slots": 8, "backup_age": 0, "f_live": 0.02, "repair": 60, "threshold": 1}
    length = ENGINES[engine][0] / 3
    result = simulate(engine=engine, duration=length, **settings)
    summary, within = result.summary, ENGINES[engine][1] / 2
    assert summary["mean_in_system"] == pytest.approx(1 * summary["mean_s"], rel=within)
    steady = result.scenario.steady(result.scenario.device)
    assert summary["serving"] == pytest.approx(0.98 * steady.serving, rel=within)
    assert summary["making_keys"] == pytest.approx(0.98 * steady.making_keys, rel=within)
    assert summary["auditing"] == pytest.approx(0.98 * steady.auditing, rel=within)


@pytest.mark.parametrize("generations", [1, 2])
def test_keys_wear_and_expire_as_the_formula_says(generations):
    settings = {
        "device": "safenet-a700",
        "slots": 2**12,
        "generations": generations,
        "epoch_wait": False,
    }
    life = Scenario.of(SMALL | settings).steady(None).key_life
    settings |= {"repair": 60, "duration": 6 * HOUR, "backup_age": (generations - 0.5) * life}
    result = simulate(**SMALL | settings)
    recovered = result.summary["recovered"] / result.summary["arrived"]
    assert 0.2 < result.scenario.recoverable() == pytest.approx(recovered, abs=0.02)
    assert result.summary["rotations"] == pytest.approx(400 * 6 * HOUR / life, rel=0.04)


def test_hsms_are_down_for_their_share_of_the_time():
    summary = simulate(**SMALL, f_live=0.1, repair=60, rounds=1, epoch_wait=False).summary
    assert summary["absent"] / (summary["absent"] + summary["shares"]) == pytest.approx(
        0.1, rel=0.05
    )


def test_the_load_follows_the_day_and_the_burst():
    settings = {"preset": "mm1", "hsms": 100, "cluster": 1, "recoveries_per_year": 5 * YEAR}
    burst = {"burst_start": "3 h", "burst_length": "1 h", "burst_factor": 4}
    steps = simulate(**settings, **burst, arrivals="daily-burst", duration=DAY).timeline
    hours = np.array([step["start_s"] + step["end_s"] for step in steps]) / 2 / HOUR
    expected = 5 * (1 - 0.5 * np.cos(hours / 24 * 2 * np.pi) + 3 * ((hours > 3) & (hours < 4)))
    assert [step["arrived"] / 900 for step in steps] == pytest.approx(expected, rel=0.08)


def test_a_quicker_device_in_the_mix_takes_less_of_its_time():
    alone, mixed = (simulate(**SMALL, mix=mix).summary for mix in ({}, {"safenet-a700": 0.25}))
    assert mixed["serving"] == pytest.approx(alone["serving"] * (0.75 + 0.25 / 250), rel=0.02)


def test_metered_times_vary_a_little_about_the_fixed_ones():
    lone = {
        "hsms": 1,
        "cluster": 1,
        "recoveries_per_year": 1e4,
        "duration": "100 days",
        "f_live": 0,
    }
    lone |= {"epoch_wait": False, "audit": "off", "rotation": "off", "records": True}
    fixed, metered = (
        simulate(**lone, service=s).records["latency_s"] for s in ("fixed", "metered")
    )
    assert np.mean(metered) == pytest.approx(np.mean(fixed), rel=0.005)
    assert len(np.unique(fixed.round(6))) < 10 < len(np.unique(metered.round(6)))


def test_one_effect_does_not_disturb_anothers_draws():
    def arrivals(**changes):
        return simulate(**SMALL, records=True, **changes).records["arrival_s"]

    same = arrivals(service="exponential", f_live=0, rotation="off", cluster=20)
    assert np.array_equal(arrivals(), same)
    assert np.isin(arrivals(), arrivals(arrivals="burst", burst_start=60, burst_length=60)).all()
    assert not np.isin(arrivals(), arrivals(seed=1)).any()


def test_requests_in_flight_are_counted_and_rank_last():
    cut, whole = (simulate(**SMALL, cool_down=length, records=True) for length in (0, HOUR))
    summary, waiting = cut.summary, cut.records["outcome"] == "in flight"
    assert summary["in_flight"] == waiting.sum() == cut.timeline[-1]["in_system"] > 1000
    assert summary["arrived"] == summary["recovered"] + waiting.sum() == whole.summary["recovered"]
    assert np.isnan(cut.records["latency_s"][waiting]).all()
    assert summary["p99_s"] == np.inf
    assert whole.summary["p50_s"] < summary["p50_s"] < np.inf
    assert "in flight" in cut.notes[0]


def test_the_summary_is_that_of_the_records():
    result = simulate(**SMALL, replications=2, records=True)
    latencies = result.to_dataframe("records")["latency_s"]
    found = [result.summary[name] for name in ("p50_s", "p99_s", "mean_s", "max_s")]
    expected = [*latencies.quantile([0.5, 0.99]), latencies.mean(), latencies.max()]
    assert found == pytest.approx(expected, rel=0.001)
    assert latencies.min() > 0
    assert result.to_dataframe("timeline")["arrived"].sum() == len(latencies)


@pytest.mark.parametrize("replications", [1, 5])
def test_intervals_cover_the_truth_about_as_often_as_they_claim(replications):
    covered = 0
    for seed in range(60):
        length = {"duration": 4000 / replications, "replications": replications, "seed": seed}
        settings = {"preset": "mm1", "hsms": 10, "cluster": 1, "recoveries_per_year": 2.5 * YEAR}
        result = simulate(**settings, **length, warm_up=200, cool_down=200)
        steady = result.scenario.steady(result.scenario.device)
        truth = log(10) / (1 / (steady.work.recovery * steady.stretch()) - 0.25)
        covered += result.summary["p90_low_s"] < truth < result.summary["p90_high_s"]
    assert 52 <= covered < 60


def test_a_histogram_has_no_percentile_of_nothing():
    assert np.isnan([Histograms(2, 0.01).percentile(0.5), *Histograms(2, 0.01).interval(0.5)]).all()
    assert "0 recovered" in repr(simulate(recoveries_per_year=1, duration=1))


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"hsms": 150, "rotation": "off"}, "hsms"),
        ({"hsms": 150}, "recoveries_per_year"),
        ({"hsms": 400, "epoch": 9}, "epoch"),
        ({"preset": "mm1", "hsms": 290}, "hsms"),
    ],
)
def test_an_overloaded_fleet_is_given_the_least_change_that_works(settings, name):
    settings = SMALL | settings | {"duration": 60}
    with pytest.raises(InputError, match=f"overloaded.*smallest fix is {name} = ") as refusal:
        simulate(**settings)
    least = int(str(refusal.value).split(" = ")[1].split()[0].replace(",", ""))
    assert "late" not in repr(simulate(**settings | {name: least}))
    try:
        nearly = repr(simulate(**settings | {name: least * 1.03 if least > 1e6 else least - 1}))
    except InputError as error:
        nearly = str(error)
    assert "overloaded" in nearly or "Keys will be late" in nearly


def test_one_short_run_of_busy_queues_does_not_claim_a_narrow_interval():
    result = simulate(**SMALL | {"preset": "mm1", "hsms": 330})
    assert (result.summary["p99_low_s"], result.summary["p99_high_s"]) == (0, np.inf)
    assert "Try replications" in result.notes[0]


def test_failures_and_idle_settings_are_pointed_out():
    notes = simulate(**SMALL, generations=1, backup_age="60 h", burst_factor=5).notes
    assert "of the recoveries failed" in notes[0]
    assert notes[1] == "burst_factor has no effect unless arrivals is burst."


def test_late_keys_and_a_stalled_log_are_pointed_out():
    assert "Keys will be late" in simulate(**SMALL | {"hsms": 300}).notes[0]
    stalled = simulate(**SMALL, quorum=400, f_live=0.1)
    assert stalled.summary["in_flight"] == stalled.summary["arrived"]
    assert "6 epochs had no quorum" in stalled.notes[-1]


@both_engines
def test_a_backlog_past_the_limit_ends_the_run(engine, monkeypatch):
    monkeypatch.setattr(layout, "MAX_IN_FLIGHT", 1000)
    with pytest.raises(InputError, match="in flight at once"):
        simulate(**SMALL, engine=engine, quorum=400, f_live=0.1)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"hsm": 10}, "did you mean hsms"),
        ({"rotation": "slice"}, "did you mean sliced"),
        ({"hsms": 30}, "cluster of 40 does not fit"),
        ({"threshold": 41}, "exceeds the cluster"),
        ({"duration": "-1 h"}, "must be a time"),
        ({"slots": 1000}, "power of two"),
        ({"mix": {"yubihsm2": 1.5}}, "add up to 1"),
        ({"mix": "yubihsm2"}, "is a table"),
        ({"duration": "10 years"}, "limit is 2e"),
        ({"duration": "1 day", "engine": "reference"}, "reference engine's limit"),
        ({"duration": "30 days", "records": True}, "records"),
        ({"engine": "simpy"}, "try fast, reference"),
    ],
)
def test_bad_settings_are_named(settings, complaint):
    with pytest.raises(InputError, match=complaint):
        simulate(**settings)
