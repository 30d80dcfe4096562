"""The baseline of Onarlioglu, Robertson and Kirda, "Eraser: Your Data Won't Be Back".

File keys are the leaves of a tree with 64 entries of 64 bytes in a block, all but whose last level
stays in memory. As the Holepunch paper describes it, a deletion is not journalled, and names are
not erased.
"""

from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import BLOCK
from pinfold.holepunch.cache import Cache
from pinfold.holepunch.keys.root import BOTH, load_root, seal_root, twice
from pinfold.holepunch.keys.scheme import Keys
from pinfold.holepunch.layout import GROUP, KEYS, TABLE, Blocks, Place
from pinfold.holepunch.sealing import KEY_SIZE, TAG_SIZE, open_once, seal_once

FAN_OUT = ENTRY_SIZE = 64  # an entry is a key, the check of the block that it opens, and padding
_ROOT_ENTRIES = 32
_ROOT_SIZE = _ROOT_ENTRIES * ENTRY_SIZE
_LEAVES_IN_GROUP = GROUP // FAN_OUT

Node = tuple[int, int]  # its level, from 0 for a block of file keys, and its place in that level


def widths(groups: int) -> list[int]:
    """The most blocks in each level below the root."""
    found = [groups * _LEAVES_IN_GROUP]
    while found[-1] > _ROOT_ENTRIES:
        found.append(-(-found[-1] // FAN_OUT))
    return found


def place_of(node: Node, levels: list[int]) -> Place:
    level, index = node
    return (KEYS, 1 + sum(levels[level + 1 :]) + index) if level else (TABLE, index)


def open_child(entries: bytes | bytearray, index: int, block: bytes) -> bytes | None:
    entry = bytes(entries[index % FAN_OUT * ENTRY_SIZE :][: KEY_SIZE + TAG_SIZE])
    return open_once(entry[:KEY_SIZE], block + entry[KEY_SIZE:])


class EraserKeys(Keys):
    def _prepare(self) -> None:
        self._levels = widths(self._settings.groups)
        self._upper: dict[Node, bytearray] = {(len(self._levels), 0): bytearray(_ROOT_SIZE)}
        self._cache = Cache[bytearray](self._cache_blocks)
        self._changed: dict[int, bytearray] = {}
        self._erases = False

    def create(self) -> bool:
        return all(self._disk.reserve(region, 0, 1) for region in BOTH)

    def load(self) -> None:
        contents = load_root(self._disk, self._master)
        self.groups = int.from_bytes(contents[:4])
        self._upper[len(self._levels), 0][:] = contents[4:][:_ROOT_SIZE]
        for level in reversed(range(1, len(self._levels))):
            for index in range(-(-self.groups * _LEAVES_IN_GROUP // FAN_OUT**level)):
                self._upper[level, index] = self._read((level, index)) or bytearray(BLOCK)

    def key_of(self, inode: int) -> bytes:
        start = inode % FAN_OUT * ENTRY_SIZE
        return bytes(self._leaf(inode // FAN_OUT)[start : start + KEY_SIZE])

    def add_group(self, *, for_directories: bool) -> bool:
        first = self.groups * _LEAVES_IN_GROUP
        above = [(level, first // FAN_OUT**level) for level in range(1, len(self._levels))]
        places = [place_of(node, self._levels) for node in above if node not in self._upper]
        reserved = all(self._disk.reserve(*place, 1) for place in places)
        if not (reserved and self._disk.reserve(TABLE, first, _LEAVES_IN_GROUP)):
            return False
        for node in above:
            self._upper.setdefault(node, bytearray(BLOCK))
        for leaf in range(first, first + _LEAVES_IN_GROUP):
            self._changed[leaf] = bytearray(self._rng(BLOCK))
        self.groups += 1
        return True

    def replace(self, inode: int) -> None:
        leaf, start = inode // FAN_OUT, inode % FAN_OUT * ENTRY_SIZE
        entries = self._changed[leaf] = self._leaf_or_new(leaf)
        entries[start : start + KEY_SIZE] = self._rng(KEY_SIZE)
        self._erases = True

    def reset_group(self, group: int, *, for_directories: bool) -> None:
        for leaf in range(group * _LEAVES_IN_GROUP, (group + 1) * _LEAVES_IN_GROUP):
            self._leaf_or_new(leaf)

    def commit(self, others: Blocks, *, rotate: bool = False) -> None:
        blocks, changed = Blocks(), {(0, leaf): entries for leaf, entries in self._changed.items()}
        for _ in self._levels:
            for node, entries in changed.items():
                key = self._rng(KEY_SIZE)
                sealed, start = seal_once(key, entries), node[1] % FAN_OUT * ENTRY_SIZE
                blocks[place_of(node, self._levels)] = sealed[:BLOCK]
                self._upper[_parent(node)][start : start + KEY_SIZE + TAG_SIZE] = (
                    key + sealed[BLOCK:]
                )
            changed = {parent: self._upper[parent] for parent in map(_parent, changed)}
        next_key = self._rng(KEY_SIZE) if rotate or self._erases else None
        if blocks or next_key:
            contents = self.groups.to_bytes(4) + self._upper[len(self._levels), 0]
            blocks |= twice(0, seal_root(self._master, next_key, contents, self._rng))
        if self._erases:  # the file system above has a journal, and the keys have none
            self._journal.commit(others)
            self._journal.apply(blocks, next_key)
        else:
            self._journal.commit(others | blocks, next_key)
        for leaf, entries in self._changed.items():
            self._cache.keep(leaf, entries)
        self._changed, self._erases = {}, False

    def blocks_for(self, groups: int, directory_groups: int) -> int:
        return len(self._changed) * len(self._levels) + 2

    @property
    def memory(self) -> int:
        return sum(map(len, self._upper.values()))

    def _leaf(self, leaf: int) -> bytearray:
        if entries := self._changed.get(leaf) or self._cache.use(leaf):
            return entries
        if not (entries := self._read((0, leaf))):
            raise StoreDamaged(f"block {leaf} of the file key tree is damaged")
        self._cache.keep(leaf, entries)
        return entries

    def _leaf_or_new(self, leaf: int) -> bytearray:
        try:
            return self._leaf(leaf)
        except StoreDamaged:
            return self._changed.setdefault(leaf, bytearray(self._rng(BLOCK)))

    def _read(self, node: Node) -> bytearray | None:
        block = self._disk.read(*place_of(node, self._levels))
        entries = open_child(self._upper[_parent(node)], node[1], block)
        return bytearray(entries) if entries else None


def _parent(node: Node) -> Node:
    return node[0] + 1, node[1] // FAN_OUT
