"""Untrusted storage in blocks of 4 KiB, with no promise about a write until the next sync.

A disk has named regions, each of which grows by itself. Until `sync` returns, a power cut may drop,
reorder or tear any write.
"""

import errno
import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Protocol

from pinfold.common.files import NO_ROOM
from pinfold.errors import DeviceUnavailable, StoreDamaged

BLOCK = 4096
EMPTY_BLOCK = bytes(BLOCK)
_READS = 3
_UNKNOWN_ROOM = 2**32  # on a host file system that gives no size
_SPARE = 64  # blocks that are left to the host, where an emulated anchor must rewrite its file


class Unreadable(DeviceUnavailable):
    """Unlike damage, this may pass, so nothing may be given up because of it."""


class Disk(Protocol):
    """A write or a sync that fails raises DeviceUnavailable."""

    def read(self, region: str, first: int, count: int = 1) -> bytes:
        """What was never written reads as zeros. Raises Unreadable."""

    def write(self, region: str, first: int, data: bytes | memoryview) -> None:
        """Whole blocks, which have been reserved."""

    def sync(self) -> None: ...

    def size(self, region: str) -> int:
        """In blocks."""

    def reserve(self, region: str, first: int, count: int) -> bool:
        """Sets room aside, so that no write to these blocks can lack it. False if there is none."""

    def shrink(self, region: str, count: int) -> None:
        """Gives back all but the first blocks."""

    def room(self) -> int:
        """About how many more blocks could be reserved."""


def blocks_in(size: int) -> int:
    return -(-size // BLOCK)


def padded(data: bytes) -> bytes:
    return data.ljust(blocks_in(len(data)) * BLOCK, b"\0")


class MemoryDisk:
    def __init__(self, capacity: int = 2**32) -> None:
        """`capacity` is in blocks, over all the regions."""
        self.capacity = capacity
        self.blocks: dict[tuple[str, int], bytes] = {}
        self.sizes: dict[str, int] = {}

    def copy(self) -> "MemoryDisk":
        twin = MemoryDisk(self.capacity)
        twin.blocks, twin.sizes = dict(self.blocks), dict(self.sizes)
        return twin

    def read(self, region: str, first: int, count: int = 1) -> bytes:
        numbers = range(first, first + count)
        return b"".join(self.blocks.get((region, number), EMPTY_BLOCK) for number in numbers)

    def write(self, region: str, first: int, data: bytes | memoryview) -> None:
        count, rest = divmod(len(data), BLOCK)
        if rest or first + count > self.size(region):
            raise ValueError(f"a write to {region} is not of whole, reserved blocks")
        for at in range(count):
            self.blocks[region, first + at] = bytes(data[at * BLOCK : (at + 1) * BLOCK])

    def sync(self) -> None:
        pass

    def size(self, region: str) -> int:
        return self.sizes.get(region, 0)

    def reserve(self, region: str, first: int, count: int) -> bool:
        more = max(0, first + count - self.size(region))
        if fits := more <= self.room():
            self.sizes[region] = self.size(region) + more
        return fits

    def shrink(self, region: str, count: int) -> None:
        for number in range(count, self.size(region)):
            self.blocks.pop((region, number), None)
        self.sizes[region] = min(count, self.size(region))

    def room(self) -> int:
        return max(0, self.capacity - sum(self.sizes.values()))


class FileDisk:
    """A file for each region, in one folder."""

    def __init__(self, folder: Path, regions: Iterable[str]) -> None:
        self._folder = folder
        self._files: dict[str, int] = {}
        try:
            for region in regions:
                self._files[region] = os.open(folder / region, os.O_RDWR | os.O_NOFOLLOW)
                if not stat.S_ISREG(os.fstat(self._files[region]).st_mode):
                    raise OSError(errno.ELOOP, "", folder / region)
        except OSError as error:
            self.close()
            if error.errno not in (errno.ENOENT, errno.ELOOP):
                raise
            fault = "is missing" if error.errno == errno.ENOENT else "is not a plain file"
            raise StoreDamaged(f"the store is damaged: {error.filename} {fault}") from None
        self._unsynced = set(self._files.values())  # by a process that was killed, perhaps

    def read(self, region: str, first: int, count: int = 1) -> bytes:
        size = count * BLOCK
        for _ in range(_READS):
            try:
                return os.pread(self._files[region], size, first * BLOCK).ljust(size, b"\0")
            except OSError:
                continue
        raise Unreadable(f"cannot read block {first} of {self._folder / region}")

    def write(self, region: str, first: int, data: bytes | memoryview) -> None:
        file, offset = self._files[region], first * BLOCK
        self._unsynced.add(file)
        try:
            while (written := os.pwrite(file, data, offset)) < len(data):
                data, offset = data[written:], offset + written
        except OSError as error:
            raise self._failure(error) from None

    def sync(self) -> None:
        try:
            while self._unsynced:
                getattr(os, "fdatasync", os.fsync)(self._unsynced.pop())
        except OSError as error:
            raise self._failure(error) from None

    def size(self, region: str) -> int:
        return os.fstat(self._files[region]).st_size // BLOCK

    def reserve(self, region: str, first: int, count: int) -> bool:
        file, before = self._files[region], self.size(region)
        if first + count > before and self.room() < min(count, first + count - before) + _SPARE:
            return False
        try:
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(file, first * BLOCK, count * BLOCK)
            else:  # macOS
                for number in range(max(first, before), first + count):
                    os.pwrite(file, EMPTY_BLOCK, number * BLOCK)
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise self._failure(error) from None
            self.shrink(region, before)
            return False
        self._unsynced.add(file)
        return True

    def shrink(self, region: str, count: int) -> None:
        self._unsynced.add(file := self._files[region])
        try:
            os.ftruncate(file, min(count, self.size(region)) * BLOCK)
        except OSError as error:
            raise self._failure(error) from None

    def room(self) -> int:
        usage = os.statvfs(self._folder)
        return usage.f_bavail * usage.f_frsize // BLOCK if usage.f_blocks else _UNKNOWN_ROOM

    def close(self) -> None:
        while self._files:
            os.close(self._files.popitem()[1])

    def _failure(self, error: OSError) -> DeviceUnavailable:
        return DeviceUnavailable(f"cannot write to {self._folder}: {error.strerror}")
