"""The controls of a test build. firmware_shim/testing/control.c is the other side."""

import hashlib
from collections.abc import Mapping
from itertools import count, islice

from pinfold.common.randomness import Random
from pinfold.hardware.frames import Status
from pinfold_backends.firmware.instance import Instance

RECORDS = ("safetypin", "safetypin-keygen")  # as the Python HSM names them in its anchor
_SEED, _DUMP, _REBOOT, _CUT, _LOAD = range(1, 6)


def seeded_stream(seed: bytes) -> Random:
    """What a test build draws from this 32-byte seed, however the draws are divided."""
    stream = (byte for n in count() for byte in hashlib.sha256(seed + n.to_bytes(4)).digest())
    return lambda size: bytes(islice(stream, size))


class Controlled(Instance):
    def seed(self, seed: bytes) -> None:
        self._control(_SEED, seed)

    def dump(self) -> dict[str, bytes]:
        found = {name: self._control(_DUMP, bytes([at])) for at, name in enumerate(RECORDS)}
        return {name: value for name, value in found.items() if value}

    def load(self, records: Mapping[str, bytes]) -> None:
        """Replaces what is stored, and reboots."""
        for at, name in enumerate(RECORDS):
            self._control(_LOAD, bytes([at]) + records.get(name, b""))
        self.reboot()

    def reboot(self) -> None:
        """The seeded stream goes on from where it was."""
        self._control(_REBOOT, b"")

    def cut_power_at(self, write: int) -> None:
        """The firmware dies halfway through this flash write or erasure, counted from 1."""
        self._control(_CUT, write.to_bytes(4))

    def _control(self, command: int, argument: bytes) -> bytes:
        return self.exchange(Status.CONTROL, bytes([command]) + argument)
