"""Files in their grace period. Each has a record in a directory that no path leads to."""

from collections import OrderedDict
from struct import Struct
from typing import NamedTuple

from pinfold.errors import StoreDamaged
from pinfold.holepunch.directories import Directories, entry_for
from pinfold.holepunch.inode import TRASH, Inode
from pinfold.holepunch.storage import Storage

_HEAD = Struct(">QIQ")


class Trashed(NamedTuple):
    deleted_at: int  # in nanoseconds
    number: int
    parent: int  # the id of the directory that it was in
    name: bytes

    @classmethod
    def parse(cls, record: bytes) -> "Trashed":
        return cls._make((*_HEAD.unpack_from(record), record[_HEAD.size :]))

    @property
    def record(self) -> bytes:
        return _HEAD.pack(*self[:3]) + self.name


class Trash:
    def __init__(self, storage: Storage, directories: Directories) -> None:
        self._storage, self._directories = storage, directories
        self.items: OrderedDict[int, Trashed] = OrderedDict()  # by number, oldest first

    def load(self) -> bool:
        """Whether every record could be read."""
        try:
            listed = self._directories.entries(self._directory(), on_damage=lambda: None)
        except StoreDamaged:
            return False
        found = sorted(Trashed.parse(record) for _, record, _ in listed)
        self.items.update((item.number, item) for item in found)
        self._storage.in_grace = len(self.items)
        return len(self.items) == self._directory().size

    def add(self, inode: Inode, parent: Inode, name: bytes, now: int) -> None:
        """Raises StoreDamaged, having done nothing."""
        item, directory = Trashed(now, inode.number, parent.id, name), self._directory()
        self._directories.find(directory, item.record)
        self._storage.inodes.touch(directory)
        self._directories.put(directory, item.record, entry_for(inode))
        self.items[inode.number], inode.trashed = item, True
        self._storage.in_grace = len(self.items)

    def remove(self, item: Trashed) -> None:
        directory = self._directory()
        if self._directories.find(directory, item.record) is not None:
            self._storage.inodes.touch(directory)
            self._directories.remove(directory, item.record)
            self._storage.forget_names(directory)
        del self.items[item.number]
        self._storage.in_grace = len(self.items)

    def _directory(self) -> Inode:
        return self._storage.inodes.peek(TRASH, keep=True)
