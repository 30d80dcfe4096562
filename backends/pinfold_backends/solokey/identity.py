"""What a key says of itself, in answer to a request that changes nothing on it.

These are the only messages of SafetyPin's that the backend reads.
"""

from contextlib import suppress

from pinfold.common import randomness
from pinfold.common.encoding import Bytes16, Bytes33, Bytes64, Format, Malformed, Record, Uint
from pinfold.engines import new_engine
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.serial_link import SerialLink
from pinfold.hardware.targets import profile_of
from pinfold.primitives import ecdsa

_NOT_ENROLLED, _RETIRED = 2, 16  # reasons for a refusal


class _Refusal(Record, tag=64):
    reason: int


class _Introduction(Record, tag=66):
    member: tuple[Bytes33, Bytes33, bytes, bytes]  # the second is its signing key


class _Identity(Record, tag=76):
    deployment: Bytes16
    seat: Uint
    signing_key: Bytes33
    signature: Bytes64

    def answers(self, nonce: bytes) -> bool:
        engine = new_engine()
        statement = engine.hash("roster/identity", self.deployment, self.seat.to_bytes(4), nonce)
        return ecdsa.verify(engine, self.signing_key, statement, self.signature)


_REQUEST = Format[tuple[int | bytes, ...]]("request to a key", tuple[int | bytes, ...])
_REPLY = Format[Record]("reply from a key", _Refusal | _Introduction | _Identity)
_INTRODUCE, _IDENTIFY = 2, 18


def signing_key(link: SerialLink) -> bytes | None:
    """None if the key is blank. Raises DeviceUnavailable if it can be of no use to any fleet."""
    nonce = randomness.system(32)
    with suppress(Malformed):
        match _REPLY.decode(link(_REQUEST.encode((_IDENTIFY, nonce)))):
            case _Refusal(reason) if reason == _NOT_ENROLLED:
                return None
            case _Refusal(reason) if reason == _RETIRED:
                raise DeviceUnavailable(f"{link.name} has left its fleet, and must be reflashed")
            case _Identity() as identity:
                if not identity.answers(nonce):
                    raise DeviceUnavailable(f"{link.name} cannot prove that it holds its key")
                return identity.signing_key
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
        return profile_of(port, timeout) == "published"
    except DeviceUnavailable:
        return False
