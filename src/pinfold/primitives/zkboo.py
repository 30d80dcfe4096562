"""Proves, in zero knowledge, that one knows inputs on which a circuit gives certain outputs.

Giacomelli, Madsen and Orlandi, "ZKBoo: Faster Zero-Knowledge for Boolean Circuits". The prover
shares the witness among three imagined parties, runs the circuit among them and commits to what
each saw. The challenge opens two. A cheat survives that with chance 2/3, so it is repeated.

The savings are those of ZKB++, in Chase et al., "Post-Quantum Zero-Knowledge and Signatures from
Symmetric-Key Primitives": a party is a seed, two of the input shares come from seeds, and the
proof leaves out whatever the verifier can work out, which includes the first opened view.

The repetitions run side by side, each in one bit, or lane, of a wide number.
"""

from collections.abc import Mapping, Sequence
from math import ceil, log2
from typing import Annotated

import numpy as np
from msgspec import Meta

from pinfold.common.encoding import Bytes16, Bytes32, Record
from pinfold.common.randomness import Random
from pinfold.engines.circuit import ONE, Circuit, to_bits, to_bytes
from pinfold.engines.engine import Engine
from pinfold.engines.twins import has_twin
from pinfold.primitives.blocks import Words, raw, transpose, words_for

SOUNDNESS_BITS = 80
REPETITIONS = ceil(SOUNDNESS_BITS / log2(3 / 2))
_LANES = 64 * words_for(REPETITIONS)
_SEED = 16


class Opening(Record):
    """Of parties e and e + 1, in one repetition."""

    seeds: tuple[Bytes16, Bytes16]
    last_share: bytes  # party 2's share of the witness, if that party is opened
    view: bytes  # party e + 1's output at each AND gate
    commitment: Bytes32  # party e + 2's


class Proof(Record):
    salt: Bytes32
    challenge: Bytes32
    openings: Annotated[list[Opening], Meta(max_length=REPETITIONS)]


def prove(
    engine: Engine, circuit: Circuit, witness: Mapping[str, bytes], context: bytes, rng: Random
) -> Proof:
    """The proof holds for the outputs that the witness gives, and only with this `context`."""
    salt, share_words = rng(32), _share_words(circuit)
    seeds = [[rng(_SEED) for _ in range(REPETITIONS)] for _ in range(3)]
    parties = [[party] * REPETITIONS for party in range(3)]
    tapes = _tapes(engine, circuit, salt, seeds, parties)
    shares = tapes[:, :, :share_words]
    shares[2] = shares[0] ^ shares[1] ^ _words(to_bytes(circuit.assign(witness)[2:]), share_words)
    views, outputs = _run(engine, circuit, tapes, parties, None)

    commitments = [
        [_commit(engine, salt, i, p, seeds[p][i], shares[p, i], views[p, i]) for p in range(3)]
        for i in range(REPETITIONS)
    ]
    challenge = _challenge(engine, circuit, context, salt, outputs, commitments)
    openings = [
        Opening(
            (seeds[e][i], seeds[(e + 1) % 3][i]),
            shares[2, i].tobytes() if e else b"",
            views[(e + 1) % 3, i].tobytes(),
            commitments[i][(e + 2) % 3],
        )
        for i, e in enumerate(_first_opened(engine, challenge))
    ]
    return Proof(salt, challenge, openings)


def verify(
    engine: Engine, circuit: Circuit, claimed: Mapping[str, bytes], context: bytes, proof: Proof
) -> bool:
    if claimed.keys() != circuit.outputs.keys():
        return False
    salt, openings, share_words = proof.salt, proof.openings, _share_words(circuit)
    first, view_words = _first_opened(engine, proof.challenge), words_for(circuit.ands)
    bits = np.concatenate([to_bits(claimed[name], len(w)) for name, w in circuit.outputs.items()])
    sizes = [(len(opening.last_share), len(opening.view)) for opening in openings]
    if sizes != [(8 * share_words * (e > 0), 8 * view_words) for e in first]:
        return False
    if circuit.name(bits) != claimed:
        return False

    parties = [first, [(e + 1) % 3 for e in first]]
    seeds = [[opening.seeds[role] for opening in openings] for role in range(2)]
    tapes = _tapes(engine, circuit, salt, seeds, parties)
    shares, given = tapes[:, :, :share_words], np.zeros((_LANES, view_words), np.uint64)
    for i, (e, opening) in enumerate(zip(first, openings, strict=True)):
        given[i] = np.frombuffer(opening.view, np.uint64)
        if e:
            shares[2 - e, i] = np.frombuffer(opening.last_share, np.uint64)
    views, opened = _run(engine, circuit, tapes, parties, transpose(engine, given))

    # The third output share is whatever makes the claim true. The challenge then shows whether
    # the prover had committed to it.
    third = opened[0] ^ opened[1] ^ _words(to_bytes(bits), opened.shape[-1])
    outputs, commitments = np.empty((3, *third.shape), np.uint64), []
    for i, (e, opening) in enumerate(zip(first, openings, strict=True)):
        outputs[[e, (e + 1) % 3, (e + 2) % 3], i] = opened[0, i], opened[1, i], third[i]
        by_role = [
            _commit(engine, salt, i, parties[role][i], seeds[role][i], shares[role, i], view)
            for role, view in enumerate([views[0, i], given[i]])
        ] + [opening.commitment]
        commitments.append([by_role[(party - e) % 3] for party in range(3)])
    return proof.challenge == _challenge(engine, circuit, context, salt, outputs, commitments)


