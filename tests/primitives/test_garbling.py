from functools import cache
from itertools import permutations

import numpy as np
import pytest
from msgspec.structs import replace

from pinfold.common.randomness import seeded
from pinfold.engines.fast import FastEngine
from pinfold.primitives.circuits.builder import Builder
from pinfold.primitives.mpc import garbling
from pinfold.primitives.mpc.garbling import EVALUATOR, PUBLIC, Task
from pinfold.primitives.mpc.ot_extension import random_shares
from pinfold.primitives.mpc.party import Cheating, Party, run_together
from pinfold.primitives.mpc.shares import Shares
from support import flip

TRANSFER_ROUNDS, LATER_ROUNDS = 4, 9
INPUTS = {"public": b"\x65", "x0": b"\xc8", "x1": b"\x3b", "x2": b"\x07", "x3": b"\xf1"}


class Remembering(FastEngine):
    """Seeded runs repeat their base transfers, which would be most of the time here."""

    _diffie_hellman = staticmethod(cache(FastEngine()._diffie_hellman))
    public_key = staticmethod(cache(FastEngine().public_key))
    point = staticmethod(cache(FastEngine().point))


class PlainLoops(Remembering):
    """The reference engine's loops, without its slow curve."""

    compiles = False


@cache
def adding(count):
    """Every bit of every input reaches an AND gate, so no label goes unchecked."""
    owners = {"public": PUBLIC} | {f"x{i}": i for i in range(count)}
    builder = Builder(**dict.fromkeys(owners, 8))
    first, *rest = (word.widened(16) for word in builder.inputs.values())
    total = sum(rest, first)
    return Task(builder.circuit(total=total, odd=~total[0], one=builder.number(1, 1)), owners)


def expected(count):
    total = sum(INPUTS[name][0] for name in adding(count).owners)
    return {"total": total.to_bytes(2, "little"), "odd": bytes([1 - total % 2]), "one": b"\1"}


def given_by(owner, task, inputs=INPUTS):
    return {name: inputs[name] for name in task.owners if task.owners[name] == owner}


def prepare(count, channel=lambda *heard: heard[-1], task=None, inputs=INPUTS, engine=None):
    task, engine = task or adding(count), engine or Remembering()
    first, *rest = (Party(engine, i, count, seeded(0, str(i))) for i in range(count))
    garblers = [garbling.prepare_garbler(p, task, given_by(p.index, task, inputs)) for p in rest]
    return run_together([garbling.prepare_evaluator(first, task), *garblers], channel)


def finish(prepared, change=lambda answers: answers, task=None, inputs=INPUTS, engine=None):
    (evaluator, *garblers), engine = prepared, engine or Remembering()
    task = task or adding(len(prepared))
    masked = evaluator.mask(task, given_by(EVALUATOR, task, inputs))
    public = task.bits(PUBLIC, given_by(PUBLIC, task, inputs))
    answers = [garbler.answer(engine, masked, public) for garbler in garblers]
    return evaluator.evaluate(engine, task, masked, public, change(answers))


honest = cache(prepare)


@cache
def _transferred(count, size):
    everyone = (Party(Remembering(), i, count, seeded(0, str(i))) for i in range(count))
    return run_together([random_shares(party, size) for party in everyone])


@pytest.fixture
def no_transfers(monkeypatch):
    """Starts each run from the random shares that its first four rounds would give."""

    def replayed(party, size):
        yield from ()
        party.rng = seeded(1, str(party.index))
        return Shares(party, _transferred(party.count, size)[party.index].blocks.copy())

    monkeypatch.setattr(garbling, "random_shares", replayed)


def caught(count, link, change):
    """Whether changing one message stops the run. If it does not, the output must be right."""

    def channel(*heard):
        return change(bytes(heard[3])) if heard[:3] == link else heard[3]

    try:
        outputs = finish(prepare(count, channel))
    except Cheating as error:
        message = str(error)
    else:
        assert outputs == expected(count), link
        return False
    assert not any(map(str.isdigit, message))  # so it holds no key, label or share
    return True


def flipping(where):
    return lambda sent: flip(sent, int(where * (len(sent) - 1))) if sent else b"\0"


@pytest.mark.parametrize("count", [2, 3, 4])
def test_the_evaluator_gets_the_outputs(count):
    rounds = set()
    prepared = prepare(count, lambda *heard: rounds.add(heard[0]) or heard[3])
    assert finish(prepared) == expected(count)
    assert len(rounds) == TRANSFER_ROUNDS + LATER_ROUNDS


@pytest.mark.usefixtures("no_transfers")
@pytest.mark.parametrize("count", [2, 3, 4])
def test_random_inputs(count, rng):
    for _ in range(5):
        inputs = {name: rng(1) for name in adding(count).owners}
        assert finish(prepare(count, inputs=inputs), inputs=inputs) == adding(count).circuit(
            **inputs
        )


@pytest.mark.parametrize("engine", [Remembering(), PlainLoops()], ids=["fast", "reference"])
@pytest.mark.parametrize("owners", [(0, 1), (0, 0), (1, 1), (PUBLIC, PUBLIC)])
@pytest.mark.parametrize("operation", ["__xor__", "__and__"])
@pytest.mark.usefixtures("no_transfers")
def test_no_and_gates_and_parties_without_inputs(engine, owners, operation):
    builder = Builder(x0=8, x1=8)
    circuit = builder.circuit(out=getattr(builder.inputs["x0"], operation)(builder.inputs["x1"]))
    task = Task(circuit, dict(zip(circuit.inputs, owners, strict=True)))
    outputs = finish(prepare(2, task=task, engine=engine), task=task, engine=engine)
    assert outputs == {"out": bytes([getattr(0xC8, operation)(0x3B)])}


