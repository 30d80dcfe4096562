"""A file or folder as a stream of bytes, and back, in constant memory.

The stream is a POSIX tar archive, in depth-first order, whose one top entry is named `backup`.
It keeps contents, symbolic links, permission bits and modification times to the second.
"""

import os
import stat
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

from pinfold.common.chunks import CHUNK_SIZE, ChunkReader
from pinfold.common.files import create_private, sync, sync_folder
from pinfold.errors import InputError, Refused

_TOP = "backup"
_BLOCK = tarfile.BLOCKSIZE


def check_source(source: Path) -> None:
    if not source.is_file() and not source.is_dir():
        problem = "is neither a file nor a folder" if source.exists() else "does not exist"
        raise InputError(f"{source} {problem}")


class Packer:
    """Iterating over it gives the archive. Links are kept as links, except at the top."""

    def __init__(self, source: Path) -> None:
        check_source(source)
        self._source = source.resolve()
        self.files = 0
        self.size = 0
        self.skipped: list[Path] = []  # sockets, pipes and devices

    def __iter__(self) -> Iterator[bytes]:
        pending = [(self._source, _TOP)]
        while pending:
            path, name = pending.pop()
            found = path.lstat()
            entry = tarfile.TarInfo(name)
            entry.mode, entry.mtime = found.st_mode & 0o777, found.st_mtime_ns // 10**9
            if stat.S_ISDIR(found.st_mode):
                entry.type = tarfile.DIRTYPE
                children = sorted(os.listdir(path), reverse=True)
                pending += [(path / child, f"{name}/{child}") for child in children]
            elif stat.S_ISLNK(found.st_mode):
                entry.type, entry.linkname = tarfile.SYMTYPE, os.readlink(path)
            elif stat.S_ISREG(found.st_mode):
                entry.size = found.st_size
            else:
                self.skipped.append(path)
                continue
            yield entry.tobuf(tarfile.PAX_FORMAT, "utf-8", "surrogateescape")
            if entry.isreg():
                yield from self._contents(path, entry.size)
        yield bytes(2 * _BLOCK)

    def _contents(self, path: Path, size: int) -> Iterator[bytes]:
        with path.open("rb") as file:
            left = size
            while left and (chunk := file.read(min(left, CHUNK_SIZE))):
                left -= len(chunk)
                yield chunk
            if left or file.read(1):
                raise InputError(f"{path} changed size while it was being read")
        yield bytes(-size % _BLOCK)
        self.files += 1
        self.size += size


class _Headers(ChunkReader):
    def read(self, size: int) -> bytes:
        if size > CHUNK_SIZE:
            raise tarfile.ReadError(f"a header is over the limit of {CHUNK_SIZE} bytes")
        return super().read(size)


def unpack(chunks: Iterable[bytes], target: Path) -> tuple[int, int]:
    """Makes `target`, durably, and writes nothing outside it. Returns its files and bytes."""
    reader = _Headers(chunks)
    # The folders above the current entry. An entry may go only into one of these, which were all
    # made here, so no name or link in the archive can lead anywhere else.
    folders: list[tuple[tarfile.TarInfo, Path]] = []
    files = size = 0
    for number, entry in enumerate(_entries(reader)):
        parent, _, name = entry.name.rpartition("/")
        while folders and folders[-1][0].name != parent:
            _finish_folder(*folders.pop())
        if number == 0 and entry.name == _TOP and not entry.issym():
            path = target
        elif folders and name not in ("", ".", "..") and PurePath(name).name == name:
            path = folders[-1][1] / name
        else:
            raise Refused(f"the backup holds a path outside its own folder: {entry.name!r}")

        if entry.isdir():
            path.mkdir(mode=0o700)
            folders.append((entry, path))
        elif entry.issym():
            path.symlink_to(entry.linkname)
            if os.utime in os.supports_follow_symlinks:
                os.utime(path, (entry.mtime, entry.mtime), follow_symlinks=False)
        else:
            _write_file(entry, reader, path)
            files, size = files + 1, size + entry.size
    # Reading to the end also lets whoever feeds us check the end of the stream.
    if any(reader.read(CHUNK_SIZE)) or reader.read(1) or not os.path.lexists(target):
        raise Refused("the backup is not a whole archive")
    while folders:
        _finish_folder(*folders.pop())
    return files, size


def _entries(reader: Any) -> Iterator[tarfile.TarInfo]:
    """Parses headers only. The caller reads each file's blocks before it asks for the next."""
    try:
        archive: Any = tarfile.TarFile(fileobj=reader, encoding="utf-8", errors="surrogateescape")
        while (entry := archive.next()) is not None:
            archive.members.clear()
            plain = entry.type in (tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE)
            if not plain or entry.sparse or "\0" in entry.name + entry.linkname:
                raise tarfile.ReadError(f"{entry.name!r} is not a file, a folder or a link")
            if not abs(entry.mtime) < 2**63 or entry.size < 0:
                raise tarfile.ReadError(f"{entry.name!r} has an impossible size or time")
            yield entry
    except (tarfile.TarError, RecursionError) as error:
        raise Refused(f"the backup is not a valid archive: {error}") from None


def _write_file(entry: tarfile.TarInfo, reader: ChunkReader, path: Path) -> None:
    with create_private(path) as file:
        left = entry.size
        while left:
            chunk = reader.read(min(left, CHUNK_SIZE))
            if not chunk:
                raise Refused("the backup is not a whole archive")
            left -= file.write(chunk)
        reader.read(-entry.size % _BLOCK)
        file.flush()
        _set_metadata(entry, path)
        sync(file)


def _finish_folder(entry: tarfile.TarInfo, path: Path) -> None:
    sync_folder(path)
    _set_metadata(entry, path)


def _set_metadata(entry: tarfile.TarInfo, path: Path) -> None:
    os.utime(path, (entry.mtime, entry.mtime))
    path.chmod(entry.mode & 0o777)
