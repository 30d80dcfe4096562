"""What the adversary comes away with."""

from dataclasses import dataclass, field
from typing import Literal, get_args

Standing = Literal["live", "in-grace", "unlinked", "overwritten", "deleted"]
"""`unlinked` was still open, and `overwritten` is an earlier version of a file that exists."""

STANDINGS: tuple[Standing, ...] = get_args(Standing)  # from the most alive

Path = tuple[bytes, ...]


@dataclass(frozen=True)
class FoundName:
    path: Path
    standing: Standing


@dataclass(frozen=True)
class FoundFile:
    """One version of a file of any kind. A symbolic link's contents are its target."""

    standing: Standing
    inode: int
    paths: tuple[Path, ...]  # none, if its names are gone
    mode: int
    uid: int
    gid: int
    mtime: int  # in nanoseconds
    size: int
    pieces: tuple[tuple[int, bytes], ...] = field(repr=False)  # each with its offset
    is_whole: bool  # false if a key was found, and not all the blocks that it opens

    @property
    def contents(self) -> bytes:
        data = bytearray(self.size)
        for offset, piece in self.pieces:
            data[offset : offset + len(piece)] = piece
        return bytes(data)


@dataclass(frozen=True)
class Findings:
    scheme: str
    history: Literal["complete", "incomplete", "none"]
    writes: int  # in the history
    journal_records: int  # that could be read, whole or in part
    files: list[FoundFile]
    names: list[FoundName]

    def files_that_are(self, standing: Standing) -> list[FoundFile]:
        return [file for file in self.files if file.standing == standing]

    def names_that_are(self, standing: Standing) -> list[Path]:
        return [name.path for name in self.names if name.standing == standing]
