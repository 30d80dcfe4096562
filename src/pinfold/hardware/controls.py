"""The controls of a firmware's test build. firmware_shim/testing/control.c is the other side."""

import hashlib
from collections.abc import Callable, Sequence
from itertools import count, islice

from pinfold.common.randomness import Random
from pinfold.hardware.frames import Status
from pinfold.hardware.serial_link import NotSupported

Records = tuple[bytes, bytes]
"""All that a firmware stores. A record that was never written is empty."""

BLANK: Records = b"", b""
_SEED, _DUMP, _REBOOT, _CUT, _LOAD, _PRIMITIVE = range(1, 7)


def seeded_stream(seed: bytes) -> Random:
    """What a test build draws from this 32-byte seed, however the draws are divided."""
    stream = (byte for n in count() for byte in hashlib.sha256(seed + n.to_bytes(4)).digest())
    return lambda size: bytes(islice(stream, size))


class Controls:
    def __init__(self, exchange: Callable[[Status, bytes], bytes]) -> None:
        self._exchange = exchange

    def are_there(self) -> bool:
        try:
            self.dump()
        except NotSupported:
            return False
        return True

    def seed(self, seed: bytes) -> None:
        self._control(_SEED, seed)

    def dump(self) -> Records:
        return self._control(_DUMP, b"\0"), self._control(_DUMP, b"\1")

    def load(self, records: Sequence[bytes]) -> None:
        """Replaces what is stored, and reboots."""
        for number, record in enumerate(records):
            self._control(_LOAD, bytes([number]) + record)
        self.reboot()

    def reboot(self) -> None:
        """The seeded stream goes on from where it was."""
        self._control(_REBOOT, b"")

    def cut_power_at(self, write: int) -> None:
        """The firmware dies halfway through this flash write or erasure: 1 is next, and 0 never."""
        self._control(_CUT, write.to_bytes(4))

    def primitive(self, call: bytes) -> bytes:
        """The packed result. It is empty if the build does not expose that primitive."""
        return self._control(_PRIMITIVE, call)

    def _control(self, command: int, argument: bytes) -> bytes:
        return self._exchange(Status.CONTROL, bytes([command]) + argument)
