"""How a tenant reaches a service's host."""

from typing import Protocol

from pinfold.hardware.enclave import evidence
from pinfold.scaletrust import limits
from pinfold.service import require_extra

ATTEST, CALL = "/scaletrust/v1/attest", "/scaletrust/v1/call"
_SECONDS = 120


class Link(Protocol):
    def attest(self) -> bytes: ...

    def call(self, arrival: bytes) -> bytes:
        """A connection's id and its TLS records, for the enclave's. Empty if it has ended."""


class Http:
    def __init__(self, url: str, authority: str) -> None:
        require_extra()
        from pinfold.service.caller import Caller

        self._caller = Caller(url, authority, [], _SECONDS)

    def attest(self) -> bytes:
        return self._caller.post(ATTEST, b"", None, evidence.MAX_SIZE)

    def call(self, arrival: bytes) -> bytes:
        return self._caller.post(CALL, arrival, None, 2 * limits.MAX_REPLY)

    def close(self) -> None:
        self._caller.close()
