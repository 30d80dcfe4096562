"""A store in memory, with a record of all that it asks of its disk and its anchor."""

from collections.abc import Sequence
from dataclasses import dataclass

from pinfold.common.randomness import seeded
from pinfold.hardware.disk import MemoryDisk
from pinfold.hardware.recording import Event, RecordingDisk, Write
from pinfold.holepunch.filesystem import Medium
from pinfold.holepunch.settings import Settings

_STORE = bytes(16)


@dataclass(frozen=True, repr=False)
class AnchorUpdate:
    """It is atomic, and durable at once."""

    record: bytes

    def __repr__(self) -> str:
        return "update the anchor"


Step = Event | AnchorUpdate


class _Anchor:
    def __init__(self, record: bytes, steps: list[Step]) -> None:
        self.record, self._steps = record, steps

    def read(self, name: str) -> bytes | None:
        return self.record

    def write(self, name: str, value: bytes) -> None:
        self.record = value
        self._steps.append(AnchorUpdate(value))


class Rig:
    def __init__(
        self,
        settings: Settings,
        seed: int,
        name: str = "",
        *,
        disk: MemoryDisk | None = None,
        record: bytes = b"",
        past: Sequence[Write] = (),
    ) -> None:
        """`record` is the anchor's, and `past` is all that was written to the disk before."""
        self.memory, self.now, self._past = disk or MemoryDisk(), 0, past
        self.disk = RecordingDisk(self.memory)
        self.steps: list[Step] = self.disk.events  # type: ignore[assignment]
        self.anchor = _Anchor(record, self.steps)
        rng = seeded(seed, name)
        self.medium = Medium(self.disk, self.anchor, _STORE, settings, rng, lambda: self.now)

    @property
    def history(self) -> list[Write]:
        return [*self._past, *self.disk.writes]
