"""Which blocks of the data region are in use."""

from array import array
from collections.abc import Iterable

from pinfold.hardware.disk import Disk, blocks_in
from pinfold.holepunch.layout import DATA, MAPS

_STEPS = (8192, 1024, 64)  # blocks by which the region grows: the first that there is room for
_STRIDE = 64  # bytes of the map that are searched at once
_ALL_TAKEN = b"\xff" * 1024  # and that are passed over at once
_FREE_BITS = [[bit for bit in range(8) if not byte >> bit & 1] for byte in range(256)]


class Space:
    """A block that is released stays taken until the next commit, which may still need it."""

    def __init__(self, disk: Disk, limit: int, bits: bytes = b"") -> None:
        self._disk, self.limit = disk, limit // 8 * 8
        self.capacity = max(disk.size(DATA) // 8, len(bits.rstrip(b"\0"))) * 8
        self._bits = bytearray(bits[: self.capacity // 8].ljust(self.capacity // 8, b"\0"))
        self.free = self.capacity - int.from_bytes(self._bits).bit_count()
        self._next = 0  # the byte of the map before which all that is free is at hand
        self._at_hand: list[int] = []  # falling
        self._released = array("I")

    @property
    def released(self) -> int:
        return len(self._released)

    @property
    def bits(self) -> bytes:
        return bytes(self._bits)

    def take(self, count: int) -> list[int]:
        """The lowest that are free. The caller has seen that there are enough."""
        at_hand, bits = self._at_hand, self._bits
        while len(at_hand) < count:
            while bits.startswith(_ALL_TAKEN, self._next):
                self._next += len(_ALL_TAKEN)
            if self._next >= len(bits):
                raise AssertionError("more blocks were taken than were promised")
            stretch = range(self._next, min(self._next + _STRIDE, len(bits)))
            at_hand[:0] = [8 * at + bit for at in stretch for bit in _FREE_BITS[bits[at]]][::-1]
            self._next = stretch.stop
        blocks = at_hand[: -count - 1 : -1]
        del at_hand[-count:]
        self.mark(blocks)
        return blocks

    def mark(self, blocks: Iterable[int]) -> None:
        bits = self._bits
        for block in blocks:
            bits[block >> 3] |= 1 << (block & 7)
            self.free -= 1

    def release(self, blocks: Iterable[int]) -> None:
        self._released.extend(blocks)

    def settle(self) -> None:
        """After a commit."""
        bits = self._bits
        for block in self._released:
            if block < self.capacity:  # unless the region has been cut short
                bits[block >> 3] &= ~(1 << (block & 7))
                self.free += 1
        if self._released:
            lowest = min([min(self._released), *self._at_hand[-1:]])
            self._next, self._at_hand = min(self._next, lowest >> 3), []
            self._released = array("I")

    def grow(self) -> bool:
        for step in _STEPS:
            more = min(step, self.limit - self.capacity, max(256, self.capacity))
            room_for_map = self._disk.reserve(MAPS, 0, blocks_in((self.capacity + more) // 8) or 1)
            if more > 0 and room_for_map and self._disk.reserve(DATA, self.capacity, more):
                self._bits += bytes(more // 8)
                self.capacity, self.free = self.capacity + more, self.free + more
                return True
        return False

    def trim(self, spare: int) -> None:
        """Gives the free end of the region back to the host, but for some spare blocks."""
        keep = min(self.capacity, 8 * len(self._bits.rstrip(b"\0")) + spare)
        self._disk.shrink(DATA, keep)
        del self._bits[keep // 8 :]
        self.capacity, self.free = keep, self.free - (self.capacity - keep)
        self._next, self._at_hand = 0, []

    def available(self) -> int:
        """Blocks, with those that the region could still grow by."""
        return self.free + self.released + min(self.limit - self.capacity, self._disk.room())
