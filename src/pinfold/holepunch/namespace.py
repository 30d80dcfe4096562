"""Directories as POSIX has them. Whoever calls has checked the permissions, as the kernel does."""

import os
from collections.abc import Iterator
from contextlib import suppress
from errno import (
    EEXIST,
    EINVAL,
    EISDIR,
    EMLINK,
    ENAMETOOLONG,
    ENOENT,
    ENOTDIR,
    ENOTEMPTY,
    EPERM,
)
from stat import S_IFDIR, S_ISDIR, S_ISGID

from pinfold.errors import StoreDamaged
from pinfold.holepunch.directories import MAX_DEPTH, Directories, entry_for, kind_in, number_in
from pinfold.holepunch.errors import failure
from pinfold.holepunch.files import Files
from pinfold.holepunch.inode import ROOT, TRASH, Inode
from pinfold.holepunch.nodes import FAN_OUT
from pinfold.holepunch.trash import Trash

MAX_NAME, MAX_TARGET, MAX_LINKS = 255, 4095, 2**31 - 1
TO_ADD = 2 * (MAX_DEPTH + FAN_OUT)  # blocks, if a leaf splits
TO_REMOVE = 2 * MAX_DEPTH
TOP_MODE = S_IFDIR | 0o755  # of the root and the trash

Owner = tuple[int, int]


def own_user() -> Owner:
    return os.getuid(), os.getgid()


