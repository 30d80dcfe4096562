"""On the same draws, the compiled simulator gives what the simpy one does."""

import numpy as np
import pytest

from pinfold.common.numbers import YEAR
from pinfold.models.fleet import fast
from pinfold.models.fleet.layout import COUNTS
from pinfold.models.fleet.simulation import simulate
from support import SLOW

# Small keys and short repairs, so that everything happens many times in a few minutes.
BUSY = {
    "hsms": 24,
    "cluster": 6,
    "recoveries_per_year": 1.2 * YEAR,
    "slots": 256,
    "slice_slots": 8,
    "epoch": 30,
    "audit_chunks": 4,
    "quorum": 22,
    "f_live": 0.1,
    "repair": 60,
    "backup_age": 60,
    "duration": 500,
    "burst_start": 200,
    "burst_length": 60,
}
OPTIONS = {
    "design": ["pinfold", "paper"],
    "arrivals": ["poisson", "daily-burst"],
    "service": ["metered", "fixed", "exponential"],
    "wait": ["threshold", "threshold", "all", "one"],
    "rounds": [1, 2, 2],
    "epoch_wait": [True, False],
    "audit": ["each-epoch", "each-epoch", "off"],
    "rotation": ["sliced", "sliced", "blocking", "averaged", "off"],
    "false_positives": [True, False],
    "staggered": [True, False],
    "generations": [1, 2],
    "f_live": [0, 0.1],
    "cool_down": [0, 90],
    "mix": [{}, {"yubihsm2": 0.3, "safenet-a700": 0.1}],
}
# Every job takes a whole number of seconds, or next to none, so events keep falling together.
ROUND = {
    "name": "round",
    "price_usd": 1,
    "multiplications_per_second": 1e9,
    "multiply": 8,
    "elgamal_decrypt": 2,
}


def agreed(settings):
    quick, slow = (simulate(engine=e, records=True, **settings) for e in ("fast", "reference"))
    for name, column in slow.records.items():
        np.testing.assert_array_equal(quick.records[name], column, err_msg=name)
    assert quick.summary == pytest.approx(slow.summary, nan_ok=True)
    assert len(slow.records["outcome"]) > 400
    return slow.summary


@pytest.fixture(autouse=True)
def short_batches(monkeypatch):
    monkeypatch.setattr("pinfold.models.fleet.draws._STRETCH_ARRIVALS", 16)
    monkeypatch.setattr(fast, "_BATCH", 50)


@pytest.mark.parametrize("seed", range(40 if SLOW else 12))
def test_any_mix_of_effects(seed):
    rng = np.random.default_rng(seed)
    chosen = {name: options[rng.integers(len(options))] for name, options in OPTIONS.items()}
    agreed(BUSY | chosen | {"seed": seed})


def test_every_effect_occurs_in_these_runs():
    sliced, blocking = agreed(BUSY | {"cool_down": 0}), agreed(BUSY | {"rotation": "blocking"})
    assert [name for name in (*COUNTS, "failed", "in_flight") if not sliced[name]] == ["refused"]
    assert blocking["refused"]


@pytest.mark.parametrize("rotation", ["sliced", "blocking"])
def test_events_that_fall_together(rotation):
    agreed(
        BUSY
        | {"design": "paper", "device": ROUND, "audit": "off", "rotation": rotation, "epoch": 4}
    )
