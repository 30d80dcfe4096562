"""Files that survive a crash, and files that must not survive."""

import os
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


def erase(path: Path) -> None:
    """Overwrites and removes a small file. A disk or file system may still keep a copy."""
    # Moving it aside first means that a crash never leaves `path` half overwritten.
    if path.exists():
        os.replace(path, partial_path(path))
    _wipe(partial_path(path))
    sync_folder(path.parent)


def _wipe(path: Path) -> None:
    if path.exists():
        with path.open("r+b") as file:
            file.write(bytes(path.stat().st_size))
            sync(file)
        path.unlink()
