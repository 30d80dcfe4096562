"""The key tree that a host makes and stores for the insecure published firmware."""

import struct

from pinfold.common.randomness import Random
from pinfold.engines.p256 import ORDER
from pinfold.safetypin.published.ciphers import seal_node, sha256
from pinfold.safetypin.published.commands import NODE_SIZE, Build

LEAVES_PER_TAG = 5


def indices_for(tag: int, build: Build) -> list[int]:
    """The authors' choice of the leaves that one message is encrypted to."""
    digests = (sha256(struct.pack("<2xH2xI", tag % 2**16, i)) for i in range(LEAVES_PER_TAG))
    return [int.from_bytes(digest) % build.indices for digest in digests]


class HostTree:
    """The host knows every key in any case, so it derives each from a seed when it is wanted.

    Only the nodes that punctures rewrite are stored. They are numbered as in a heap.
    """

    def __init__(self, build: Build, rng: Random) -> None:
        self._build, self._seed = build, rng(32)
        self._rewritten: dict[int, bytes] = {}
        self.root_key, self.mac_key = self._key(1), rng(32)

    def secret(self, index: int) -> int:
        return self._scalar(self._numbers(index)[-1])

    def path(self, index: int) -> bytes:
        """Root first, down to the leaf."""
        return b"".join(self._rewritten.get(n) or self._original(n) for n in self._numbers(index))

    def inner_path(self, index: int) -> bytes:
        return self.path(index)[:-NODE_SIZE]

    def store(self, index: int, nodes: bytes) -> None:
        """Takes in what a puncture returns, which starts at the leaf's parent."""
        for at, number in enumerate(reversed(self._numbers(index)[:-1])):
            self._rewritten[number] = nodes[NODE_SIZE * at : NODE_SIZE * (at + 1)]

    def _numbers(self, index: int) -> list[int]:
        numbers = [1]
        for turn in self._build.turns(index):
            numbers.append(2 * numbers[-1] + turn)
        return numbers

    def _original(self, number: int) -> bytes:
        if number.bit_length() == self._build.levels:
            contents = self._scalar(number).to_bytes(32) + bytes(32)
        else:
            contents = self._key(2 * number) + self._key(2 * number + 1)
        return seal_node(self._key(number), self.mac_key, contents)

    def _key(self, number: int) -> bytes:
        return sha256(self._seed, b"key", number.to_bytes(8))

    def _scalar(self, number: int) -> int:
        """Avoids the four scalars that the firmware gets wrong."""
        return 2 + int.from_bytes(sha256(self._seed, b"leaf", number.to_bytes(8))) % (ORDER - 4)
