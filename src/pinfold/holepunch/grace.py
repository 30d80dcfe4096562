"""The grace period of section 7: what is in it, bringing that back, and its end."""

from collections.abc import Iterator
from contextlib import suppress
from errno import EEXIST, ENOENT

from pinfold.errors import StoreDamaged
from pinfold.holepunch.directories import number_in
from pinfold.holepunch.errors import failure
from pinfold.holepunch.files import Files
from pinfold.holepunch.inode import ROOT, TRASH, Inode
from pinfold.holepunch.namespace import TO_ADD, TO_REMOVE, Namespace
from pinfold.holepunch.trash import Trashed

LOST = (b"?",)  # stands for a directory that is gone for good


class Grace:
    def __init__(self, files: Files, names: Namespace) -> None:
        self._files, self._names, self._storage = files, names, files.storage
        self._items = names.trash.items
        self.nanoseconds = round(files.storage.settings.grace_seconds * 1e9)

    @property
    def next_end(self) -> int | None:
        oldest = next(iter(self._items.values()), None)
        return oldest and oldest.deleted_at + self.nanoseconds

    def expire(self, *, everything: bool = False) -> None:
        while (end := self.next_end) is not None and (everything or end <= self._files.now()):
            self._storage.make_room(TO_REMOVE, deleting=True)
            item = next(iter(self._items.values()))
            self._names.trash.remove(item)
            try:
                inode = self._storage.inodes.peek(item.number, keep=True)
            except StoreDamaged:
                self._storage.inodes.remove(item.number)
                self._storage.note_leak()
                continue
            self._end(inode)

    def end_the_unlisted(self) -> None:
        """A file whose record is damaged could never come back, and would never be erased."""
        inodes = self._storage.inodes
        for number in list(inodes.numbers()):
            self._storage.make_room(0, deleting=True)
            with suppress(StoreDamaged):
                if number == TRASH:
                    self._storage.forget_names(inodes.peek(TRASH))
                elif number not in self._items and (inode := inodes.peek(number)).trashed:
                    self._end(inode)

    def listing(self) -> Iterator[tuple[tuple[bytes, ...], Trashed]]:
        """Oldest first, each with the path that it would have now."""
        known: dict[int, tuple[bytes, ...]] = {ROOT: ()}
        for item in list(self._items.values()):
            yield (*self._path_of(item.parent, known), item.name), item

    def restore(self, item: Trashed, parent: int, name: bytes) -> Inode:
        self._storage.make_room(TO_ADD + TO_REMOVE)
        directory, inode = self._names.directory(parent), self._storage.inodes.get(item.number)
        if inode is None or not directory.links:
            raise failure(ENOENT)
        if self._names.look_up(parent, name):
            raise failure(EEXIST)
        self._names.trash.remove(item)
        inode.trashed, inode.links = False, 1 + inode.is_directory
        self._names.attach(directory, name, inode)
        return inode

    def _end(self, inode: Inode) -> None:
        inode.trashed = False
        self._storage.inodes.touch(inode)
        self._files.end_if_unwanted(inode)

    def _path_of(self, directory: int, known: dict[int, tuple[bytes, ...]]) -> tuple[bytes, ...]:
        below: list[tuple[int, bytes]] = []
        while directory not in known:
            step = None
            with suppress(OSError, StoreDamaged, StopIteration):
                step = self._step_up(self._names.directory(directory))
            if step is None or len(below) > self._storage.inodes.count:  # or it goes round
                known[directory] = LOST
            else:
                below.append((directory, step[1]))
                directory = step[0]
        path = known[directory]
        for directory, name in reversed(below):
            path = known[directory] = (*path, name)
        return path

    def _step_up(self, directory: Inode) -> tuple[int, bytes]:
        """Its parent's id, and its name there."""
        if item := self._items.get(directory.number):
            return item.parent, item.name
        parent = self._storage.inodes.peek(directory.extra)
        entries = self._names.directories.entries(parent)
        return parent.id, next(n for _, n, entry in entries if number_in(entry) == directory.number)
