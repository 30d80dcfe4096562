"""What a log keeps of each login, and of each change to the user's account (section 7).

The client signs a record, so a log cannot make one up, and no circuit has to compute a tag.
"""

from enum import IntEnum
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Bytes4, Bytes64, Format, Record, pack
from pinfold.larch.quorums import Quorum

Milliseconds = Annotated[int, Meta(ge=0, lt=2**47)]


class Kind(IntEnum):
    FIDO2 = 0
    TOTP = 1
    PASSWORD = 2
    ENROLMENT = 3
    NEW_DEVICE = 4
    REFRESH = 5
    PRESIGNATURES = 6
    POLICY = 7
    OBJECTION = 8


LOGINS = Kind.FIDO2, Kind.TOTP, Kind.PASSWORD


class Statement(Record):
    kind: Kind
    time: Milliseconds
    device: Bytes4
    quorum: Quorum  # of a login; otherwise empty
    body: Annotated[bytes, Meta(max_length=256)]  # the encrypted site, or what was changed

    def message(self) -> bytes:
        return b"pinfold/larch/record\0" + pack(self)


class Signed(Record):
    statement: Statement
    signature: Bytes64


class Stored(Record):
    signed: Signed
    address: Annotated[str, Meta(max_length=64)]  # the client's, on the log's word


STORED = Format[Stored]("record of a login", Stored)
