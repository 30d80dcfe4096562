"""How a client, or another instance, reaches an instance of a store."""

from typing import Protocol

from pinfold.cks import limits, timestamps
from pinfold.cks.errors import StaleQuote
from pinfold.hardware.enclave import evidence
from pinfold.service import require_extra

ATTEST, CALL, CARD, PEER, TIME = (
    f"/cks/v1/{name}" for name in ("attest", "call", "card", "peer", "time")
)


class Link(Protocol):
    """For a client."""

    def attest(self) -> bytes:
        """Evidence of a report, with a key for the channel."""

    def call(self, request: bytes) -> bytes: ...


class Peer(Protocol):
    """For another instance."""

    def card(self) -> bytes:
        """The evidence that the instance gave when it was made, by which its peers know it."""

    def peer(self, message: bytes) -> bytes:
        """Empty if the enclave does not answer it."""


class Http:
    def __init__(self, url: str, authority: str, seconds: float) -> None:
        require_extra()
        from pinfold.service.caller import Caller

        self._caller = Caller(url, authority, [StaleQuote], seconds)

    def attest(self) -> bytes:
        return self._caller.post(ATTEST, b"", None, evidence.MAX_SIZE)

    def call(self, request: bytes) -> bytes:
        return self._caller.post(CALL, request, None, limits.MAX_REPLY)

    def card(self) -> bytes:
        return self._caller.post(CARD, b"", None, evidence.MAX_SIZE)

    def peer(self, message: bytes) -> bytes:
        return self._caller.post(PEER, message, None, limits.MAX_PEER_MESSAGE)

    def time(self, nonce: bytes) -> bytes:
        """Of a time server."""
        return self._caller.post(TIME, nonce, None, timestamps.MAX_SIZE)

    def close(self) -> None:
        self._caller.close()
