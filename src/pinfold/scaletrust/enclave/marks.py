"""The commander's entries in the HSM's log (Figure 4).

The one before a script has the tenant's nonce and says what is to follow. So the log alone tells
the commander's commands from anyone else's, even to an enclave that has restarted.
"""

import base64
import hmac
from enum import StrEnum

import msgspec

from pinfold.common.encoding import Record, pack
from pinfold.scaletrust.hsm.commands import Function

_TAG = 16  # bytes


class Role(StrEnum):
    SECRET = "shared secret"
    PAD = "one-time pad"
    KEK = "key encryption key"
    MASTER = "master key"
    DATA = "plaintext"
    PUBLIC = "public key"


class Holding(Record):
    """What an object in the HSM is."""

    role: Role
    lineages: tuple[bytes, ...] = ()  # of the keys that are lost with it


class Planned(Record):
    function: Function
    uses: tuple[int, ...]
    asked: bytes  # the digest of its arguments
    holds: tuple[Holding, ...]  # for each handle that it makes, if that is to be watched


class Opening(Record, tag=0):
    number: int
    nonce: bytes
    tenant: bytes
    plan: list[Planned]


class Closing(Record, tag=1):
    """No script with a lower number may follow it."""

    number: int
    nonces: list[bytes]


_MARK = msgspec.msgpack.Decoder(Opening | Closing)


def written(key: bytes, mark: Opening | Closing) -> bytes:
    packed = pack(mark)
    return base64.b64encode(_tag(key, packed) + packed)


def read(key: bytes, message: str) -> Opening | Closing | None:
    """None if it is not the commander's."""
    try:
        data = base64.b64decode(message)
    except ValueError:
        return None
    if not hmac.compare_digest(data[:_TAG], _tag(key, data[_TAG:])):
        return None
    mark: Opening | Closing = _MARK.decode(data[_TAG:])
    return mark


def _tag(key: bytes, packed: bytes) -> bytes:
    return hmac.digest(key, b"mark" + packed, "sha256")[:_TAG]
