"""Holepunch's keys: deletion by a puncture (sections 3.3 and 3.4.2), and the refresh (3.4.3)."""

from functools import lru_cache
from struct import Struct
from typing import NamedTuple

from pinfold.errors import StoreDamaged
from pinfold.holepunch.cache import Cache
from pinfold.holepunch.keys.key_tree import CHUNK_SIZE, FAN_OUT, NODES_PER_CHUNK, KeyTree, chunks_in
from pinfold.holepunch.keys.root import BOTH, load_root, open_root, seal_root, twice
from pinfold.holepunch.keys.scheme import Keys
from pinfold.holepunch.keys.table import TableBlock, regions_of, tag_of
from pinfold.holepunch.layout import COPY_OF, GROUP, TABLE, Blocks
from pinfold.holepunch.sealing import KEY_SIZE
from pinfold.holepunch.settings import MAX_KEY_BYTES
from pinfold.primitives.pprf import NODE_SIZE, SEED_SIZE, Pprf, most_growth

_NO_SEED = bytes(SEED_SIZE)
_FIELDS = Struct(">IIQQQI32s")


class Root(NamedTuple):
    """The start of the root block. The keys of the branches follow."""

    groups: int
    nodes: int  # of the PPRF key
    next_tag: int
    punctures: int  # since the last refresh
    refreshes: int
    refreshed: int  # during a refresh: the table blocks that are under the next key
    next_seed: bytes  # and that key

    @classmethod
    def parse(cls, contents: bytes) -> tuple["Root", bytes]:
        return cls(*_FIELDS.unpack_from(contents)), contents[_FIELDS.size :]


