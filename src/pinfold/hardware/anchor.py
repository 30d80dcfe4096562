"""The trust anchor: the little state that a trusted device keeps."""

from typing import Protocol

from pinfold.errors import InputError

MAX_RECORD_SIZE = 1024
MAX_RECORDS = 3


class TrustAnchor(Protocol):
    """A few small, named secrets. Any call may raise DeviceUnavailable."""

    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, value: bytes) -> None:
        """Replaces a record atomically and durably, and erases the old value."""


def with_record(records: dict[str, bytes], name: str, value: bytes) -> dict[str, bytes]:
    """`records` with one replaced, provided that they still fit a small device."""
    updated = records | {name: value}
    if len(value) > MAX_RECORD_SIZE or len(updated) > MAX_RECORDS:
        raise InputError(f"an anchor holds {MAX_RECORDS} records of {MAX_RECORD_SIZE} bytes")
    return updated


class MemoryAnchor:
    """A simulated anchor that lasts as long as the process."""

    def __init__(self) -> None:
        self.records: dict[str, bytes] = {}

    def read(self, name: str) -> bytes | None:
        return self.records.get(name)

    def write(self, name: str, value: bytes) -> None:
        self.records = with_record(self.records, name, value)
