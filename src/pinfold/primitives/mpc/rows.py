"""The four rows of each AND gate: how they are shared, encrypted and opened.

Row 2u + v is for the masked inputs u and v. Its pads are pi(K) + K, where K = 2A + 4B + tweak in
GF(2^128), for a garbler's labels A and B: the hash of Bellare, Hoang, Keelveedhi and Rogaway,
"Efficient Garbling from a Fixed-Key Blockcipher".
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pinfold.engines.circuit import Bits, Circuit
from pinfold.engines.engine import Engine
from pinfold.engines.twins import has_twin
from pinfold.primitives.blocks import Words, add_where, blocks_in, permute, raw
from pinfold.primitives.mpc.party import Party
from pinfold.primitives.mpc.shares import Shares

_TAG_BYTES = 6  # all but two of whose bits are secret
TAG_MASK = 256**_TAG_BYTES - 1


class Table(NamedTuple):
    tags: Words  # by row, then gate
    rows: Words  # by row, then the garbler whose label it is a share of, then gate

    @classmethod
    def of(cls, tags: bytes, rows: bytes, garblers: int) -> "Table":
        return cls(
            np.frombuffer(tags, np.uint64).reshape(4, -1),
            blocks_in(rows).reshape(4, garblers, -1, 2),
        )

    @classmethod
    def share(cls, left: Shares, right: Shares, base: Shares) -> "Table":
        """Given the masks of each gate's inputs, and their product plus the mask of its output.

        The masked output is (u + left)(v + right) + mask = base + v * left + u * right + u * v.
        """
        party = base.party
        parts = np.empty((4, party.count, len(base), 2), np.uint64)
        for by in range(party.count):
            a, b, part = left.scaled(by), right.scaled(by), parts[:, by]
            part[0] = base.scaled(by)
            np.bitwise_xor(part[0], a, out=part[1])
            np.bitwise_xor(part[0], b, out=part[2])
            np.bitwise_xor(part[1], b, out=part[3])
        _add(party.engine, parts[3, party.index], party.delta)
        return cls(parts[:, 0, :, 0].copy(), parts[:, 1:])

    def encrypt(self, party: Party, key: bytes, left: Words, right: Words) -> None:
        """Given the labels for 0 on each gate's inputs."""
        engine, twice_delta = party.engine, _double(party.delta)
        start = _double(left ^ _double(right))
        start[:, 0] ^= np.arange(len(start), dtype=np.uint64)
        for row in range(4):
            u, v = np.uint64(row // 2), np.uint64(row % 2)
            for part in range(party.count):
                k, tweak = start.copy(), np.array([0, 4 * part + row], np.uint64)
                _add(engine, k, u * twice_delta ^ v * _double(twice_delta) ^ tweak)
                k ^= permute(engine, key, k)
                if part:
                    self.rows[row, part - 1] ^= k
                else:
                    self.tags[row] ^= k[:, 0]

    @property
    def packed_size(self) -> int:
        return self.rows.nbytes + _TAG_BYTES * self.tags.size

    def packed(self) -> list[memoryview]:
        """The labels, then the low four bytes of each tag, then the next two."""
        parts = *self.rows, self.tags.astype(np.uint32), (self.tags >> 32).astype(np.uint16)
        return list(map(raw, parts))

    def add_packed(self, data: memoryview) -> None:
        tags, rows = self
        low, high = data[rows.nbytes :][: 4 * tags.size], data[rows.nbytes + 4 * tags.size :]
        rows ^= blocks_in(data[: rows.nbytes]).reshape(rows.shape)
        tags ^= np.frombuffer(low, np.uint32).reshape(tags.shape)
        tags ^= np.frombuffer(high, np.uint16).reshape(tags.shape).astype(np.uint64) << 32


def _add(engine: Engine, target: Words, block: Words) -> None:
    add_where(engine, target, np.ones(len(target), np.uint8), block)


def _double(blocks: Words) -> Words:
    doubled = blocks << np.uint64(1)
    doubled[:, 0] ^= (blocks[:, 1] >> 63) * 0x87
    doubled[:, 1] ^= blocks[:, 0] >> 63
    return doubled


@has_twin("circuit_kernel")
def spread(
    engine: Engine, circuit: Circuit, sources: Words, fresh: Words, left: Words, right: Words
) -> Words:
    """Carries a block on each wire through the XOR gates. Each AND gate starts a `fresh` one.

    Fills in the blocks on the AND gates' inputs, and returns those on the results.
    """
    wires, done = list(sources), 0
    for a, b, is_and in circuit.gates():
        if is_and:
            left[done], right[done] = wires[a], wires[b]
        wires.append(fresh[done] if is_and else wires[a] ^ wires[b])
        done += is_and
    return np.array([wires[wire] for wire in circuit.results])


@has_twin("circuit_kernel")
def ungarble(
    engine: Engine,
    circuit: Circuit,
    values: Bits,
    labels: Words,
    table: tuple[Words, Words],
    keys: Sequence[bytes],
    one: int,
    tag_mask: int,
) -> Bits | None:
    """The masked results, from the masked values and each garbler's labels on the sources.

    The table is the sum of every party's. A tag must come out as 0 or as `one`, else this is None.
    """
    masked, wires, done = values.tolist(), list(labels.swapaxes(0, 1)), 0
    for a, b, is_and in circuit.gates():
        if not is_and:
            masked.append(masked[a] ^ masked[b])
            wires.append(wires[a] ^ wires[b])
            continue
        row = 2 * masked[a] + masked[b]
        tweaks = np.array([(done, 4 * part + row) for part in range(len(keys) + 1)], np.uint64)
        pads = np.zeros_like(tweaks)
        for key, start in zip(keys, _double(wires[a] ^ _double(wires[b])), strict=True):
            pads ^= permute(engine, key, start ^ tweaks) ^ start ^ tweaks
        tag = int(table[0][row, done] ^ pads[0, 0]) & tag_mask
        if tag not in (0, one):
            return None
        masked.append(tag & 1)
        wires.append(table[1][row, :, done] ^ pads[1:])
        done += 1
    results: Bits = np.array(masked, np.uint8)[circuit.results]
    return results
