"""Files that survive a crash, and files that must not survive."""

import errno
import hashlib
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG
DISK_FAULTS = *NO_ROOM, errno.EROFS, errno.EIO  # for which the request is not to blame


def create_private(path: Path) -> BinaryIO:
    """Opens a new file that only its owner can read. Never follows or replaces anything."""
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))


def sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def sync_folder(folder: Path) -> None:
    """Makes the creation, renaming and removal of a folder's entries durable."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def real_path(path: str | os.PathLike[str]) -> Path:
    """As `Path.resolve`, which before Python 3.13 raises RuntimeError at a loop of links."""
    return Path(os.path.realpath(path))


def partial_path(path: Path) -> Path:
    """A hidden sibling, which is no file of a user's, and fits however long the name is."""
    name = hashlib.sha256(b"pinfold/staging\0" + os.fsencode(path.name)).hexdigest()[:16]
    return path.parent / f".pinfold-{name}.partial"


@contextmanager
def replacing(path: Path, *, private: bool = True) -> Iterator[BinaryIO]:
    """After a crash at any moment, `path` holds all of its old contents or all of the new."""
    with _staged(path, private) as file:
        yield file
        sync(file)
        file.close()
        os.replace(file.name, path)
    sync_folder(path.parent)


def write_durably(path: Path, chunks: Iterable[bytes], *, private: bool = True) -> None:
    with replacing(path, private=private) as file:
        file.writelines(chunks)


def write_text(path: Path, text: str) -> None:
    """As `write_durably`, for what is no secret. A file's name in it need not be UTF-8."""
    write_durably(path, [text.encode(errors="backslashreplace")], private=False)


def check_room(path: Path) -> None:
    """Raises OSError unless a small file could be written there now."""
    with _staged(path, True) as file:
        file.write(b"\0")


def replace_secret(path: Path, contents: bytes) -> None:
    """As `write_durably`, and then overwrites what the file held before."""
    if os.name != "posix" or not path.exists():  # elsewhere, an open file cannot be replaced
        return write_durably(path, [contents])
    with path.open("r+b") as old:
        write_durably(path, [contents])
        return _blank(old)


def erase(path: Path) -> None:
    """Overwrites and removes a small file. A disk or file system may still keep a copy."""
    # Moving it aside first means that a crash never leaves `path` half overwritten.
    if path.exists():
        os.replace(path, partial_path(path))
    _wipe(partial_path(path))
    sync_folder(path.parent)


def remove_tree(top: Path) -> tuple[int, int]:
    """Removes whatever is there, however deep or read-only. Returns its files and their bytes."""
    pending = [(top, False)] if os.path.lexists(top) else []
    files = size = 0
    while pending:
        path, emptied = pending.pop()
        if emptied:
            path.rmdir()
        elif stat.S_ISDIR((found := path.lstat()).st_mode):
            path.chmod(0o700)
            pending += [(path, True), *((child, False) for child in path.iterdir())]
        else:
            path.unlink()
            if stat.S_ISREG(found.st_mode):
                files, size = files + 1, size + found.st_size
    return files, size


@contextmanager
def _staged(path: Path, private: bool) -> Iterator[BinaryIO]:
    """A file beside `path`, which goes unless it is renamed. Its errors name `path`."""
    partial = partial_path(path)
    try:
        if partial.is_symlink():  # what it leads to is not ours to wipe
            partial.unlink()
        _wipe(partial)
        with create_private(partial) if private else partial.open("xb") as file:
            yield file
    except OSError as error:
        if str(error.filename) == str(partial) or (error.errno in NO_ROOM and not error.filename):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def _wipe(path: Path) -> None:
    if path.exists():
        with path.open("r+b") as file:
            _blank(file)
        path.unlink()


def _blank(file: BinaryIO) -> None:
    file.write(bytes(os.fstat(file.fileno()).st_size))
    sync(file)
