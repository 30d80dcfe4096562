"""The log that a host keeps for the insecure published firmware."""

import struct
from collections.abc import Sequence

from pinfold.common.randomness import Random, below
from pinfold.safetypin.published.commands import PROOF_SLOTS
from pinfold.safetypin.published.proofs import ABSENT, Chunk, Insertion, Proof, parent

DEPTH = PROOF_SLOTS


class SparseTree:
    """Nodes are numbered as in a heap: the root is 1, and node n has children 2n and 2n + 1."""

    def __init__(self) -> None:
        self._nodes: dict[int, bytes] = {}

    @property
    def root(self) -> bytes:
        return self._value(1)

    def __contains__(self, id_: int) -> bool:
        return 2**DEPTH + id_ in self._nodes

    def insert(self, id_: int, value: bytes) -> Insertion:
        old_root, absence, node = self.root, self.prove(id_), 2**DEPTH + id_
        self._nodes[node] = value
        while node := node // 2:
            left, right = self._value(2 * node), self._value(2 * node + 1)
            self._nodes[node] = parent(left, right, _split(node))
        return Insertion(old_root, self.root, value, absence, self.prove(id_))

    def prove(self, id_: int) -> Proof:
        """The path to a leaf, or to the first empty subtree on the way there."""
        path = [(2**DEPTH + id_) >> height for height in reversed(range(DEPTH))]
        path = [node for node in path if node // 2 in self._nodes]
        siblings = b"".join(self._value(node ^ 1) for node in path)
        splits = struct.pack(f"<{len(path)}Q", *(_split(node // 2) for node in path))
        return Proof(id_, len(path), siblings, splits)

    def _value(self, node: int) -> bytes:
        return self._nodes.get(node, ABSENT)


def _split(node: int) -> int:
    return ((2 * node + 1) << (DEPTH - node.bit_length())) - (1 << DEPTH) - 1


def insert_at_random(log: SparseTree, rng: Random) -> Insertion:
    while (id_ := below(2**DEPTH, rng)) in log:
        pass
    return log.insert(id_, rng(32))


class Epoch:
    """A run of insertions, and the tree whose leaf j is the log's head after j of them."""

    def __init__(self, insertions: Sequence[Insertion]) -> None:
        self.insertions = insertions
        self._heads = [insertions[0].old_head, *(step.new_head for step in insertions)]
        self._tree = SparseTree()
        for number, head in enumerate(self._heads):
            self._tree.insert(number, head)
        self.root = self._tree.root

    @classmethod
    def at_random(cls, count: int, rng: Random) -> "Epoch":
        log = SparseTree()
        insert_at_random(log, rng)  # so that no head is the empty one
        return cls([insert_at_random(log, rng) for _ in range(count)])

    def chunk(self, start: int, end: int) -> Chunk:
        heads, tree = self._heads, self._tree
        return Chunk(heads[start], heads[end], tree.prove(start), tree.prove(end))
