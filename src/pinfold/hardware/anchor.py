"""The trust anchor: the little state that a trusted device keeps."""

import time
from collections.abc import Callable, Collection
from typing import Protocol

from pinfold.common import randomness
from pinfold.errors import InputError
from pinfold.hardware.features import Clock, Feature, Key
from pinfold.hardware.quote import Quote
from pinfold.hardware.simulated import Simulated

MAX_RECORD_SIZE = 1024
MAX_RECORDS = 3
MAX_NAME_SIZE = 32


class TrustAnchor(Protocol):
    """A few small, named secrets. Any call may raise DeviceUnavailable."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, value: bytes) -> None:
        """Replaces a record atomically and durably, and erases the old value."""


class FullAnchor(TrustAnchor, Protocol):
    """What a backend gives a program. A call for a feature in `lacks` raises Unsupported."""

    lacks: frozenset[Feature]

    def counter(self) -> int:
        """It may start anywhere, and never falls."""

    def increment(self) -> int:
        """Adds one to the counter, and returns the result."""

    def clock(self) -> Clock: ...

    def public_key(self, key: Key) -> bytes:
        """The compressed point."""

    def sign(self, message: bytes) -> bytes:
        """ECDSA with SHA-256 under the signing key: r, then s, in 32 bytes each."""

    def agree(self, point: bytes) -> bytes:
        """The x coordinate of the agreement key times a compressed point. Raises InvalidPoint."""

    def check_keys(self) -> None:
        """Raises DeviceUnavailable if the signing key or the agreement key is lost. It is cheap."""

    def erase_keys(self) -> None:
        """Ends the resident keys for good. Any later use fails, or is of new ones."""

    def quote(self, nonce: bytes) -> Quote: ...


def check_record(names: Collection[str], name: str, value: bytes) -> None:
    """Refuses a record that would not fit a small device, beside those that it has."""
    if not 0 < len(name.encode()) <= MAX_NAME_SIZE:
        raise InputError(f"a record's name has from 1 to {MAX_NAME_SIZE} bytes")
    if len(value) > MAX_RECORD_SIZE or len({*names, name}) > MAX_RECORDS:
        raise InputError(f"an anchor holds {MAX_RECORDS} records of {MAX_RECORD_SIZE} bytes")


class MemoryAnchor(Simulated):
    """A simulated anchor that lasts as long as the process."""

    def __init__(
        self, rng: randomness.Random = randomness.system, now: Callable[[], float] = time.time
    ) -> None:
        super().__init__(rng, now)
        self.records: dict[str, bytes] = {}
        self._resident_data: bytes | None = None

    def read(self, name: str) -> bytes | None:
        return self.records.get(name)

    def write(self, name: str, value: bytes) -> None:
        check_record(self.records, name, value)
        self.records = self.records | {name: value}

    def _load_resident(self) -> bytes | None:
        return self._resident_data

    def _save_resident(self, data: bytes) -> None:
        self._resident_data = data
