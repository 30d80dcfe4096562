"""What the enclave asks of its host. It believes none of the answers unchecked."""

from typing import Protocol

from pinfold.hardware.enclave.sealing import STORAGE_CALLS, Storage

OCALLS = *STORAGE_CALLS, "run", "read_log", "verify"


class Host(Storage, Protocol):
    def run(self, scripts: bytes, closing: bytes) -> bytes:
        """Each list of steps in one HSM session, and when all have ended, any closing entry."""

    def read_log(self, offset: int) -> bytes: ...

    def verify(self, log_key: bytes, mac: bytes, page: bytes) -> bytes:
        """Has another HSM check a page of the log."""
