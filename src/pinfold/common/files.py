"""Files that survive a crash, and files that must not survive."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO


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


def partial_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


def write_durably(path: Path, chunks: Iterable[bytes]) -> None:
    """After a crash at any moment, `path` holds all of its old contents or all of the new."""
    partial = partial_path(path)
    _wipe(partial)
    try:
        with create_private(partial) as file:
            file.writelines(chunks)
            sync(file)
        os.replace(partial, path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise
    sync_folder(path.parent)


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


def _wipe(path: Path) -> None:
    if path.exists():
        with path.open("r+b") as file:
            _blank(file)
        path.unlink()


def _blank(file: BinaryIO) -> None:
    file.write(bytes(os.fstat(file.fileno()).st_size))
    sync(file)
