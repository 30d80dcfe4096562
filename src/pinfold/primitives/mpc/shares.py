"""Bits that are shared among all the parties, with a MAC between each pair.

For party i's share x and each peer j, i holds a MAC and j a key: MAC = key + x * delta_j.
A key's lowest bit is 0, so a MAC's lowest bit is x.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinfold.engines.circuit import Bits, size_of, to_bits, to_bytes
from pinfold.primitives.blocks import Words, add_where, raw
from pinfold.primitives.mpc.party import Cheating, Message, Party, Protocol

MACS, KEYS = 0, 1


@dataclass
class Shares:
    party: Party
    blocks: Words  # MACS or KEYS, then by peer, then by bit

    @classmethod
    def zeros(cls, party: Party, count: int) -> "Shares":
        return cls(party, np.zeros((2, len(party.peers), count, 2), np.uint64))

    def __len__(self) -> int:
        return int(self.blocks.shape[2])

    def __getitem__(self, which: slice | NDArray[Any]) -> "Shares":
        """A slice is a view. A list of places is a copy."""
        if isinstance(which, slice):
            return Shares(self.party, self.blocks[:, :, which])
        taken = Shares.zeros(self.party, len(which))
        for source, target in zip(self.planes, taken.planes, strict=True):
            np.take(source, which, axis=0, out=target, mode="clip")
        return taken

    def __xor__(self, other: "Shares") -> "Shares":
        return Shares(self.party, self.blocks ^ other.blocks)

    @property
    def planes(self) -> list[Words]:
        return [*self.blocks[MACS], *self.blocks[KEYS]]

    @property
    def bits(self) -> Bits:
        """This party's shares."""
        return self.blocks[MACS, 0, :, 0].astype(np.uint8) & np.uint8(1)

    def add(self, other: "Shares", where: Bits | None = None) -> None:
        """In place. `where` is public."""
        if where is None:
            self.blocks ^= other.blocks
            return
        for target, source in zip(self.planes, other.planes, strict=True):
            add_where(self.party.engine, target, where, source)

    def add_public(self, bits: Bits) -> None:
        """Party 0 flips its shares, and the others move their keys to match."""
        party = self.party
        if party.index == 0:
            self.blocks[MACS, :, :, 0] ^= bits
        else:
            step = party.delta ^ np.array([1, 0], np.uint64)
            add_where(party.engine, self.blocks[KEYS, 0], bits, step)

    def scaled(self, by: int) -> Words:
        """Plain additive shares of each bit times the delta of party `by`."""
        if by != self.party.index:
            macs: Words = self.blocks[MACS, self.party.peers.index(by)]
            return macs
        total: Words = np.bitwise_xor.reduce(self.blocks[KEYS])
        add_where(self.party.engine, total, self.bits, self.party.delta)
        return total

    def scaled_by_all(self) -> Words:
        """Likewise, times the sum of every delta."""
        total = self.scaled(self.party.index)
        for macs in self.blocks[MACS]:
            total ^= macs
        return total

    def opening(self, peer: int) -> bytes:
        """This party's shares, and one hash of all their MACs."""
        return to_bytes(self.bits) + self.party.engine.sha256(raw(self.scaled(peer)))

    def opened(self, openings: Mapping[int, Message]) -> Bits:
        """The bits, given every peer's opening."""
        party, total = self.party, self.bits
        for peer, keys in zip(party.peers, self.blocks[KEYS], strict=True):
            bits, macs = to_bits(bytes(openings[peer]), len(self)), keys.copy()
            add_where(party.engine, macs, bits, party.delta)
            if openings[peer] != to_bytes(bits) + party.engine.sha256(raw(macs)):
                raise Cheating("an opened share has a wrong MAC")
            total ^= bits
        return total


def open_to_each(party: Party, wanted: list[Shares]) -> Protocol[Bits]:
    """Opens `wanted[i]` to party i alone."""
    own = wanted[party.index]
    openings = {peer: wanted[peer].opening(peer) for peer in party.peers}
    return own.opened((yield from party.exchange(openings, size_of(len(own)) + 32)))


def open_to_all(shares: Shares) -> Protocol[Bits]:
    return open_to_each(shares.party, [shares] * shares.party.count)