class HolepunchKeys(Keys):
    erases_names = True

    def _prepare(self) -> None:
        self._tree = KeyTree(self._disk, self._rng)
        self._cache = Cache[TableBlock](self._cache_blocks)
        self._changed: dict[int, TableBlock] = {}  # by group
        self._to_puncture: list[TableBlock] = []  # those of them that are on the disk
        self._chunks: set[int] = set()  # of the PPRF key, that have changed
        self._must_refresh = False

    def create(self) -> bool:
        self._start_from(self._rng(SEED_SIZE))
        return self._tree.reserve(len(self.pprf.nodes))

    def load(self) -> None:
        root, keys = Root.parse(load_root(self._disk, self._master))
        self.groups, self.punctures, self.refreshes = root.groups, root.punctures, root.refreshes
        self._next_tag, self._refreshed, self._next_seed = root.next_tag, *root[-2:]
        self.pprf = Pprf(self._settings.depth, self._tree.load(keys, root.nodes * NODE_SIZE))

    def key_of(self, inode: int) -> bytes:
        start = inode % GROUP * KEY_SIZE
        return bytes(self._block(inode // GROUP).keys[start : start + KEY_SIZE])

    def add_group(self, *, for_directories: bool) -> bool:
        """The table grows as it is needed. A block's first tag is its number (section 5.2)."""
        group = self.groups
        if not all(self._disk.reserve(r, group, 1) for r in regions_of(copied=for_directories)):
            return False
        self._changed[group] = TableBlock.fresh(group, self._rng, copied=for_directories)
        self.groups += 1
        return True

    def replace(self, inode: int) -> None:
        group, start = inode // GROUP, inode % GROUP * KEY_SIZE
        try:
            block = self._block(group)
        except StoreDamaged:
            self.reset_group(group, for_directories=any(self._disk.read(COPY_OF[TABLE], group)))
            return
        if group not in self._changed:
            self._changed[group] = block
            self._to_puncture.append(block)
        block.keys[start : start + KEY_SIZE] = self._rng(KEY_SIZE)

    def reset_group(self, group: int, *, for_directories: bool) -> None:
        try:
            self._block(group)
        except StoreDamaged:  # its tag is not known, so every tag must go
            self._changed[group] = TableBlock.fresh(group, self._rng, copied=for_directories)
            self._must_refresh = True

    def commit(self, others: Blocks, *, rotate: bool = False) -> None:
        """However many files of one block were deleted, there is one puncture (section 5.5)."""
        refresh = self._must_refresh or (bool(self._to_puncture) and not self._can_puncture())
        if refresh:  # it forgets every old tag at once
            self._next_seed = self._rng(SEED_SIZE)
        else:
            self._puncture()
        blocks = dict(others)
        pprf = Pprf.from_seed(self.pprf.depth, self._next_seed) if refresh else self.pprf
        for group, block in self._changed.items():
            if refresh:
                block.tag = group
            blocks |= block.sealed(group, pprf(block.tag), self._rng)
        if rotate or self._changed or self._chunks or refresh:
            self._commit(blocks, rotate=rotate or (bool(self._to_puncture) and not refresh))
        else:
            self._journal.commit(blocks)
        for group, block in self._changed.items():
            self._cache.keep(group, block)
        self._changed, self._to_puncture, self._must_refresh = {}, [], False
        self.resume()

    def resume(self) -> None:
        """The refresh. Unlike the paper's, it passes through the journal, as a write may tear."""
        if self._next_seed == _NO_SEED:
            return
        renewed = Pprf.from_seed(self.pprf.depth, self._next_seed)
        while self._refreshed < self.groups:
            blocks: Blocks = {}
            end = min(self.groups, self._refreshed + self._journal.capacity // 2 - 1)
            for group in range(self._refreshed, end):
                if not self._read(group, renewed) and (block := self._read(group, self.pprf)):
                    block.tag = group
                    blocks |= block.sealed(group, renewed(group), self._rng)
            self._refreshed = end
            self._commit(blocks, rotate=False)
        self._start_from(self._next_seed)
        self.refreshes += 1
        self._commit({}, rotate=True)

    def blocks_for(self, groups: int, directory_groups: int) -> int:
        tables, size = len(self._changed) + groups, len(self.pprf.nodes)
        return tables + min(tables, directory_groups) + _tree_blocks(groups, size, self.pprf.depth)

    @property
    def memory(self) -> int:
        return len(self.pprf.nodes) + self._tree.memory

    def damaged_copies(self, directory_groups: list[int]) -> Blocks:
        roots = (self._disk.read(region, 0) for region in BOTH)
        sound = twice(0, next(block for block in roots if open_root(self._master.key, block)))
        for number, block in self._tree.sound_blocks():
            sound |= twice(number, block)
        for group in directory_groups:
            places = [(region, group) for region in regions_of(copied=True)]
            for block in (self._disk.read(*place) for place in places):
                if self._open(group, block, self.pprf):
                    sound |= dict.fromkeys(places, block)
        return {place: block for place, block in sound.items() if self._disk.read(*place) != block}

    def _start_from(self, seed: bytes) -> None:
        self.pprf = Pprf.from_seed(self._settings.depth, seed)
        self._tree, self._chunks = KeyTree(self._disk, self._rng), {0}
        self._next_tag, self.punctures = self._settings.groups, 0
        self._refreshed, self._next_seed = 0, _NO_SEED
        self._cache.clear()

    def _can_puncture(self) -> bool:
        count, every = len(self._to_puncture), self._settings.refresh_every
        size = len(self.pprf.nodes) + count * most_growth(self.pprf.depth)
        return (
            not 0 < every < self.punctures + count
            and self._next_tag + count <= 2**self.pprf.depth
            and size <= MAX_KEY_BYTES
            and self._tree.reserve(size)
        )

    def _puncture(self) -> None:
        before = len(self.pprf)
        for block in self._to_puncture:
            self._chunks.add(self.pprf.puncture(block.tag) // NODES_PER_CHUNK)
            block.tag, self._next_tag = self._next_tag, self._next_tag + 1
        if len(self.pprf) > before:
            self._chunks.update(range(before // NODES_PER_CHUNK, chunks_in(len(self.pprf.nodes))))
        self.punctures += len(self._to_puncture)

    def _commit(self, blocks: Blocks, *, rotate: bool) -> None:
        blocks |= self._tree.rewrite(self.pprf.nodes, self._chunks)
        self._chunks = set()
        counts = self.groups, len(self.pprf), self._next_tag, self.punctures, self.refreshes
        contents = _FIELDS.pack(*Root(*counts, self._refreshed, self._next_seed))
        next_key = self._rng(KEY_SIZE) if rotate else None
        keys = b"".join(self._tree.branch_keys)
        root = seal_root(self._master, next_key, contents + keys, self._rng)
        self._journal.commit(blocks | twice(0, root), next_key)

    def _block(self, group: int) -> TableBlock:
        if block := self._changed.get(group) or self._cache.use(group):
            return block
        if not (block := self._read(group, self.pprf)):
            raise StoreDamaged(f"block {group} of the file key table is damaged")
        self._cache.keep(group, block)
        return block

    def _read(self, group: int, pprf: Pprf) -> TableBlock | None:
        for region in regions_of(copied=True):
            block = self._open(group, self._disk.read(region, group), pprf)
            if block and (block.copied or region == TABLE):
                return block
        return None

    def _open(self, group: int, block: bytes, pprf: Pprf) -> TableBlock | None:
        try:
            return TableBlock.opened(group, block, pprf(tag_of(block)))
        except ValueError:  # the tag is punctured, or is no tag
            return None


@lru_cache(maxsize=1)  # every operation asks
def _tree_blocks(punctures: int, size: int, depth: int) -> int:
    """Each puncture changes one node, and appends some. Every block of the tree is kept twice."""
    full, grown = size // CHUNK_SIZE, chunks_in(size + punctures * most_growth(depth))
    chunks = min(punctures, full) + grown - full
    branches = min(chunks, -(-grown // FAN_OUT))
    return 2 * (chunks + branches + 1)
