"""A disk that never erases: it keeps every write, and so every version of every block."""

from dataclasses import dataclass

from pinfold.hardware.disk import BLOCK, Disk


@dataclass(frozen=True, slots=True, repr=False)
class Write:
    region: str
    first: int
    data: bytes

    @property
    def count(self) -> int:
        return len(self.data) // BLOCK

    def blocks(self) -> list["Write"]:
        return [
            Write(self.region, self.first + at, self.data[at * BLOCK : (at + 1) * BLOCK])
            for at in range(self.count)
        ]

    def __repr__(self) -> str:
        last = f"-{self.first + self.count - 1}" if self.count > 1 else ""
        return f"write {self.region} {self.first}{last}"


@dataclass(frozen=True, slots=True, repr=False)
class Resize:
    region: str
    size: int

    def __repr__(self) -> str:
        return f"resize {self.region} to {self.size}"


@dataclass(frozen=True, slots=True, repr=False)
class Sync:
    def __repr__(self) -> str:
        return "sync"


Event = Write | Resize | Sync


class WrappedDisk:
    """Passes everything on to another disk."""

    def __init__(self, disk: Disk) -> None:
        self.disk = disk

    def read(self, region: str, first: int, count: int = 1) -> bytes:
        return self.disk.read(region, first, count)

    def write(self, region: str, first: int, data: bytes | memoryview) -> None:
        self.disk.write(region, first, data)

    def sync(self) -> None:
        self.disk.sync()

    def size(self, region: str) -> int:
        return self.disk.size(region)

    def reserve(self, region: str, first: int, count: int) -> bool:
        return self.disk.reserve(region, first, count)

    def shrink(self, region: str, count: int) -> None:
        self.disk.shrink(region, count)

    def room(self) -> int:
        return self.disk.room()


class RecordingDisk(WrappedDisk):
    """In memory. `pinfold.hardware.history` keeps the writes in a file."""

    def __init__(self, disk: Disk) -> None:
        super().__init__(disk)
        self.events: list[Event] = []
        self.blocks_read = 0

    @property
    def writes(self) -> list[Write]:
        return [event for event in self.events if isinstance(event, Write)]

    def read(self, region: str, first: int, count: int = 1) -> bytes:
        self.blocks_read += count
        return super().read(region, first, count)

    def write(self, region: str, first: int, data: bytes | memoryview) -> None:
        super().write(region, first, data)
        self.events.append(Write(region, first, bytes(data)))

    def sync(self) -> None:
        super().sync()
        self.events.append(Sync())

    def reserve(self, region: str, first: int, count: int) -> bool:
        before, fits = self.size(region), super().reserve(region, first, count)
        self._note_size(region, before)
        return fits

    def shrink(self, region: str, count: int) -> None:
        before = self.size(region)
        super().shrink(region, count)
        self._note_size(region, before)

    def _note_size(self, region: str, before: int) -> None:
        if (size := self.size(region)) != before:
            self.events.append(Resize(region, size))
