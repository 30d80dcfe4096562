"""Every version of every block that an adversary has: the disk as it is, and its history."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from pinfold.hardware.disk import BLOCK, EMPTY_BLOCK, Disk
from pinfold.hardware.recording import Write
from pinfold.holepunch.layout import DATA, JOURNAL, Blocks, Place


class Version(NamedTuple):
    time: int  # in writes; but all that one commit puts in place has the time of its record
    block: bytes


class Remains:
    def __init__(self, disk: Disk, history: Iterable[Write]) -> None:
        self._disk = disk
        self._past: dict[Place, list[Version]] = defaultdict(list)
        self.journals: list[tuple[int, bytes]] = []  # a record is written at once, from block 0
        self.replayed: Blocks = {}  # what recovery would put in place
        self.now = commit = 0
        for self.now, write in enumerate(history):
            if write.region == JOURNAL:
                commit = self.now
                self.journals.append((commit, write.data))
                continue
            for one in write.blocks():
                time = self.now if write.region == DATA else commit
                self.add((one.region, one.first), Version(time, one.data))
        self.now += 1
        self.journals.append((self.now, disk.read(JOURNAL, 0, max(1, disk.size(JOURNAL)))))

    def add(self, place: Place, version: Version) -> None:
        self._past[place].append(version)

    def present(self, place: Place) -> bytes:
        return self.replayed.get(place) or self._disk.read(*place)

    def versions(self, number: int, *regions: str) -> dict[bytes, int]:
        """Of one block and its copies, oldest first, each with the time when it first appeared."""
        found: dict[bytes, int] = {}
        past = [version for region in regions for version in self._past.get((region, number), ())]
        present = [Version(self.now, self._disk.read(region, number)) for region in regions]
        for time, block in sorted(past, key=attrgetter("time")) + present:
            found.setdefault(block, time)
        found.pop(EMPTY_BLOCK, None)
        return found

    def numbers(self, *regions: str) -> list[int]:
        """The blocks that these regions have, or ever had."""
        present = range(max(map(self._disk.size, regions)))
        return sorted({*present, *(number for region, number in self._past if region in regions)})

    def nodes_at(self, numbers: Sequence[int]) -> Iterator[bytes]:
        """All that these data blocks have held together. A node's blocks are written in order."""
        yield b"".join(self._disk.read(DATA, number) for number in numbers)
        pasts = [self._past.get((DATA, number), []) for number in numbers]
        for time, _ in reversed(pasts[0]):
            yield b"".join(_first_since(past, time) for past in pasts)


def _first_since(past: list[Version], time: int) -> bytes:
    at = bisect_left(past, time, key=attrgetter("time"))
    return past[at].block if at < len(past) else bytes(BLOCK)
