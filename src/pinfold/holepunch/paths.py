"""Paths inside a store. They start at its root, and so does a link to an absolute path."""

import os
from errno import EILSEQ, EINVAL, ELOOP, ENOENT, ENOTDIR
from stat import S_ISLNK

from pinfold.holepunch.errors import failure
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import ROOT, Inode

StrPath = str | bytes | os.PathLike[str]
_MOST_LINKS = 40


def encoded(path: StrPath) -> bytes:
    """An error of any other kind than OSError would stop the store."""
    try:
        return os.fsencode(path)
    except UnicodeEncodeError:
        raise failure(EILSEQ) from None


def split(path: StrPath) -> list[bytes]:
    data = encoded(path)
    if b"\0" in data:
        raise failure(EINVAL)
    return [part for part in data.split(b"/") if part not in (b"", b".")]


def must_be_a_directory(path: StrPath) -> bool:
    return encoded(path).endswith((b"/", b"/."))


def join(parts: tuple[bytes, ...] | list[bytes]) -> str:
    return os.fsdecode(b"/".join(parts))


def locate(system: FileSystem, path: StrPath, *, follow: bool) -> tuple[int, bytes, Inode | None]:
    """The id of the directory that holds the path's last name, that name, and what it leads to.

    A path with no last name, as the root's, gives an empty one.
    """
    left, directory, followed = split(path)[::-1], system.files.get(ROOT), 0
    while left:
        if (name := left.pop()) == b"..":
            directory = system.storage.inodes.peek(directory.extra, keep=True)
            continue
        inode = system.names.look_up(directory.id, name)
        if inode and S_ISLNK(inode.mode) and (left or follow):
            if (followed := followed + 1) > _MOST_LINKS:
                raise failure(ELOOP)
            target = link_target(system, inode)
            left += split(target)[::-1]
            directory = system.files.get(ROOT) if target.startswith(b"/") else directory
        elif not left:
            if inode and not inode.is_directory and must_be_a_directory(path):
                raise failure(ENOTDIR)
            return directory.id, name, inode
        elif inode is None or not inode.is_directory:
            raise failure(ENOTDIR if inode else ENOENT)
        else:
            directory = inode
    return directory.id, b"", directory


def find(system: FileSystem, path: StrPath, *, follow: bool = True) -> Inode:
    if (inode := locate(system, path, follow=follow)[2]) is None:
        raise failure(ENOENT)
    return inode


def link_target(system: FileSystem, inode: Inode) -> bytes:
    if not S_ISLNK(inode.mode):
        raise failure(EINVAL)
    return b"".join(system.files.read(inode.id, 0, inode.size))
