"""Authenticated garbling: party 0 evaluates a circuit that the others garble, and alone sees its
outputs.

Wang, Ranellucci and Katz, "Authenticated Garbling and Efficient Maliciously Secure Two-Party
Computation"; and with several garblers, their "Global-Scale Secure Multiparty Computation".

Every wire has a shared, authenticated mask. The evaluator sees only masked values, so whether it
meets a spoiled row says nothing of any input. Each row holds shares of the masked output times
every party's delta. Under the evaluator's delta that is a MAC, here called the tag. Under a
garbler's it is the step from the wire's label for 0 to its label for 1.

The garblers give their own inputs in the offline phase, `prepare`. The evaluator's inputs and the
public ones come in the online phase, which is one round trip. A prepared circuit serves only once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pinfold.common.encoding import Bytes16, Record
from pinfold.engines.circuit import ONE, Bits, Circuit, Wires, size_of, to_bits, to_bytes
from pinfold.engines.engine import Engine
from pinfold.engines.meter import Op
from pinfold.primitives.blocks import BLOCK, Words, add_where, blocks_in, raw, stretch
from pinfold.primitives.mpc import rows, triples
from pinfold.primitives.mpc.ot_extension import random_shares
from pinfold.primitives.mpc.party import Cheating, Party, Protocol
from pinfold.primitives.mpc.shares import Shares, open_to_each

EVALUATOR, PUBLIC = 0, -1


@dataclass(frozen=True)
class Task:
    """A circuit, and for each of its inputs the party that gives it, or PUBLIC."""

    circuit: Circuit
    owners: Mapping[str, int]

    def wires(self, *owners: int) -> Wires:
        given = self.circuit.inputs
        parts = [given[name] for owner in owners for name in given if self.owners[name] == owner]
        return np.concatenate([np.zeros(0, np.int32), *parts])

    def bits(self, owner: int, values: Mapping[str, bytes]) -> Bits:
        return self.circuit.assign(values)[self.wires(owner)]


class Garbler(Record):
    """What a garbler keeps for the online phase."""

    delta: Bytes16
    labels: bytes  # for 0, on the evaluator's inputs and then the public ones
    output_masks: bytes  # as an opening

    def answer(self, engine: Engine, masked: bytes, public: Bits) -> bytes:
        """Labels for the evaluator's masked inputs and the public ones, and the output's masks."""
        labels = blocks_in(self.labels).copy()
        if len(masked) != size_of(count := len(labels) - len(public)):
            raise Cheating("the masked inputs have the wrong size")
        values = np.concatenate([to_bits(masked, count), public])
        add_where(engine, labels, values, blocks_in(self.delta))
        return labels.tobytes() + self.output_masks


class Evaluator(Record):
    """What the evaluator keeps for the online phase."""

    delta: Bytes16
    input_masks: bytes
    values: bytes  # masked, on the garblers' inputs
    labels: list[bytes]  # on those, from each garbler
    hash_keys: list[Bytes16]
    tags: bytes
    rows: bytes
    output_masks: bytes  # as shares

    def mask(self, task: Task, inputs: Mapping[str, bytes]) -> bytes:
        bits = task.bits(EVALUATOR, inputs)
        return to_bytes(bits ^ to_bits(self.input_masks, len(bits)))

    def evaluate(
        self, engine: Engine, task: Task, masked: bytes, public: Bits, answers: Sequence[bytes]
    ) -> dict[str, bytes]:
        circuit, garblers = task.circuit, len(self.labels)
        if len(answers) != garblers:
            raise Cheating("there must be one answer from each garbler")
        early, late = task.wires(*range(1, garblers + 1)), task.wires(EVALUATOR, PUBLIC)
        values = circuit.assign({})
        values[early] = to_bits(self.values, len(early))
        values[late] = np.concatenate([to_bits(masked, len(late) - len(public)), public])
        labels, cut = np.zeros((garblers, circuit.sources, 2), np.uint64), BLOCK * len(late)
        for own, known, answer in zip(labels, self.labels, answers, strict=True):
            if len(answer) != cut + size_of(len(circuit.results)) + 32:
                raise Cheating("a garbler's labels have the wrong size")
            own[early], own[late] = blocks_in(known), blocks_in(answer[:cut])

        party = Party(engine, EVALUATOR, garblers + 1, lambda _: self.delta)
        shares = Shares(party, blocks_in(self.output_masks).reshape(2, garblers, -1, 2))
        masks = shares.opened({i: answer[cut:] for i, answer in enumerate(answers, start=1)})
        table = rows.Table.of(self.tags, self.rows, garblers)
        one = int(party.delta[0, 0]) & rows.TAG_MASK
        results = rows.ungarble(
            engine, circuit, values, labels, table, self.hash_keys, one, rows.TAG_MASK
        )
        if engine.compiles:  # the kernel's AES goes past the meter
            engine.meter.count(Op.AES_BLOCK, circuit.ands * garblers * (garblers + 1))
        if results is None:
            raise Cheating("a garbled row has a wrong MAC")
        return circuit.name(results ^ masks)


def prepare_garbler(party: Party, task: Task, inputs: Mapping[str, bytes]) -> Protocol[Garbler]:
    engine, circuit = party.engine, task.circuit
    masks = yield from _masks(party, task, inputs)
    labels = stretch(engine, party.rng(16), circuit.sources + circuit.ands, 2)
    labels[0], labels[ONE] = 0, party.delta  # so that the evaluator's label on a constant is zeros
    sources, fresh = labels[: circuit.sources], labels[circuit.sources :]
    left, right = np.empty_like(fresh), np.empty_like(fresh)
    rows.spread(engine, circuit, sources, fresh, left, right)

    hash_key, table = party.rng(BLOCK), masks.table
    table.rows[:, party.index - 1] ^= fresh
    table.encrypt(party, hash_key, left, right)
    chosen = sources[task.wires(*range(1, party.count))]
    add_where(engine, chosen, masks.garblers_inputs, party.delta)
    yield from party.exchange({EVALUATOR: b"".join([hash_key, raw(chosen), *table.packed()])}, 0)
    late = sources[task.wires(EVALUATOR, PUBLIC)]
    return Garbler(party.delta.tobytes(), late.tobytes(), masks.outputs.opening(EVALUATOR))


def prepare_evaluator(party: Party, task: Task) -> Protocol[Evaluator]:
    masks = yield from _masks(party, task, {})
    table, cut = masks.table, BLOCK * (1 + len(masks.garblers_inputs))
    received = yield from party.exchange({}, cut + table.packed_size)
    for message in received.values():
        table.add_packed(memoryview(message)[cut:])
    return Evaluator(
        party.delta.tobytes(),
        to_bytes(masks.own_inputs),
        to_bytes(masks.garblers_inputs),
        [bytes(message[BLOCK:cut]) for message in received.values()],
        [bytes(message[:BLOCK]) for message in received.values()],
        table.tags.tobytes(),
        table.rows.tobytes(),
        masks.outputs.blocks.tobytes(),
    )


@dataclass
class _Masks:
    own_inputs: Bits  # the masks, in the clear
    garblers_inputs: Bits  # masked
    outputs: Shares
    table: rows.Table  # this party's shares of each row


def _masks(party: Party, task: Task, inputs: Mapping[str, bytes]) -> Protocol[_Masks]:
    """The part of the offline phase that is the same for everyone."""
    circuit, everyone = task.circuit, range(party.count)
    wires = circuit.sources + circuit.ands
    random = yield from random_shares(party, wires + 3 * triples.leaky_needed(circuit.ands))
    sources, fresh = random[: circuit.sources], random[circuit.sources : wires]
    sources.blocks[:, :, [0, ONE, *task.wires(PUBLIC)]] = 0  # what is known has no mask

    left, right = Shares.zeros(party, circuit.ands), Shares.zeros(party, circuit.ands)
    planes = zip(sources.planes, fresh.planes, left.planes, right.planes, strict=True)
    results: Words = np.array([rows.spread(party.engine, circuit, *plane) for plane in planes])
    outputs = Shares(party, results.reshape(2, len(party.peers), -1, 2))
    product = yield from triples.multiply(left, right, random[wires:])
    product.add(fresh)

    own = yield from open_to_each(party, [sources[task.wires(owner)] for owner in everyone])
    counts = [len(task.wires(owner)) * (owner != EVALUATOR) for owner in everyone]
    masked = b"" if party.index == EVALUATOR else to_bytes(own ^ task.bits(party.index, inputs))
    heard = yield from party.exchange(
        dict.fromkeys(party.peers, masked), lambda peer: size_of(counts[peer])
    )
    values = [to_bits(bytes(heard.get(owner, masked)), counts[owner]) for owner in everyone]
    return _Masks(own, np.concatenate(values), outputs, rows.Table.share(left, right, product))