@pytest.mark.parametrize("count", [2, 3])
def test_both_engines_send_the_same_bytes_and_count_the_same(count):
    results = []
    for engine in (PlainLoops(), Remembering()):
        sent = []
        prepared = prepare(count, lambda *h, s=sent: s.append(bytes(h[3])) or h[3], engine=engine)
        assert finish(prepared, engine=engine) == expected(count)
        results.append((sent, prepared, engine.meter.take()))
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("count", "links"), [(2, [(0, 1), (1, 0)]), (3, [(1, 2), (2, 0)]), (4, [(3, 1)])]
)
def test_tampering_with_the_transfers(count, links):
    for round_ in range(TRANSFER_ROUNDS):
        for link in links:
            places = (0, 0.5, 1) if count == 2 else (0.5,)
            stopped = [caught(count, (round_, *link), flipping(where)) for where in places]
            assert round_ < 2 or all(stopped)  # the first two hold parts that go unused


@pytest.mark.usefixtures("no_transfers")
@pytest.mark.parametrize(("count", "places"), [(2, (0, 0.3, 0.7, 1)), (3, (0, 1)), (4, (0,))])
def test_tampering_with_each_later_message(count, places):
    for round_ in range(LATER_ROUNDS):
        for link in permutations(range(count), 2):
            stopped = [caught(count, (round_, *link), flipping(where)) for where in places]
            assert stopped[0], (round_, link)


@pytest.mark.parametrize("round_", range(TRANSFER_ROUNDS + LATER_ROUNDS))
def test_a_message_of_the_wrong_size_is_cheating(round_, request):
    if round_ >= TRANSFER_ROUNDS:
        request.getfixturevalue("no_transfers")
        round_ -= TRANSFER_ROUNDS
    assert caught(2, (round_, 1, 0), lambda sent: sent[:-1])
    assert caught(2, (round_, 0, 1), lambda sent: sent + b"\0")


@pytest.mark.parametrize("start", [0, 33, 127 * 33])
def test_a_malformed_point_is_cheating(start):
    assert caught(2, (0, 1, 0), lambda sent: sent[:start] + bytes(33) + sent[start + 33 :])


@pytest.mark.parametrize("engine", [Remembering(), PlainLoops()], ids=["fast", "reference"])
@pytest.mark.parametrize("count", [2, 3])
def test_of_a_gates_four_rows_only_the_one_that_is_used_is_checked(engine, count):
    evaluator, *garblers = honest(count)

    def stops(field, at):
        altered = replace(evaluator, **{field: flip(getattr(evaluator, field), at)})
        try:
            assert finish([altered, *garblers], engine=engine) == expected(count)
        except Cheating:
            return True
        return False

    tags, rows = len(evaluator.tags) // 4, len(evaluator.rows) // 4
    for byte in (0, 5, tags - 8):  # the first gate's masked bit and its MAC, and the last gate
        assert sum(stops("tags", row * tags + byte) for row in range(4)) == 1
    for garbler in range(count - 1):
        assert sum(stops("rows", row * rows + garbler * 2 * tags) for row in range(4)) == 1


@pytest.mark.parametrize("count", [2, 3, 4])
def test_every_label_and_output_mask_is_checked(count):
    prepared = honest(count)
    labels = len(prepared[1].labels)
    for garbler in range(count - 1):
        changes = [lambda a, at=at: flip(a, at) for at in (*range(0, labels + 1, 8), -1)]
        for change in (*changes, lambda a: a[:-1], lambda a: a + b"\0", lambda a: b""):
            with pytest.raises(Cheating):
                finish(prepared, lambda a, g=garbler, c=change: [*a[:g], c(a[g]), *a[g + 1 :]])


def test_answers_that_are_missing_or_out_of_order_are_cheating():
    for change in (lambda a: a[:1], lambda a: a * 2, lambda a: a[::-1]):
        with pytest.raises(Cheating):
            finish(honest(3), change)


def test_the_parties_must_agree_on_the_public_and_the_masked_inputs(engine):
    (evaluator, garbler), task = honest(2), adding(2)
    masked, public = evaluator.mask(task, {"x0": b"\1"}), np.zeros(8, np.uint8)
    for theirs in ((flip(masked), public), (masked, public + 1)):
        with pytest.raises(Cheating, match="wrong MAC"):
            evaluator.evaluate(engine, task, masked, public, [garbler.answer(engine, *theirs)])
    for wrong in (b"", masked * 2):
        with pytest.raises(Cheating, match="wrong size"):
            garbler.answer(engine, wrong, public)


def test_inputs_travel_masked():
    builder = Builder(x0=256, x1=256)
    task = Task(
        builder.circuit(out=builder.inputs["x0"] ^ builder.inputs["x1"]), {"x0": 0, "x1": 1}
    )
    zeros = {"x0": bytes(32), "x1": bytes(32)}
    evaluator, _ = prepare(2, task=task, inputs=zeros)
    for masked in (evaluator.mask(task, zeros), evaluator.values):
        assert 100 < int.from_bytes(masked).bit_count() < 156
