from collections import Counter
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from msgspec.structs import replace

from pinfold.common.randomness import seeded
from pinfold.engines import circuit_kernel, new_engine
from pinfold.primitives import zkboo
from pinfold.primitives.circuits.aes import substitute
from pinfold.primitives.circuits.builder import Builder
from support import flip

WITNESS = {"a": b"\x53", "b": b"\x11"}


def _circuit(offset=0):
    builder = Builder(a=8, b=8)
    a, b = builder.inputs.values()
    return builder.circuit(sum=substitute(a) + (b ^ offset), equal=a.equals(b))


CIRCUIT = _circuit()
OUTPUTS = {"sum": b"\xfe", "equal": b"\0"}  # the S-box takes 0x53 to 0xED


@pytest.fixture
def proof(engine, rng):
    return zkboo.prove(engine, CIRCUIT, WITNESS, b"context", rng)


def holds(proof, claimed=OUTPUTS, context=b"context", circuit=CIRCUIT):
    return zkboo.verify(new_engine(), circuit, claimed, context, proof)


def test_both_engines_give_the_same_proof_and_counts():
    results = []
    for engine in (new_engine("reference"), new_engine("fast")):
        proof = zkboo.prove(engine, CIRCUIT, WITNESS, b"context", seeded(1))
        assert zkboo.verify(engine, CIRCUIT, OUTPUTS, b"context", proof)
        assert not zkboo.verify(engine, CIRCUIT, OUTPUTS, b"other", proof)
        results.append((proof, engine.meter.take()))
    assert results[0] == results[1]


@pytest.mark.parametrize("ands", [0, 1, 63, 64, 65, 2100])
def test_circuits_of_awkward_sizes_are_proved(each_engine, rng, ands):
    builder = Builder(a=ands + 1)
    (a,) = builder.inputs.values()
    circuit = builder.circuit(product=a[1:] & a[:-1], flipped=~a, one=builder.number(1, 1))
    witness = {"a": rng(ands // 8 + 1)}
    proof = zkboo.prove(each_engine, circuit, witness, b"", rng)
    assert circuit.ands == ands
    assert zkboo.verify(each_engine, circuit, circuit(**witness), b"", proof)


def test_the_repetitions_are_the_fewest_that_give_80_bits(proof):
    chance, count = Fraction(2, 3), len(proof.openings)
    assert chance**count <= Fraction(1, 2**80) < chance ** (count - 1)


def test_each_repetition_opens_a_party_evenly_and_apart_from_the_last(engine, rng):
    draws = np.array([zkboo._first_opened(engine, rng(32)) for _ in range(900)])
    for before, column in zip(draws.T, draws.T[1:], strict=False):
        pairs = Counter(zip(before, column, strict=True))
        assert all(55 < pairs[pair] < 145 for pair in product(range(3), repeat=2))


def test_a_proof_holds_only_for_its_statement(proof):
    assert holds(proof)
    assert not holds(proof, context=b"")
    assert not holds(proof, circuit=_circuit(offset=1))


@pytest.mark.parametrize(
    "claimed",
    [
        OUTPUTS | {"sum": b"\xff"},
        OUTPUTS | {"equal": b"\1"},
        OUTPUTS | {"equal": b"\2"},  # a bit beyond the output's width
        OUTPUTS | {"equal": b""},
        OUTPUTS | {"sum": b"\xfe\0"},
        OUTPUTS | {"more": b""},
        {"sum": b"\xfe"},
    ],
)
def test_other_outputs_are_refused(proof, claimed):
    assert not holds(proof, claimed)


def test_every_field_of_a_proof_is_bound(engine, proof):
    openings, first = proof.openings, zkboo._first_opened(engine, proof.challenge)
    forgeries = [
        replace(proof, salt=flip(proof.salt)),
        replace(proof, challenge=flip(proof.challenge)),
        *(replace(proof, openings=o) for o in ([], openings[:-1], openings * 2, openings[::-1])),
    ]
    for i in (*map(first.index, range(3)), len(openings) - 1):
        (one, two), share, view = openings[i].seeds, openings[i].last_share, openings[i].view
        changes = [("seeds", seeds) for seeds in ((flip(one), two), (one, flip(two)), (two, one))]
        changes += [("view", v) for v in (flip(view, 0), flip(view), view[:-1], view + bytes(8))]
        changes += [("commitment", flip(openings[i].commitment)), ("last_share", share + bytes(8))]
        changes += [("last_share", s) for s in share and (flip(share, 0), flip(share), b"")]
        for field, value in changes:
            altered = replace(openings[i], **{field: value})
            forgeries.append(replace(proof, openings=[*openings[:i], altered, *openings[i + 1 :]]))
    assert not any(map(holds, forgeries))


def test_a_false_witness_is_refused(engine, rng):
    assert not holds(zkboo.prove(engine, CIRCUIT, WITNESS | {"a": b"\x54"}, b"context", rng))


@pytest.mark.parametrize("repetitions", [1, zkboo.REPETITIONS])
def test_a_party_that_miscomputes_a_gate_is_caught_a_third_of_the_time(
    engine, rng, monkeypatch, repetitions
):
    """The prover claims that a AND NOT a is 1, and has party 1 flip its share of that gate."""
    builder = Builder(a=1)
    circuit = builder.circuit(impossible=builder.inputs["a"] & ~builder.inputs["a"])
    honest = zkboo.simulate

    def cheating(engine, circuit, sources, tapes, given, views):
        results = honest(engine, circuit, sources, tapes, given, views)
        if given is None:
            views[0, 1], results[0, 1] = ~views[0, 1], ~results[0, 1]
        return results

    monkeypatch.setattr(zkboo, "simulate", cheating)
    monkeypatch.setattr(zkboo, "REPETITIONS", repetitions)
    passed = []
    for _ in range(30 if repetitions == 1 else 3):
        proof = zkboo.prove(engine, circuit, {"a": b"\0"}, b"", rng)
        passed.append(zkboo.verify(engine, circuit, {"impossible": b"\1"}, b"", proof))
        assert passed[-1] == (1 not in zkboo._first_opened(engine, proof.challenge))
    assert set(passed) == ({True, False} if repetitions == 1 else {False})


def test_what_is_opened_looks_random_even_for_a_witness_of_zeros(engine, rng):
    builder = Builder(a=64, b=64)
    circuit = builder.circuit(out=builder.inputs["a"] & builder.inputs["b"])
    proof = zkboo.prove(engine, circuit, {"a": bytes(8), "b": bytes(8)}, b"", rng)
    for field in ("view", "last_share"):
        data = b"".join(getattr(opening, field) for opening in proof.openings)
        assert int.from_bytes(data).bit_count() / (8 * len(data)) == pytest.approx(0.5, abs=0.02)


def test_the_kernel_has_a_lane_for_each_repetition():
    assert 64 * circuit_kernel._LANE_WORDS == zkboo._LANES
