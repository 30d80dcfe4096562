"""Outsourced storage with secure deletion (SafetyPin, section 7.3).

An array of 2^depth items lies at the leaves of a binary tree. Each node has a key, and its block
holds its children's keys, or its item, encrypted under that key. The owner keeps only the root
key. To delete items it drops their keys and gives every node above them a new one.

Nodes are numbered as in a heap: the root is 1, and node i has children 2i and 2i + 1.

At setup a node's children are derived from its key by a one-way hash, rather than drawn, so that
any part of the tree can be written out at any time. Keys that replace them are drawn. Once the
first root key is erased, a subtree can be derived only from a key that the tree still holds.
"""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

from pinfold.common.encoding import Bytes16, Record
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine

ROOT = 1


class Key(Record):
    secret: Bytes16
    original: bool  # it dates from setup, as does everything below it


Held = dict[int, bytes]
"""What inner nodes hold, in rising order: a bit for each child that is original, then their keys.

The root key's owner comes first, as node 0, whose right child is the root.
"""

_OWNER = 0
_LEFT, _RIGHT = slice(1, 17), slice(17, 33)
_BOTH_ORIGINAL = bytes([0b11])
_DROPPED = bytes(16)


def new_root(rng: Random) -> Key:
    return Key(rng(16), original=True)


def path_nodes(depth: int, indices: Iterable[int]) -> tuple[int, ...]:
    """The nodes from the root to these items, leaves included, each parent before its children."""
    return _above(depth, tuple(2**depth + index for index in indices))


@lru_cache(maxsize=256)  # each party asks for the same paths several times
def _above(depth: int, leaves: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted({leaf >> up for leaf in leaves for up in range(depth + 1)}))


def is_deleted(depth: int, index: int, blocks: Mapping[int, bytes]) -> bool:
    """What the block above an item says of it. Whoever stores the blocks can read this."""
    leaf: int = 2**depth + index
    block = blocks.get(leaf // 2)
    return bool(block and not block[0] >> (leaf % 2) & 1)


class Paths:
    """The keys on the way to some items, and beside it. Shared nodes are handled once."""

    def __init__(
        self,
        engine: Engine,
        depth: int,
        root: Key,
        indices: Iterable[int],
        blocks: Mapping[int, bytes],
        *,
        derive: bool = False,
    ) -> None:
        """Decrypts down from the root, raising Inauthentic at a stale, moved or altered block.

        With `derive`, the blocks of original nodes are not needed.
        """
        self._engine = engine
        self._blocks = blocks
        self._first_leaf: int = 2**depth
        nodes = path_nodes(depth, indices)
        inner = bisect_left(nodes, self._first_leaf)
        self._inner, self._leaves = nodes[:inner], nodes[inner:]
        owner = bytes([root.original << 1]) + _DROPPED + root.secret
        descend = _derive_nodes if derive else _open_nodes
        self._held = descend(engine, self._inner, owner, blocks)

    def leaf_key(self, index: int) -> bytes | None:
        """None once the item has been deleted."""
        leaf = self._first_leaf + index
        return _secret(self._held, leaf) if _is_original(self._held, leaf) else None

    def read(self, index: int) -> bytes | None:
        """The item, or None once it has been deleted. Raises Inauthentic."""
        key, leaf = self.leaf_key(index), self._first_leaf + index
        return None if key is None else self._engine.open(key, leaf, self._blocks.get(leaf, b""))

    def original_blocks(self, items: Mapping[int, bytes]) -> dict[int, bytes]:
        """The setup phase, for these paths. An index must be given the same item every time."""
        original = [node for node in self._inner if _is_original(self._held, node)]
        blocks = _seal_nodes(self._engine, original, self._held)
        for index, item in items.items():
            leaf = self._first_leaf + index
            if key := self.leaf_key(index):
                blocks[leaf] = self._engine.seal(key, leaf, item)
        return blocks

    def delete(self, rng: Random) -> tuple[Key, dict[int, bytes]]:
        """Deletes all the items in one pass. Returns the new root key and the new blocks.

        The deletion takes effect when the owner erases the old root key.
        """
        held, fresh = self._held, rng(16 * len(self._inner))
        for leaf in self._leaves:
            _replace_key(held, leaf, _DROPPED)
        for at, node in enumerate(self._inner):
            _replace_key(held, node, fresh[16 * at : 16 * at + 16])
        root = Key(_secret(held, ROOT), _is_original(held, ROOT))
        return root, _seal_nodes(self._engine, self._inner, held)


def _open_nodes(
    engine: Engine, nodes: Sequence[int], owner: bytes, blocks: Mapping[int, bytes]
) -> Held:
    """Decrypts each node with the key that its parent holds."""
    held = {_OWNER: owner}
    for node in nodes:
        held[node] = _open(engine, held, node, blocks.get(node, b""))
    return held


def _seal_nodes(engine: Engine, nodes: Sequence[int], held: Held) -> dict[int, bytes]:
    """A block is the flags in the clear, then the two keys under the node's own."""
    blocks = {}
    for node in nodes:
        flags, pair = held[node][:1], held[node][1:]
        blocks[node] = flags + engine.seal(_secret(held, node), node, pair, flags)
    return blocks


def _derive_nodes(
    engine: Engine, nodes: Sequence[int], owner: bytes, blocks: Mapping[int, bytes]
) -> Held:
    held = {_OWNER: owner}
    for node in nodes:
        if _is_original(held, node):
            pair = engine.hash("tree/children", _secret(held, node), node.to_bytes(4))
            held[node] = _BOTH_ORIGINAL + pair
        else:
            held[node] = _open(engine, held, node, blocks.get(node, b""))
    return held


def _open(engine: Engine, held: Held, node: int, block: bytes) -> bytes:
    return block[:1] + engine.open(_secret(held, node), node, block[1:], block[:1])


def _secret(held: Held, node: int) -> bytes:
    return held[node // 2][_RIGHT if node % 2 else _LEFT]


def _is_original(held: Held, node: int) -> bool:
    return held[node // 2][0] >> node % 2 & 1 == 1


def _replace_key(held: Held, node: int, secret: bytes) -> None:
    """The node is then no longer original."""
    old = held[node // 2]
    if node % 2:
        held[node // 2] = (old[0] & 0b01).to_bytes() + old[_LEFT] + secret
    else:
        held[node // 2] = (old[0] & 0b10).to_bytes() + secret + old[_RIGHT]
