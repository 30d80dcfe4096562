"""Writes what was recovered into a folder. A store's names are not trusted to be harmless."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import count
from pathlib import Path
from stat import S_ISDIR, S_ISLNK

from pinfold.common.files import remove_tree
from pinfold.errors import InputError
from pinfold.holepunch.evidence.findings import Findings, FoundFile

_LONGEST_STEM = 240  # bytes, which leaves room for a suffix
_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


def check_vacant(out: Path) -> None:
    if os.path.lexists(out) and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} is not a new or empty folder")


def export(findings: Findings, out: Path) -> None:
    """Under a folder for each standing. It makes nothing but private folders and plain files.

    A link's target goes in NAME.symlink, and a name that is taken becomes NAME~2.
    """
    check_vacant(out)
    out.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        _fill(out, findings)
    except BaseException:  # or a part would pass for the whole, and be in the next try's way
        for path in out.iterdir():
            with suppress(OSError):
                remove_tree(path)
        raise


def _fill(out: Path, findings: Findings) -> None:
    placed = [
        ((file.standing.encode(), *path), file)
        for file in findings.files
        for path in file.paths or [(b"inode-%d" % file.inode,)]
    ]
    for path, file in placed:  # first, so that no file takes a folder's name
        os.close(_enter(out, path if S_ISDIR(file.mode) else path[:-1]))
    for path, file in placed:
        if not S_ISDIR(file.mode):
            folder = _enter(out, path[:-1])
            try:
                _write(folder, _harmless(path[-1]), file)
            finally:
                os.close(folder)


def _enter(out: Path, path: tuple[bytes, ...]) -> int:
    """One name at a time, since a path may be longer than the host allows."""
    folder = os.open(out, os.O_RDONLY | os.O_DIRECTORY)
    for name in map(_harmless, path):
        try:
            with suppress(FileExistsError):
                os.mkdir(name, 0o700, dir_fd=folder)
            inner = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
        finally:
            os.close(folder)
        folder = inner
    return folder


def _write(folder: int, name: bytes, file: FoundFile) -> None:
    for choice in _choices(name[:_LONGEST_STEM] + b".symlink" if S_ISLNK(file.mode) else name):
        with (
            suppress(FileExistsError),
            open(os.open(choice, _NEW_FILE, 0o600, dir_fd=folder), "wb") as copy,
        ):
            for offset, piece in file.pieces:
                copy.seek(offset)
                copy.write(piece)
            copy.truncate(file.size)
            return


def _choices(name: bytes) -> Iterator[bytes]:
    yield name
    yield from (b"%s~%d" % (name[:_LONGEST_STEM], number) for number in count(2))


def _harmless(name: bytes) -> bytes:
    if name in (b"", b".", b".."):
        return b"_" + name
    return name.replace(b"/", b"_").replace(b"\0", b"_")[:255]
