"""What a key says of itself, in answer to requests that change nothing on it.

The firmware has no request for its name. But it signs its newest key's root whenever it is asked,
and an ECDSA signature gives away its signer. These are the only messages that the backend reads.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import serial

from pinfold.common.encoding import Bytes32, Bytes33, Bytes64, Format, Malformed, Record, Uint
from pinfold.engines import new_engine
from pinfold.engines.p256 import ORDER
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.serial_link import SerialLink

_NOT_ENROLLED, _RETIRED = 2, 16  # reasons for a refusal
_PUBLISHED_RESET = b"\0\0\x7d".ljust(64, b"\0")  # which the published firmware sends back


class _Refusal(Record, tag=64):
    reason: int


class _Introduction(Record, tag=66):
    member: tuple[Bytes33, Bytes33, bytes, bytes]  # the second is its signing key


class _SignedRoot(Record, tag=68):
    generation: Uint
    root: Bytes32
    signature: Bytes64


class _Report(Record, tag=71):
    head: Any
    next_generation: Uint


_REQUEST = Format[tuple[int, ...]]("request to a key", tuple[int, ...])
_REPLY = Format[Record]("reply from a key", _Refusal | _Introduction | _SignedRoot | _Report)
_INTRODUCE, _ACTIVATE, _GET_REPORT = 2, 6, 9


@dataclass(frozen=True)
class Identity:
    blank: bool = False
    signing_keys: tuple[bytes, ...] = ()  # a signature fits two public keys; one is the signer's


def identify(link: SerialLink) -> Identity:
    """Raises DeviceUnavailable, with the reason, for a key that can be of no use to any fleet."""
    try:
        match _ask(link, _GET_REPORT):
            case _Refusal(reason) if reason == _NOT_ENROLLED:
                return Identity(blank=True)
            case _Refusal(reason) if reason == _RETIRED:
                raise DeviceUnavailable(f"{link.name} has left its fleet, and must be reflashed")
            case _Report(next_generation=0):
                raise DeviceUnavailable(f"{link.name} was never fully set up; reflash it")
            case _Report(next_generation=upcoming):
                # Activating the key that is already in service only repeats its signature.
                if isinstance(signed := _ask(link, _ACTIVATE, upcoming - 1), _SignedRoot):
                    return Identity(signing_keys=_signers(signed))
    except Malformed:
        pass
    raise DeviceUnavailable(f"{link.name} does not answer as Pinfold's firmware does")


def introduced_key(request: bytes, reply: bytes) -> bytes | None:
    """The signing key, if this is the exchange at setup in which a key names it."""
    if request == _REQUEST.encode((_INTRODUCE,)):
        with suppress(Malformed):
            if isinstance(introduction := _REPLY.decode(reply), _Introduction):
                return introduction.member[1]
    return None


def runs_published_firmware(port: str, timeout: float) -> bool:
    try:
        with serial.Serial(port, timeout=timeout, write_timeout=timeout, exclusive=True) as opened:
            opened.write(_PUBLISHED_RESET)
            return _PUBLISHED_RESET in opened.read_until(_PUBLISHED_RESET)
    except OSError:
        return False


def _ask(link: SerialLink, *request: int) -> Record:
    return _REPLY.decode(link(_REQUEST.encode(request)))


def _signers(signed: _SignedRoot) -> tuple[bytes, ...]:
    """Public key recovery, as in SEC 1, section 4.1.6."""
    engine = new_engine()
    statement = engine.hash("slots/root", signed.generation.to_bytes(4), signed.root)
    e, s = int.from_bytes(engine.sha256(statement)), int.from_bytes(signed.signature[32:])
    r = signed.signature[:32]
    try:
        inverse = pow(int.from_bytes(r), -1, ORDER)
        return tuple(
            engine.linear_combination(-e * inverse, s * inverse, parity + r).encode()
            for parity in (b"\2", b"\3")
        )
    except ValueError:
        raise Malformed("the key's signature is not one") from None
