"""Every inode: which numbers are in use, which have changed, and whose keys are waiting to go."""

from collections.abc import Iterator
from contextlib import suppress
from errno import ENOSPC

from pinfold.common.randomness import Random
from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import BLOCK, EMPTY_BLOCK, Disk
from pinfold.holepunch.cache import Cache
from pinfold.holepunch.errors import failure
from pinfold.holepunch.inode import FREE_SLOT, SLOT_SIZE, Inode
from pinfold.holepunch.keys.scheme import Keys
from pinfold.holepunch.layout import GROUP, INODES, Blocks

SLOTS_PER_BLOCK = BLOCK // SLOT_SIZE
GROUP_BLOCKS = GROUP // SLOTS_PER_BLOCK

# A group's last slot has no key. On the disk and in its map, it says that it is for directories.
_FOR_DIRECTORIES = 1 << GROUP - 1
_FULL = _FOR_DIRECTORIES - 1
_MARK = b"\xff" * SLOT_SIZE


class InodeTable:
    def __init__(self, disk: Disk, keys: Keys, most_groups: int, cached: int, rng: Random) -> None:
        self._disk, self._keys, self._most_groups = disk, keys, most_groups
        self._cache, self._rng = Cache[Inode](cached), rng
        self.maps: list[int] = []  # by group: a bit for each number that is taken
        self.count = 0
        self._with_room: tuple[set[int], set[int]] = set(), set()  # for files, and for directories
        self._filling: list[int | None] = [None, None]
        self.open: dict[int, Inode] = {}
        self.unflushed: dict[int, Inode] = {}
        self.changed: dict[int, Inode | None] = {}  # None for one that is deleted
        self.waiting: dict[int, bool] = {}  # for a new key; and whether the inode lives on
        self.waiting_groups: set[int] = set()
        self.touched_blocks: set[int] = set()  # that the changed and the waiting are in
        self._new_groups = 0

    def adopt(self, maps: list[int]) -> None:
        self.maps = maps
        if maps:
            maps[0] |= 1  # there is no inode 0
        self.count = sum((taken & _FULL).bit_count() for taken in maps) - bool(maps)
        for group in range(len(maps)):
            self._note_room(group)

    def scan(self) -> list[int]:
        """The maps, from the disk."""
        maps = []
        for group in range(self._keys.groups):
            slots = self._disk.read(INODES, group * GROUP_BLOCKS, GROUP_BLOCKS)
            in_use = (slots[at * SLOT_SIZE :][:SLOT_SIZE] != FREE_SLOT for at in range(GROUP))
            maps.append(sum(taken << at for at, taken in enumerate(in_use)))
        return maps

    def numbers(self) -> Iterator[int]:
        for group, taken in enumerate(self.maps):
            slots = range(group == 0, GROUP - 1)
            yield from (group * GROUP + at for at in slots if taken >> at & 1)

    def is_for_directories(self, group: int) -> bool:
        return self.maps[group] >= _FOR_DIRECTORIES

    def get(self, number: int) -> Inode | None:
        """None if there is none. Raises StoreDamaged."""
        if number in self.changed:
            return self.changed[number]
        if inode := self._cache.use(number):
            return inode
        if inode := self.open.get(number) or self.read(number):
            self._cache.keep(number, inode)
        return inode

    def peek(self, number: int, *, keep: bool = False) -> Inode:
        """One that must exist. It enters the cache only with `keep`, which a change needs."""
        held = self.changed.get(number) or self._cache.get(number) or self.open.get(number)
        if (inode := self.get(number) if keep else held or self.read(number)) is None:
            raise StoreDamaged(f"inode {number} is missing")
        return inode

    def read(self, number: int) -> Inode | None:
        """As it was last committed."""
        start = number % SLOTS_PER_BLOCK * SLOT_SIZE
        slot = self._disk.read(INODES, number // SLOTS_PER_BLOCK)[start : start + SLOT_SIZE]
        if slot == FREE_SLOT or number % GROUP == GROUP - 1 or number // GROUP >= len(self.maps):
            return None
        if not (inode := Inode.opened(number, slot, self._keys.key_of(number))):
            raise StoreDamaged(f"inode {number} is damaged")
        return inode

    def take_number(self, *, directory: bool) -> int:
        with_room = self._with_room[directory]
        while True:
            if (group := self._filling[directory]) not in with_room:
                group = next(iter(with_room)) if with_room else self._add_group(directory)
                self._filling[directory] = group
            assert group is not None
            taken = self.maps[group]
            number = group * GROUP + (~taken & taken + 1).bit_length() - 1
            try:
                self._keys.key_of(number)
            except StoreDamaged:
                with_room.discard(group)
                continue
            self.maps[group], self.count = taken | taken + 1, self.count + 1
            self._note_room(group)
            return number

    def touch(self, inode: Inode) -> None:
        self.changed[inode.number] = self.unflushed[inode.number] = inode
        self.touched_blocks.add(inode.number // SLOTS_PER_BLOCK)

    def forget_past(self, inode: Inode) -> bool:
        """Its earlier versions are to become unreadable. False if there are none to wait for."""
        return inode.stored and self.wait(inode.number, lives_on=True)

    def remove(self, number: int, *, stored: bool = True) -> bool:
        """Likewise. The number is not used again until its key has been replaced."""
        for inodes in (self._cache, self.open, self.unflushed, self.changed):
            inodes.pop(number, None)
        self.count -= 1
        if stored or not self._keys.erases_files:  # then its slot may still hold an earlier file
            self.changed[number] = None
            self.touched_blocks.add(number // SLOTS_PER_BLOCK)
        if not (waits := stored and self.wait(number, lives_on=False)):
            self._free(number)
        return waits

    def wait(self, number: int, *, lives_on: bool) -> bool:
        if self._keys.erases_files:
            self.waiting[number] = lives_on
            self.waiting_groups.add(number // GROUP)
            self.touched_blocks.add(number // SLOTS_PER_BLOCK)
        return self._keys.erases_files

    def replace_waiting_keys(self) -> None:
        """For the commit that follows."""
        for number, lives_on in self.waiting.items():
            if lives_on:
                with suppress(StoreDamaged):
                    self.changed[number] = self.get(number)
            else:
                self._free(number)
            self._keys.replace(number)
        self.waiting, self.waiting_groups = {}, set()

    def changed_blocks(self) -> Blocks:
        """Once every inode has been flushed. From here on they count as committed."""
        blocks: dict[int, bytearray] = {}
        for group in range(len(self.maps) - self._new_groups, len(self.maps)):
            if self.is_for_directories(group):
                blocks[(group + 1) * GROUP_BLOCKS - 1] = bytearray(EMPTY_BLOCK[SLOT_SIZE:] + _MARK)
        for number, inode in self.changed.items():
            at, start = number // SLOTS_PER_BLOCK, number % SLOTS_PER_BLOCK * SLOT_SIZE
            if at not in blocks:
                blocks[at] = bytearray(self._disk.read(INODES, at))
            with suppress(StoreDamaged):  # its key was lost while it was in use
                slot = inode.sealed(self._keys.key_of(number), self._rng) if inode else FREE_SLOT
                blocks[at][start : start + SLOT_SIZE] = slot
            if inode:
                inode.stored = inode.named_on_disk = True
                self._cache.keep(number, inode)
        self.changed, self._new_groups = {}, 0
        self.touched_blocks = {number // SLOTS_PER_BLOCK for number in self.waiting}
        return {(INODES, at): bytes(blocks.pop(at)) for at in list(blocks)}  # never all twice

    def _add_group(self, directory: bool) -> int:
        group = len(self.maps)
        if not (
            group < self._most_groups
            and self._disk.reserve(INODES, group * GROUP_BLOCKS, GROUP_BLOCKS)
            and self._keys.add_group(for_directories=directory)
        ):
            raise failure(ENOSPC)
        self.maps.append(_FOR_DIRECTORIES * directory | (group == 0))
        self._new_groups += 1
        self.touched_blocks.add((group + 1) * GROUP_BLOCKS - 1)
        self._note_room(group)
        return group

    def _free(self, number: int) -> None:
        self.maps[number // GROUP] &= ~(1 << number % GROUP)
        self._note_room(number // GROUP)

    def _note_room(self, group: int) -> None:
        with_room = self._with_room[self.is_for_directories(group)]
        if self.maps[group] & _FULL == _FULL:
            with_room.discard(group)
        else:
            with_room.add(group)