@has_twin("circuit_kernel")
def simulate(
    engine: Engine,
    circuit: Circuit,
    sources: Words,
    tapes: Words,
    given: Words | None,
    views: Words,
) -> Words:
    """Runs the parties, fills in their `views`, and returns their shares of the results.

    Each array is by wire or AND gate, then party, then lane. The verifier has only two parties,
    and is `given` the second one's view.
    """

    def lanes(words: Words) -> int:
        return int.from_bytes(words.tobytes(), "little")

    def words(shares: Sequence[int]) -> list[Words]:
        return [_words(share.to_bytes(_LANES // 8, "little"), _LANES // 64) for share in shares]

    wires, done = [list(map(lanes, source)) for source in sources], 0
    for left, right, is_and in circuit.gates():
        a, b = wires[left], wires[right]
        if is_and:
            r, z = list(map(lanes, tapes[done])), []
            for i, j in ((0, 1), (1, 2), (2, 0)) if given is None else ((0, 1),):
                z.append(a[i] & b[i] ^ a[j] & b[i] ^ a[i] & b[j] ^ r[i] ^ r[j])
            wires.append(z if given is None else [*z, lanes(given[done])])
            views[done], done = words(wires[-1]), done + 1
        else:
            wires.append([x ^ y for x, y in zip(a, b, strict=True)])
    return np.array([words(wires[wire]) for wire in circuit.results])


def _run(
    engine: Engine, circuit: Circuit, tapes: Words, parties: list[list[int]], given: Words | None
) -> tuple[Words, Words]:
    """The views and the output shares. Like the tapes, they are by party, then repetition."""
    shape = len(parties), _LANES // 64
    by_bit = transpose(engine, tapes.reshape(-1, tapes.shape[-1])).reshape(-1, *shape)
    sources = np.zeros((circuit.sources, *shape), np.uint64)
    sources[ONE] = [_words(to_bytes(np.equal(row, 0)), shape[1]) for row in parties]  # party 0's
    sources[2:] = by_bit[: circuit.sources - 2]
    view_words = words_for(circuit.ands)
    seen = np.zeros((64 * (view_words + words_for(len(circuit.results))), *shape), np.uint64)
    results = simulate(engine, circuit, sources, by_bit[64 * _share_words(circuit) :], given, seen)
    seen[64 * view_words :][: len(results)] = results
    rows = transpose(engine, seen.reshape(len(seen), -1)).reshape(len(parties), _LANES, -1)
    return rows[:, :REPETITIONS, :view_words], rows[:, :REPETITIONS, view_words:]


def _tapes(
    engine: Engine,
    circuit: Circuit,
    salt: bytes,
    seeds: list[list[bytes]],
    parties: list[list[int]],
) -> Words:
    """Each is a share of the witness, and then a bit for each AND gate."""
    width = _share_words(circuit) + words_for(circuit.ands) + 1
    tapes = np.zeros((len(seeds), _LANES, width), np.uint64)
    for role, row in enumerate(seeds):
        for i, seed in enumerate(row):
            key = engine.hash("zkboo/tape", salt, bytes([i, parties[role][i]]), seed)
            engine.keystream(key[:16], raw(tapes[role, i]))
    return tapes


def _commit(
    engine: Engine, salt: bytes, i: int, party: int, seed: bytes, share: Words, view: Words
) -> bytes:
    return engine.hash(
        "zkboo/view", salt + bytes([i, party]) + seed, share.tobytes(), view.tobytes()
    )


def _challenge(
    engine: Engine,
    circuit: Circuit,
    context: bytes,
    salt: bytes,
    outputs: Words,
    commitments: list[list[bytes]],
) -> bytes:
    """The output shares add up to the claim, so this covers it."""
    joined = b"".join(commitment for three in commitments for commitment in three)
    return engine.hash("zkboo/challenge", circuit.digest, context, salt, outputs.tobytes(), joined)


def _first_opened(engine: Engine, challenge: bytes) -> list[int]:
    number = int.from_bytes(engine.expand("zkboo/parties", challenge, 64))
    return [number // 3**i % 3 for i in range(REPETITIONS)]


def _share_words(circuit: Circuit) -> int:
    return words_for(circuit.sources - 2)


def _words(data: bytes, count: int) -> Words:
    return np.frombuffer(data.ljust(8 * count, b"\0"), np.uint64)
