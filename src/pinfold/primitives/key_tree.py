"""Outsourced storage with secure deletion (SafetyPin, section 7.3).

An array of 2^depth items lies at the leaves of a binary tree. Each node has a key, and its block
holds its children's keys, or its item, encrypted under that key. The owner keeps only the root
key. To delete items it drops their keys and gives every node above them a new one.

Nodes are numbered as in a heap: the root is 1, and node i has children 2i and 2i + 1.

At setup a node's children are derived from its key by a one-way hash, rather than drawn, so that
any part of the tree can be written out at any time. Keys that replace them are drawn. Once the
first root key is erased, a subtree can be derived only from a key that the tree still holds.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from pinfold.common.encoding import Bytes16, Record
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine

ROOT = 1


class Key(Record):
    secret: Bytes16
    original: bool  # it dates from setup, as does everything below it


_DROPPED = Key(bytes(16), original=False)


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
        self._inner = [node for node in nodes if node < self._first_leaf]
        self._leaves = nodes[len(self._inner) :]
        self._keys = keys = {ROOT: root}
        for node in self._inner:
            key = keys[node]
            if derive and key.original:
                flags, pair = 0b11, engine.hash("tree/children", key.secret, node.to_bytes(4))
            else:
                block = blocks.get(node, b"")
                pair = engine.open(key.secret, node, block[1:], block[:1])
                flags = block[0]
            keys[2 * node] = Key(pair[:16], flags & 1 > 0)
            keys[2 * node + 1] = Key(pair[16:], flags & 2 > 0)

    def leaf_key(self, index: int) -> bytes | None:
        """None once the item has been deleted."""
        key = self._keys[self._first_leaf + index]
        return key.secret if key.original else None

    def read(self, index: int) -> bytes | None:
        """The item, or None once it has been deleted. Raises Inauthentic."""
        key, leaf = self.leaf_key(index), self._first_leaf + index
        return None if key is None else self._engine.open(key, leaf, self._blocks.get(leaf, b""))

    def original_blocks(self, items: Mapping[int, bytes]) -> dict[int, bytes]:
        """The setup phase, for these paths. An index must be given the same item every time."""
        blocks = {
            node: self._inner_block(node) for node in self._inner if self._keys[node].original
        }
        for index, item in items.items():
            leaf = self._first_leaf + index
            if key := self.leaf_key(index):
                blocks[leaf] = self._engine.seal(key, leaf, item)
        return blocks

    def delete(self, rng: Random) -> tuple[Key, dict[int, bytes]]:
        """Deletes all the items in one pass. Returns the new root key and the new blocks.

        The deletion takes effect when the owner erases the old root key.
        """
        for leaf in self._leaves:
            self._keys[leaf] = _DROPPED
        fresh = rng(16 * len(self._inner))
        for at, node in enumerate(self._inner):
            self._keys[node] = Key(fresh[16 * at : 16 * at + 16], False)
        return self._keys[ROOT], {node: self._inner_block(node) for node in self._inner}

    def _inner_block(self, node: int) -> bytes:
        left, right = self._keys[2 * node], self._keys[2 * node + 1]
        flags = bytes([left.original | right.original << 1])
        secret = self._keys[node].secret
        return flags + self._engine.seal(secret, node, left.secret + right.secret, flags)
