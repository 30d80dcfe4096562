"""What a caller asks of the HSM, and what it answers."""

import hashlib
from enum import StrEnum

import msgspec

from pinfold.common.encoding import Record, pack

Template = dict[int, bool | int | bytes | dict[int, bool]]


class Function(StrEnum):
    GENERATE_KEY = "GENERATE_KEY"
    GENERATE_KEY_PAIR = "GENERATE_KEY_PAIR"  # makes the private key, and then the public
    WRAP_KEY = "WRAP_KEY"  # uses the key, and then the one that wraps it
    UNWRAP_KEY = "UNWRAP_KEY"
    SIGN = "SIGN"
    ENCRYPT = "ENCRYPT"
    DECRYPT = "DECRYPT"
    CREATE_OBJECT = "CREATE_OBJECT"
    DESTROY_OBJECT = "DESTROY_OBJECT"
    FIND_OBJECTS = "FIND_OBJECTS"
    GET_ATTRIBUTE = "GET_ATTRIBUTE"
    SET_ATTRIBUTE = "SET_ATTRIBUTE"
    # The rest are not in PKCS#11.
    CERTIFY_KEY = "CERTIFY_KEY"
    EXTERNAL_LOG = "EXTERNAL_LOG"
    POWER_ON = "POWER_ON"  # only in the log. No earlier handle means anything after it


F = Function
HANDLES_USED = dict.fromkeys(Function, 1) | {
    F.WRAP_KEY: 2,
    **dict.fromkeys((F.GENERATE_KEY, F.GENERATE_KEY_PAIR, F.CREATE_OBJECT, F.FIND_OBJECTS), 0),
    **dict.fromkeys((F.EXTERNAL_LOG, F.POWER_ON), 0),
}


class Arguments(Record):
    data: bytes = b""
    mechanism: int = 0
    template: Template = msgspec.field(default_factory=dict)
    public_template: Template = msgspec.field(default_factory=dict)
    pss: tuple[int, int, int] | None = None  # the hash, the mask, and the salt's length
    attribute: int = 0


class Command(Record):
    function: Function
    handles: tuple[int, ...] = ()
    arguments: Arguments = msgspec.field(default_factory=Arguments)


class Result(Record):
    code: int
    handles: tuple[int, ...] = ()  # made, or found
    data: bytes = b""


def digest(value: Arguments | bytes) -> bytes:
    return hashlib.sha256(pack(value)).digest()[:16]
