"""A store's files by their paths, with the calls and the errors of `os`."""

import io
import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from errno import EBUSY, EEXIST, EINVAL, EISDIR, ELOOP, ENOENT, ENOTDIR
from functools import partial
from operator import index
from typing import IO, Any
from weakref import WeakSet

from pinfold.common.numbers import check_whole
from pinfold.errors import InputError
from pinfold.hardware.disk import BLOCK
from pinfold.holepunch import paths
from pinfold.holepunch.errors import failure
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import Inode
from pinfold.holepunch.namespace import own_user
from pinfold.holepunch.paths import StrPath
from pinfold.holepunch.session import Session
from pinfold.holepunch.stream import Stream

_MODES = {"r", "w", "x", "a", "r+", "w+", "x+", "a+"}


class ByPath:
    """The part of `Volume` that a mount leaves to the kernel."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._files: WeakSet[IO[Any]] = WeakSet()

    # Files

    def open(
        self,
        path: StrPath,
        mode: str = "r",
        encoding: str | None = None,
        newline: str | None = None,
    ) -> IO[Any]:
        """Text is UTF-8, unless an encoding is given."""
        if "b" in mode and (encoding, newline) != (None, None):
            raise InputError("a file that is opened for bytes has no encoding or newline")
        as_text = partial(io.TextIOWrapper, encoding=encoding or "utf-8", newline=newline)
        as_text(io.BytesIO())  # which refuses its options before any file is truncated
        raw = self._open(path, mode.replace("b" if "b" in mode else "t", "", 1))
        kind = io.BufferedWriter if raw.writable() else io.BufferedReader
        buffered: Any = (io.BufferedRandom if "+" in mode else kind)(raw)
        file: IO[Any] = buffered if "b" in mode else as_text(buffered)
        self._files.add(file)
        return file

    def read_bytes(self, path: StrPath) -> bytes:
        with self._open(path, "r") as file:
            return file.readall()

    def write_bytes(self, path: StrPath, data: bytes) -> None:
        view = memoryview(data)
        with self._open(path, "w") as file:
            file.write(view)

    def truncate(self, path: StrPath, length: int) -> None:
        length = index(length)
        with self._at(path) as system:
            system.files.truncate(paths.find(system, path).id, length)

    def stat(self, path: StrPath, *, follow_symlinks: bool = True) -> os.stat_result:
        with self._at(path) as system:
            return _stat_result(paths.find(system, path, follow=follow_symlinks))

    def exists(self, path: StrPath) -> bool:
        try:
            self.stat(path)
        except OSError as error:
            if error.errno not in (ENOENT, ENOTDIR, ELOOP, EINVAL):
                raise
            return False
        return True

    def chmod(self, path: StrPath, mode: int) -> None:
        check_whole("a mode", mode, 0, 0o177777)
        with self._at(path) as system:
            system.files.change(paths.find(system, path).id, mode=mode)

    def chown(self, path: StrPath, uid: int, gid: int) -> None:
        for value in (uid, gid):
            check_whole("an owner", value, -1, 2**32 - 2)
        user, group = (None if value == -1 else value for value in (uid, gid))
        with self._at(path) as system:
            system.files.change(paths.find(system, path).id, uid=user, gid=group)

    def utime(self, path: StrPath, *, ns: tuple[int, int]) -> None:
        atime, mtime = ns
        for value in ns:
            check_whole("a time in nanoseconds", value, -(2**90), 2**90)
        with self._at(path) as system:
            system.files.change(paths.find(system, path).id, atime=atime, mtime=mtime)

    # Names

    def listdir(self, path: StrPath = "") -> list[str]:
        with self._at(path) as system:
            entries = system.names.listing(paths.find(system, path).id)
            return sorted(os.fsdecode(name) for _, name, _, _ in entries)

    def mkdir(self, path: StrPath, mode: int = 0o755) -> None:
        check_whole("a mode", mode, 0, 0o7777)
        with self._at(path) as system:
            system.names.make(*_new_name(system, path), stat.S_IFDIR | mode, own_user())

    def symlink(self, target: StrPath, path: StrPath) -> None:
        paths.split(target)
        with self._at(path) as system:
            if not (text := paths.encoded(target)):
                raise failure(ENOENT)
            system.names.make(*_new_name(system, path), stat.S_IFLNK | 0o777, own_user(), 0, text)

    def readlink(self, path: StrPath) -> str:
        with self._at(path) as system:
            return os.fsdecode(paths.link_target(system, paths.find(system, path, follow=False)))

    def link(self, source: StrPath, destination: StrPath) -> None:
        with self._at(source, destination) as system:
            file = paths.find(system, source, follow=False).id
            system.names.link(file, *_new_name(system, destination))

    def rename(self, source: StrPath, destination: StrPath) -> None:
        with self._at(source, destination) as system:
            moved = paths.find(system, source, follow=False)
            if paths.must_be_a_directory(destination) and not moved.is_directory:
                raise failure(ENOTDIR)
            system.names.rename(*_name(system, source), *_name(system, destination))

    def unlink(self, path: StrPath) -> None:
        with self._at(path) as system:
            system.names.remove(*_name(system, path), directory=False)

    def rmdir(self, path: StrPath) -> None:
        with self._at(path) as system:
            system.names.remove(*_name(system, path), directory=True)

    def _open(self, path: StrPath, mode: str) -> Stream:
        if mode not in _MODES:
            raise InputError(f"{mode!r:.20} is not a mode in which to open a file")
        with self._at(path) as system:
            parent, name, inode = paths.locate(system, path, follow="x" not in mode)
            if inode is None and "r" not in mode:
                if paths.must_be_a_directory(path):
                    raise failure(EISDIR)
                inode = system.names.make(parent, name, stat.S_IFREG | 0o644, own_user())
            elif inode is None or "x" in mode:
                raise failure(EEXIST if inode else ENOENT)
            elif not stat.S_ISREG(inode.mode):
                raise failure(EISDIR if inode.is_directory else EINVAL)
            elif "w" in mode:
                system.files.truncate(inode.id, 0)
            stream = Stream(self._session, system.files.open(inode.id).id, os.fsdecode(path), mode)
        if "a" in mode:
            stream.seek(0, os.SEEK_END)
        return stream

    def _close_files(self) -> None:
        with ExitStack() as each:  # even if one of them finds the disk full
            for file in list(self._files):
                each.callback(file.close)

    @contextmanager
    def _at(self, *named: StrPath) -> Iterator[FileSystem]:
        """Checks the paths' types before anything can break off, and puts them in any error."""
        names = [os.fsdecode(paths.encoded(path)) for path in named]
        try:
            with self._session as system:
                yield system
        except OSError as error:
            error.filename = names[0]
            if names[1:]:
                error.filename2 = names[1]
            raise


def _name(system: FileSystem, path: StrPath) -> tuple[int, bytes]:
    parent, name, _ = paths.locate(system, path, follow=False)
    if not name or paths.encoded(path).rstrip(b"/").endswith(b"/."):
        raise failure(EINVAL if name else EBUSY)
    return parent, name


def _new_name(system: FileSystem, path: StrPath) -> tuple[int, bytes]:
    parent, name, present = paths.locate(system, path, follow=False)
    if present:
        raise failure(EEXIST)
    return parent, name


def _stat_result(inode: Inode) -> os.stat_result:
    times = {"atime": inode.atime, "mtime": inode.mtime, "ctime": inode.ctime}
    return os.stat_result(
        (
            *(inode.mode, inode.number, 0, inode.links, inode.uid, inode.gid, inode.size),
            *(time // 10**9 for time in times.values()),
        ),
        {f"st_{name}": time / 1e9 for name, time in times.items()}
        | {f"st_{name}_ns": time for name, time in times.items()}
        | {"st_blksize": BLOCK, "st_blocks": inode.blocks * (BLOCK // 512)}
        | {"st_rdev": 0 if inode.is_directory else inode.extra},
    )
