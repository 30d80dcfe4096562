"""Every write to a disk, in a file that only grows.

The history gives way to the disk that it records. A write for which it has no room is left out, a
warning is logged, and the file is marked for good as having gaps.
"""

import logging
import os
import zlib
from contextlib import suppress
from pathlib import Path
from struct import Struct
from typing import NamedTuple

from pinfold.common.encoding import check_version
from pinfold.common.files import write_durably
from pinfold.common.limited import read_limited
from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import BLOCK, Disk, blocks_in
from pinfold.hardware.recording import WrappedDisk, Write

VERSION = 1
MAX_SIZE = 2**33  # bytes, of one that is read, since it is then held in memory
SPARE_BLOCKS = 1024  # that it leaves free, since an anchor may share the host's disk

_MAGIC, _MARK = b"pinfold history\n", b"\x89written"
_HEADER = Struct(f">{len(_MAGIC)}sH?")  # the version, and whether there are gaps
_ENTRY = Struct(f">{len(_MARK)}sI")  # the CRC-32 of the place and the blocks, which follow
_PLACE = Struct(">16sQI")  # a region, the first block, and how many


class History(NamedTuple):
    writes: list[Write]
    has_gaps: bool


def start_history(path: Path) -> None:
    write_durably(path, [_HEADER.pack(_MAGIC, VERSION, False)])


def read_history(path: Path) -> History:
    """An entry that a crash cut short, or that is damaged, is a gap. Those after it are read."""
    data = read_limited(path, MAX_SIZE) if path.exists() else b""
    has_gaps, writes, at = _read_header(path, data), [], _HEADER.size
    while 0 <= at < len(data):
        if write := _read_entry(data, at):
            writes.append(write)
            at += _ENTRY.size + _PLACE.size + len(write.data)
        else:
            has_gaps, at = True, data.find(_MARK, at + 1)
    return History(writes, has_gaps)


class HistoryDisk(WrappedDisk):
    """If its file has been removed or emptied, it begins another, which has a gap."""

    def __init__(self, disk: Disk, path: Path) -> None:
        super().__init__(disk)
        self._path, self._has_warned = path, False
        self._file: int | None = None
        with suppress(FileNotFoundError), path.open("rb") as file:
            _read_header(path, file.read(_HEADER.size))

    def write(self, region: str, first: int, data: bytes | memoryview) -> None:
        body = _PLACE.pack(region.encode(), first, len(data) // BLOCK) + data
        try:
            self._append(_ENTRY.pack(_MARK, zlib.crc32(body)) + body)
        except OSError as error:
            self._note_gap(error.strerror)
        super().write(region, first, data)

    def sync(self) -> None:
        try:
            if self._file is not None:
                os.fsync(self._file)
        except OSError as error:
            self._note_gap(error.strerror)
        super().sync()

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)
            self._file = None

    def _append(self, entry: bytes) -> None:
        if self._file is None:
            self._file = os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        if not os.lseek(self._file, 0, os.SEEK_END):
            os.write(self._file, _HEADER.pack(_MAGIC, VERSION, True))
        fits = self.room() >= blocks_in(len(entry)) + SPARE_BLOCKS
        if not fits or os.write(self._file, entry) < len(entry):
            self._note_gap("the disk is nearly full")

    def _note_gap(self, cause: str | None) -> None:
        if self._has_warned:
            return
        self._has_warned = True
        logging.getLogger("pinfold").warning("%s is missing writes: %s", self._path, cause)
        if self._file is not None:
            with suppress(OSError):
                os.pwrite(self._file, _HEADER.pack(_MAGIC, VERSION, True), 0)


def _read_header(path: Path, data: bytes) -> bool:
    """Whether there are gaps."""
    if not data:
        return True
    if len(data) < _HEADER.size or not data.startswith(_MAGIC):
        raise StoreDamaged(f"{path} is not a history of writes; remove it to begin another")
    _, version, has_gaps = _HEADER.unpack_from(data)
    check_version(f"history {path}", found=version, known=VERSION)
    return bool(has_gaps)


def _read_entry(data: bytes, at: int) -> Write | None:
    place = at + _ENTRY.size
    if (start := place + _PLACE.size) > len(data):
        return None
    region, first, count = _PLACE.unpack_from(data, place)
    if (end := start + count * BLOCK) > len(data):
        return None
    if _ENTRY.unpack_from(data, at) != (_MARK, zlib.crc32(memoryview(data)[place:end])):
        return None
    return Write(region.rstrip(b"\0").decode(errors="replace"), first, data[start:end])
