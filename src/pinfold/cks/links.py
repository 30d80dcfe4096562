"""How a client, or another instance, reaches an instance of a store."""

from os import PathLike
from pathlib import Path
from typing import Protocol

from pinfold.cks import limits, timestamps
from pinfold.cks.errors import StaleQuote
from pinfold.errors import InputError
from pinfold.hardware.enclave import evidence
from pinfold.service import require_extra

ATTEST, CALL, CARD, PEER, TIME = (
    f"/cks/v1/{name}" for name in ("attest", "call", "card", "peer", "time")
)

Place = str | PathLike[str]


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


def is_url(place: Place) -> bool:
    return isinstance(place, str) and "://" in place


def address_of(place: Place) -> str:
    """One spelling for each folder or URL."""
    if not isinstance(place, str | PathLike) or not str(place).strip() or "\0" in str(place):
        raise InputError("a store is a folder or a URL")
    if not is_url(place):
        return str(Path(place).expanduser().resolve())
    require_extra()
    from pinfold.service.caller import canonical_url

    return canonical_url(str(place))


def folder_of(place: Place, what: str) -> Path:
    if is_url(place):
        raise InputError(f"{what} is a folder, not a URL")
    return Path(address_of(place))


def authority_in(ca_file: Place | None) -> str:
    if ca_file is None:
        return ""
    require_extra()
    from pinfold.service.caller import read_authority

    return read_authority(Path(ca_file))