class Namespace:
    """A directory is named by its id. A refusal is an OSError, and damage is StoreDamaged."""

    def __init__(self, files: Files) -> None:
        self._files, self._storage = files, files.storage
        self._inodes, self.directories = self._storage.inodes, Directories(self._storage.nodes)
        self.trash = Trash(self._storage, self.directories)

    def create_top(self, owner: Owner) -> None:
        self._storage.make_room(TO_ADD)
        for number in (ROOT, TRASH):
            inode = self._new(TOP_MODE, owner)
            assert inode.number == number
            inode.generation, inode.extra = 0, ROOT

    def look_up(self, parent: int, name: bytes) -> Inode | None:
        return self._child(self.directory(parent), name)

    def listing(self, directory: int, after: int = -1) -> Iterator[tuple[int, bytes, int, int]]:
        """For each entry: a place to go on from, its name, its number and its kind."""
        for place, name, entry in self.directories.entries(self.directory(directory), after):
            yield place, name, number_in(entry), kind_in(entry)

    def make(
        self,
        parent: int,
        name: bytes,
        mode: int,
        owner: Owner,
        device: int = 0,
        target: bytes = b"",
    ) -> Inode:
        """Any kind of file. `target` is a symbolic link's."""
        if len(target) > MAX_TARGET:
            raise failure(ENAMETOOLONG)
        self._storage.make_room(TO_ADD)
        directory = self._vacancy(parent, name)
        if directory.mode & S_ISGID:
            owner, mode = (owner[0], directory.gid), mode | S_ISGID * S_ISDIR(mode)
        inode = self._new(mode, owner)
        inode.extra = device
        if target:
            self._files.set_contents(inode, target)
        self.attach(directory, name, inode)
        return inode

    def link(self, file: int, parent: int, name: bytes) -> Inode:
        self._storage.make_room(TO_ADD)
        inode, directory = self._files.get(file), self._vacancy(parent, name)
        if inode.is_directory or not 0 < inode.links < MAX_LINKS:
            raise failure(EPERM if inode.is_directory else EMLINK if inode.links else ENOENT)
        inode.links += 1
        self.attach(directory, name, inode)
        return inode

    def remove(self, parent: int, name: bytes, *, directory: bool) -> Inode:
        """As unlink or rmdir. Returns the inode, which may be no more."""
        keep = self._room_to_remove(TO_REMOVE)
        holder = self.directory(parent)
        if (inode := self._child(holder, name)) is None:
            raise failure(ENOENT)
        _check_removable(inode, directory=directory)
        self._detach(holder, name, inode)
        self._lose_name(inode, holder, name, keep=keep)
        return inode

    def rename(
        self, parent: int, name: bytes, new_parent: int, new_name: bytes, *, replace: bool = True
    ) -> Inode | None:
        """The old name is securely deleted. So is a file that it replaces, which is returned."""
        keep = self._room_to_remove(TO_ADD + TO_REMOVE, deleting=False)
        source, inode, destination, old = self._both_ends(parent, name, new_parent, new_name)
        if old and not replace:
            raise failure(EEXIST)
        if old is inode:
            return None
        if old:
            _check_removable(old, directory=inode.is_directory)
            destination.links -= old.is_directory
        self._detach(source, name, inode)
        self.attach(destination, new_name, inode)
        if old:
            inode.named_on_disk |= old.named_on_disk
            self._lose_name(old, destination, new_name, keep=keep)
        return old

    def exchange(self, parent: int, name: bytes, new_parent: int, new_name: bytes) -> None:
        self._storage.make_room(TO_REMOVE)
        source, inode, destination, other = self._both_ends(parent, name, new_parent, new_name)
        if other is None:
            raise failure(ENOENT)
        self._check_not_inside(source, other)
        source.links -= inode.is_directory
        destination.links -= other.is_directory
        self.attach(source, name, other)
        self.attach(destination, new_name, inode)
        inode.named_on_disk = other.named_on_disk = inode.named_on_disk or other.named_on_disk

    def directory(self, file: int) -> Inode:
        inode = self._files.get(file)
        if not inode.is_directory:
            raise failure(ENOTDIR)
        return inode

    def attach(self, directory: Inode, name: bytes, inode: Inode) -> None:
        """Once the name has been looked up there."""
        self._inodes.touch(directory)
        self._inodes.touch(inode)
        self.directories.put(directory, name, entry_for(inode))
        directory.mtime = directory.ctime = inode.ctime = self._files.now()
        if inode.is_directory:
            directory.links, inode.extra = directory.links + 1, directory.number

    def _detach(self, directory: Inode, name: bytes, inode: Inode) -> None:
        self._inodes.touch(directory)
        self.directories.remove(directory, name)
        directory.mtime = directory.ctime = self._files.now()
        directory.links -= inode.is_directory
        if inode.named_on_disk:
            self._storage.forget_names(directory)

    def _lose_name(self, inode: Inode, directory: Inode, name: bytes, *, keep: bool) -> None:
        inode.links = 0 if inode.is_directory else inode.links - 1
        inode.ctime = self._files.now()
        self._inodes.touch(inode)
        if keep and not inode.links:
            with suppress(StoreDamaged):
                self.trash.add(inode, directory, name, inode.ctime)
        self._files.end_if_unwanted(inode)

    def _room_to_remove(self, blocks: int, *, deleting: bool = True) -> bool:
        """Whether a file would go to the trash. On a full disk it goes for good."""
        if self._storage.settings.grace_seconds:
            with suppress(OSError):
                self._storage.make_room(blocks + TO_ADD)
                return True
        self._storage.make_room(blocks, deleting=deleting)
        return False

    def _both_ends(
        self, parent: int, name: bytes, new_parent: int, new_name: bytes
    ) -> tuple[Inode, Inode, Inode, Inode | None]:
        source, destination = self.directory(parent), self.directory(new_parent)
        if (inode := self._child(source, name)) is None or not destination.links:
            raise failure(ENOENT)
        other = self._child(destination, new_name)
        self._check_not_inside(destination, inode)
        return source, inode, destination, other

    def _check_not_inside(self, directory: Inode, moved: Inode) -> None:
        number, passed = directory.number, set()
        while moved.is_directory and number != ROOT:
            if number == moved.number:
                raise failure(EINVAL)
            if number in passed:
                raise StoreDamaged(f"directory {number} lies inside itself")
            passed.add(number)
            number = self._inodes.peek(number).extra

    def _vacancy(self, parent: int, name: bytes) -> Inode:
        directory = self.directory(parent)
        if not directory.links:
            raise failure(ENOENT)
        if self._find(directory, name) is not None:
            raise failure(EEXIST)
        return directory

    def _child(self, directory: Inode, name: bytes) -> Inode | None:
        if (entry := self._find(directory, name)) is None:
            return None
        if (inode := self._inodes.get(number_in(entry))) is None or entry_for(inode) != entry:
            raise StoreDamaged(f"inode {number_in(entry)} is missing")
        return inode

    def _find(self, directory: Inode, name: bytes) -> int | None:
        if len(name) > MAX_NAME:
            raise failure(ENAMETOOLONG)
        return self.directories.find(directory, name)

    def _new(self, mode: int, owner: Owner) -> Inode:
        number, rng = self._inodes.take_number(directory=S_ISDIR(mode)), self._storage.rng
        inode = Inode.new(number, int.from_bytes(rng(4)), mode, owner, self._files.now(), rng)
        self._inodes.touch(inode)
        return inode


def _check_removable(inode: Inode, *, directory: bool) -> None:
    if inode.is_directory != directory:
        raise failure(ENOTDIR if directory else EISDIR)
    if directory and inode.size:
        raise failure(ENOTEMPTY)
