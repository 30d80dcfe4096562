"""A directory's names, in a trie over their hashes.

No branch holds any part of a name, as a search tree's would, so a name goes when its leaf is
rewritten. A listing is in the order of the hashes, and can go on from any of them.
"""

from collections.abc import Callable, Iterator
from hashlib import blake2b
from stat import S_IFMT

from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import BLOCK
from pinfold.holepunch.inode import Inode
from pinfold.holepunch.nodes import FAN_BITS, FAN_OUT, Names, Nodes, Slot

HASH_BITS = 60
MAX_DEPTH = HASH_BITS // FAN_BITS
_ENTRY_OVERHEAD = 12  # at most, in MessagePack
_FIRST_SHIFT = HASH_BITS - FAN_BITS


def entry_for(inode: Inode) -> int:
    """What a name leads to: most of the inode's generation, its number, and its kind."""
    return inode.id % 2**60 << 4 | S_IFMT(inode.mode) >> 12


def number_in(entry: int) -> int:
    return (entry >> 4) % 2**32


def kind_in(entry: int) -> int:
    """As in a mode."""
    return (entry & 15) << 12


class Directories:
    """Any method may raise StoreDamaged. After a `find`, a change to that name does not."""

    def __init__(self, nodes: Nodes) -> None:
        self._nodes = nodes

    def find(self, directory: Inode, name: bytes) -> int | None:
        view = self._nodes.view
        node = view(directory.root)
        if type(node) is list:
            hashed, shift = _hash(directory, name), _FIRST_SHIFT
            while type(node) is list:
                node, shift = view(node[hashed >> shift & FAN_OUT - 1]), shift - FAN_BITS
        return node.get(name) if node else None

    def put(self, directory: Inode, name: bytes, entry: int) -> None:
        """Adds the name, or makes it lead elsewhere."""
        path, leaf = self._reach(directory, name)
        directory.size += name not in leaf
        leaf[name] = entry
        if not _fits(leaf):
            self._set(directory, path, self._split(directory, leaf, len(path)))

    def remove(self, directory: Inode, name: bytes) -> None:
        node: Slot
        path, node = self._reach(directory, name)
        del node[name]
        directory.size -= 1
        while not any(node):  # a branch may be left with a single leaf
            self._nodes.promised -= 1
            self._set(directory, path, None)
            if not path:
                break
            node = path.pop()[0]

    def entries(
        self, directory: Inode, after: int = -1, on_damage: Callable[[], None] | None = None
    ) -> Iterator[tuple[int, bytes, int]]:
        """The hash, name and entry of each name whose hash is larger than `after`."""

        def walk(slot: Slot, shift: int, last: int) -> Iterator[tuple[int, bytes, int]]:
            try:
                node = self._nodes.view(slot)
            except StoreDamaged:
                if on_damage is None:
                    raise
                return on_damage()
            if type(node) is list:
                first = last >> shift & FAN_OUT - 1 if last >= 0 else 0
                for at in range(first, FAN_OUT):
                    yield from walk(node[at], shift - FAN_BITS, last if at == first else -1)
            elif node:
                hashed = ((_hash(directory, name), name, entry) for name, entry in node.items())
                yield from sorted(item for item in hashed if item[0] > last)
            return None

        return walk(directory.root, _FIRST_SHIFT, after)

    def _reach(self, directory: Inode, name: bytes) -> tuple[list[tuple[list[Slot], int]], Names]:
        """Makes a name's leaf ready to change. Also gives each branch above, and the way down."""
        path: list[tuple[list[Slot], int]] = []
        slot, hashed = directory.root, None
        while True:
            if slot is None:
                self._nodes.promised += 1
            node: Slot = {} if slot is None else self._nodes.own(slot)
            self._set(directory, path, node)
            if type(node) is dict:
                return path, node
            hashed = _hash(directory, name) if hashed is None else hashed
            at = hashed >> _FIRST_SHIFT - FAN_BITS * len(path) & FAN_OUT - 1
            path.append((node, at))
            slot = node[at]

    def _split(self, directory: Inode, leaf: Names, depth: int) -> list[Slot]:
        """The branch takes over the block that was promised to the leaf."""
        branch: list[Slot] = [None] * FAN_OUT
        for name, entry in leaf.items():
            at = _hash(directory, name) >> _FIRST_SHIFT - FAN_BITS * depth & FAN_OUT - 1
            if branch[at] is None:
                branch[at] = {}
                self._nodes.promised += 1
            branch[at][name] = entry
        return [b if not b or _fits(b) else self._split(directory, b, depth + 1) for b in branch]

    def _set(self, directory: Inode, path: list[tuple[list[Slot], int]], slot: Slot) -> None:
        if path:
            branch, at = path[-1]
            branch[at] = slot
        else:
            directory.root = slot


def _hash(directory: Inode, name: bytes) -> int:
    return int.from_bytes(blake2b(name, key=directory.salt, digest_size=8).digest()) >> 4


def _fits(leaf: Names) -> bool:
    return sum(map(len, leaf)) + _ENTRY_OVERHEAD * (len(leaf) + 1) <= BLOCK
