"""A stream of archives, as `packer` makes them, back into a file or folder, in constant memory."""

import errno
import os
import tarfile
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any

from pinfold.common.chunks import CHUNK_SIZE, ChunkReader
from pinfold.common.files import create_private, remove_tree, sync, sync_folder
from pinfold.common.packer import BLOCK, REMOVED, TOP
from pinfold.errors import PinfoldError, Refused


class _Headers(ChunkReader):
    def read(self, size: int) -> bytes:
        if size > CHUNK_SIZE:
            raise tarfile.ReadError(f"a header is over the limit of {CHUNK_SIZE} bytes")
        return super().read(size)

    def seek(self, position: int) -> None:
        raise tarfile.ReadError("an entry does not end where its header says")


def unpack(chunks: Iterable[bytes], target: Path) -> tuple[int, int]:
    """Makes `target`, durably, and writes nothing outside it. Returns its files and bytes."""
    try:
        return _unpack_all(_Headers(chunks), target)
    except OSError as error:
        inside = any(f"{target}{os.sep}" in str(n) for n in (error.filename, error.filename2))
        if not inside or error.errno not in (errno.EEXIST, errno.ENAMETOOLONG):
            raise
        name = os.path.basename(error.filename2 or error.filename)
        raise Refused(f"the backup's {name!r:.200} cannot be made: {error.strerror}") from None


def _unpack_all(reader: ChunkReader, target: Path) -> tuple[int, int]:
    files, size = _unpack_one(reader, target, is_increment=False)
    # Reading to the end also lets whoever feeds us check the end of the stream.
    while next_byte := reader.peek():
        if next_byte != b"\0":
            more_files, more_size = _unpack_one(reader, target, is_increment=True)
            files, size = files + more_files, size + more_size
        elif any(reader.read(BLOCK)):
            raise Refused("the backup is not a whole archive")
    if not os.path.lexists(target):
        raise Refused("the backup is not a whole archive")
    return files, size


def _unpack_one(reader: ChunkReader, target: Path, *, is_increment: bool) -> tuple[int, int]:
    """Returns by how many files and bytes `target` has grown."""
    # The folders above the current entry. An entry may go only into one of these, none of which is
    # a link, so no name or link in the archive can lead anywhere else.
    folders: list[tuple[tarfile.TarInfo, Path]] = []
    files = size = 0
    for number, entry in enumerate(_entries(reader)):
        parent, _, name = entry.name.rpartition("/")
        while folders and folders[-1][0].name != parent:
            _finish_folder(*folders.pop())
        if number == 0 and entry.name == TOP and not entry.issym():
            path = target
        elif folders and name not in ("", ".", "..") and PurePath(name).name == name:
            path = folders[-1][1] / name
        else:
            raise Refused(f"the backup holds a path outside its own folder: {entry.name!r:.200}")

        stays = is_increment and entry.isdir() and not path.is_symlink() and path.is_dir()
        if is_increment and not stays:
            gone_files, gone_size = remove_tree(path)
            files, size = files - gone_files, size - gone_size
        if entry.isdir():
            path.chmod(0o700) if stays else path.mkdir(mode=0o700)
            folders.append((entry, path))
        elif entry.issym():
            path.symlink_to(entry.linkname)
            if os.utime in os.supports_follow_symlinks:
                os.utime(path, (entry.mtime, entry.mtime), follow_symlinks=False)
        elif entry.isreg():
            _write_file(entry, reader, path)
            files, size = files + 1, size + entry.size
        elif not is_increment:
            raise Refused(f"the backup is not a valid archive: {entry.name!r:.200} is a device")
    while folders:
        _finish_folder(*folders.pop())
    return files, size


def _entries(reader: Any) -> Iterator[tarfile.TarInfo]:
    """Parses headers only. The caller reads each file's blocks before it asks for the next."""
    try:
        archive: Any = tarfile.TarFile(fileobj=reader, encoding="utf-8", errors="surrogateescape")
        while (entry := archive.next()) is not None:
            archive.members.clear()
            plain = entry.type in (tarfile.REGTYPE, tarfile.DIRTYPE, tarfile.SYMTYPE, REMOVED)
            plain = plain and not (entry.issym() and not entry.linkname)
            if not plain or entry.sparse or "\0" in entry.name + entry.linkname:
                raise tarfile.ReadError(f"{entry.name!r:.200} is not a file, a folder or a link")
            if not abs(entry.mtime) < 2**63 or entry.size < 0:
                raise tarfile.ReadError(f"{entry.name!r:.200} has an impossible size or time")
            yield entry
    except PinfoldError:  # from whoever feeds us
        raise
    except (tarfile.TarError, RecursionError, ValueError, IndexError, OverflowError) as error:
        raise Refused(f"the backup is not a valid archive: {error!s:.300}") from None


def _write_file(entry: tarfile.TarInfo, reader: ChunkReader, path: Path) -> None:
    with create_private(path) as file:
        left = entry.size
        while left:
            chunk = reader.read(min(left, CHUNK_SIZE))
            if not chunk:
                raise Refused("the backup is not a whole archive")
            left -= file.write(chunk)
        reader.read(-entry.size % BLOCK)
        file.flush()
        _set_metadata(entry, path)
        sync(file)


def _finish_folder(entry: tarfile.TarInfo, path: Path) -> None:
    sync_folder(path)
    _set_metadata(entry, path)


def _set_metadata(entry: tarfile.TarInfo, path: Path) -> None:
    os.utime(path, (entry.mtime, entry.mtime))
    path.chmod(entry.mode & 0o777)
