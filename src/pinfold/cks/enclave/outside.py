"""What the enclave asks of its host. It believes none of the answers unchecked."""

from typing import Protocol

from pinfold.hardware.enclave.sealing import STORAGE_CALLS, Storage

OCALLS = *STORAGE_CALLS, "send", "ask_time", "wall_clock"


class Host(Storage, Protocol):
    def send(self, instance: bytes, message: bytes) -> bytes | None:
        """To the instance with this key."""

    def ask_time(self, nonce: bytes) -> bytes | None: ...

    def wall_clock(self) -> int:
        """In Unix milliseconds."""
