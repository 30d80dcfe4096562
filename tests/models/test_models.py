from fractions import Fraction
from itertools import combinations, product
from math import comb, inf, log, log2

import numpy as np
import pytest

from pinfold.engines.meter import Op
from pinfold.errors import InputError
from pinfold.models import (
    cost,
    failure,
    metering,
    queue_simulation,
    queues,
    rotation,
    security,
    staging,
)
from pinfold.models.devices import SAFENET_A700, Rates
from pinfold.primitives.hashing import sample
from pinfold.primitives.merkle_dictionary import Dictionary, Entry
from pinfold.safetypin import odds


def test_each_of_table_7s_operations_is_priced_at_its_rate():
    rates = Rates()
    for counts, rate in [
        ({Op.PAIRING: 1}, 0.43),
        ({Op.ECDSA_VERIFY: 1}, 5.85),
        ({Op.POINT_MUL: 1}, 6.67),
        ({Op.BASE_MUL: 1}, 7.69),
        ({Op.SHA_BLOCK: 4}, 2173.91),
        ({Op.AES_BLOCK: 1}, 3703.70),
        ({Op.BYTES_IN: 32, Op.BYTES_OUT: 32}, 2277.90),
    ]:
        assert rates.price(counts).total == pytest.approx(1 / rate)


def test_the_papers_own_inputs_give_its_throughput_and_fleet():
    cycle = rotation.KeyCycle(2**21 / 10, keygen=2**21 / 7.69, recovery=1.01, audit=20, epoch=600)
    assert cycle.shares_per_second * 3600 == pytest.approx(1503.9, rel=0.002)
    assert cost.fleet_size(1e9, 40, 1503.9 / 3600) == 3037
    assert cost.fleet_size(1e9, 40, cost.scaled_rate(1503.9 / 3600, SAFENET_A700)) == 40
    with pytest.raises(InputError, match="no time for recoveries"):
        rotation.KeyCycle(1, 1, 1, audit=600, epoch=600)


def test_tails_match_exact_arithmetic():
    down = Fraction(1, 64)
    exact = sum(comb(40, k) * down**k * (1 - down) ** (40 - k) for k in range(21, 41))
    assert failure.recovery_failure(40, 20, 1 / 64) == pytest.approx(log2(exact))
    clusters = list(combinations(range(12), 5))
    held = sum(sum(hsm < 4 for hsm in cluster) >= 3 for cluster in clusters)
    assert 2 ** odds.log2_blind_theft(12, 5, 3, 4) == pytest.approx(held / len(clusters))


@pytest.mark.parametrize("hsms", [1, 2, 128, 129, 3100, 100_000])
def test_the_default_quorum_is_the_least_that_is_safe(hsms):
    quorum, stolen = odds.safe_quorum(hsms, 128), hsms // 16
    assert 2 * quorum - hsms > stolen
    assert odds.log2_audit_miss(hsms, 128, quorum - stolen) <= -128
    one_fewer = odds.log2_audit_miss(hsms, 128, quorum - 1 - stolen)
    assert one_fewer > -128 or 3 * (quorum - 1) <= 2 * hsms


def test_the_theft_bound_holds_against_the_best_of_all_attackers(engine):
    """Small enough to try every theft with every logged list."""
    hsms, n, t, pins = 12, 3, 3, 300
    clusters = np.array([sample(engine, "test", b"%d" % pin, hsms, n) for pin in range(pins)])
    lists = np.array(list(product(range(hsms), repeat=n)))
    listed = clusters[None] == lists[:, None]
    best = max(
        ((listed | np.isin(clusters, stolen)).sum(axis=2) >= t).sum(axis=1).max()
        for stolen in combinations(range(hsms), 2)
    )
    assert 1 < best <= odds.pins_covered(hsms, n, t, 2, 1, pins, slack_bits=10) < pins / 5


def test_the_theft_bound_moves_the_right_way():
    def lost(cluster=40, f_secret=1 / 16):
        return security.derived_bits_lost(3100, cluster, cluster // 2, f_secret, 1, 10**6)

    assert 1 <= lost(cluster=100) < lost() < lost(f_secret=1 / 8)
    assert odds.pins_covered(40, 40, 20, 2, 1) == 10**6  # with N = n it promises nothing


def test_the_simulated_queue_obeys_lindleys_recursion():
    rng = np.random.default_rng(0)
    gaps, services = rng.exponential(1.2, 500).tolist(), rng.exponential(1, 500).tolist()
    expected = [0.0]
    for gap, service in zip(gaps, services, strict=True):
        expected.append(max(0, expected[-1] - gap) + service)
    assert queue_simulation.latencies(gaps, services) == pytest.approx(expected[1:])


def test_simulation_and_closed_form_size_the_same_fleet():
    curves = queue_simulation.p99_curves(seed=1, replications=4, effort=1)
    for limit in (8, 12, 25, 120):
        found = queue_simulation.hsms_needed(1000, 1, limit, curves)
        exact = queues.hsms_needed(1000, 1, limit)
        assert queues.p99_latency(1000, exact, 1) == pytest.approx(limit)
        assert found.low < found.mean < found.high
        assert found.mean == pytest.approx(exact, rel=0.1)
    assert queue_simulation.hsms_needed(1000, 1, 3, curves) is None
    assert queues.hsms_needed(1000, 1, 3) == queues.p99_latency(1000, 999, 1) == inf


def test_an_interval_is_students():
    estimate = queue_simulation.Estimate.of([1, 2, 3, 4, 5])
    assert (estimate.low, estimate.high) == pytest.approx((1.0368, 4.9632), abs=1e-4)


def test_waiting_for_some_of_many_queues():
    assert queues.tail_factor() == pytest.approx(log(100))
    waits = np.sort(np.random.default_rng(0).exponential(size=(50_000, 40)), axis=1)
    for wanted in (20, 40):
        observed = np.quantile(waits[:, wanted - 1], 0.99)
        assert queues.tail_factor(wanted, 40) == pytest.approx(observed, rel=0.03)


def test_decoys_make_paths_as_long_as_a_real_logs(engine, rng):
    entries = [Entry(rng(32), bytes(32)) for _ in range(4096)]
    real = Dictionary(engine).extended(entries)
    mean = np.mean([len(real.prove_includes(entry)) for entry in entries])
    depth = staging.path_length(4096)
    padded = Dictionary(engine).extended([entries[0], staging.decoy(entries[0].identifier, depth)])
    assert len(padded.prove_includes(entries[0])) == round(mean)


def test_a_metered_recovery_counts_what_the_protocol_does():
    small, large = (metering.recovery(4, slots, 5, 10**8, 0) for slots in (2**10, 2**20))
    for hsm in large.hsms:
        multiplications = {phase: counts[Op.POINT_MUL] for phase, counts in hsm.items()}
        assert multiplications == {"log": 0, "location_hiding": 1, "puncturable": 1, "channel": 2}
        assert hsm["puncturable"][Op.STATE_WRITE] == 1
    blocks = [run.hsms[0]["puncturable"][Op.AES_BLOCK] for run in (small, large)]
    assert blocks[1] - blocks[0] == pytest.approx(10 * 5 * 2 * 4, rel=0.15)  # levels, paths, ways


def test_a_metered_audit_shrinks_as_the_fleet_grows():
    few, many = (metering.audit(hsms, 200, 8, 10**8, 0) for hsms in (20, 200))
    assert few[Op.PAIRING] == many[Op.PAIRING] == 2
    assert few[Op.ROUND_TRIP] == many[Op.ROUND_TRIP] == 8 + 2
    assert few[Op.BYTES_IN] > 5 * many[Op.BYTES_IN]
