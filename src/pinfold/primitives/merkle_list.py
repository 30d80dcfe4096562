"""A Merkle tree over a list, with the shape and the inclusion proofs of RFC 6962.

Leaves arrive already hashed, each in a domain of its caller's choosing.
"""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Bytes32
from pinfold.engines.engine import Engine

Proof = Annotated[tuple[Bytes32, ...], Meta(max_length=32)]
"""The siblings of a leaf, from the bottom up."""


def parent(engine: Engine, left: bytes, right: bytes) -> bytes:
    return engine.sha256(b"\1" + left + right)


class MerkleList:
    def __init__(self, engine: Engine, leaves: Sequence[bytes]) -> None:
        self._levels = [level := list(leaves)]
        while len(level) > 1:
            paired = len(level) // 2 * 2  # a node without a sibling moves up as it is
            above = [parent(engine, level[i], level[i + 1]) for i in range(0, paired, 2)]
            self._levels.append(level := above + level[paired:])
        self.root = level[0]

    def prove(self, index: int) -> Proof:
        siblings = ((level, (index >> height) ^ 1) for height, level in enumerate(self._levels))
        return tuple(level[at] for level, at in siblings if at < len(level))


def verify(engine: Engine, root: bytes, size: int, index: int, leaf: bytes, proof: Proof) -> bool:
    """Whether `leaf` is at `index` in the list of `size` leaves with this root."""
    if not 0 <= index < size or len(leaf) != 32:
        return False
    node, siblings, last = leaf, iter(proof), size - 1
    while last:
        if index ^ 1 <= last:
            sibling = next(siblings, b"")
            if len(sibling) != 32:
                return False
            node = parent(engine, sibling, node) if index % 2 else parent(engine, node, sibling)
        index, last = index // 2, last // 2
    return next(siblings, None) is None and node == root
