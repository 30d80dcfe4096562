"""What passes between a tenant and the commander, inside TLS. Each key in it is wrapped."""

from typing import Annotated, Literal

from msgspec import Meta

from pinfold.common.encoding import Bytes16, Bytes32, Format, Record
from pinfold.scaletrust import limits

KeyType = Literal["aes", "p256", "rsa2048"]
Id = Annotated[bytes, Meta(min_length=8, max_length=8)]
Wrapped = Annotated[bytes, Meta(max_length=2048)]
Small = Annotated[int, Meta(ge=0, lt=2**16)]


class KeyInfo(Record):
    id: Id
    lineage: Id  # the same for a key and each copy that is unwrapped
    type: KeyType
    public: Wrapped  # a modulus, a point, or nothing


class Open(Record, tag="open"):
    tenant: Id
    token: Bytes32
    secret: Wrapped  # under the vHSM key
    create: bool


class Close(Record, tag="close"):
    pass


class Describe(Record, tag="describe"):
    pass


class Generate(Record, tag="generate"):
    kind: KeyType


class Keep(Record, tag="keep"):
    """Stores the key that was just made, now that the tenant has saved its KEK."""


class Destroy(Record, tag="destroy"):
    key: Id


class Pad(Record, tag="pad"):
    """For the KEKs of these keys, and any data, in the next request."""

    keys: Annotated[list[Id], Meta(min_length=1, max_length=2)]
    even_if_revoked: bool = False


class Encrypt(Record, tag="encrypt"):
    kek: Wrapped
    frame: Wrapped | None  # None has the HSM make a data key


class Decrypt(Record, tag="decrypt"):
    kek: Wrapped
    blob: Wrapped
    tag: Bytes16


class Sign(Record, tag="sign"):
    key: Id
    kek: Wrapped | None  # None in an open batch
    inputs: Annotated[list[Wrapped], Meta(min_length=1, max_length=limits.MAX_SIGNATURES)]
    pss: tuple[Small, Small, Small] | None
    batch: Annotated[int, Meta(ge=1, le=limits.MAX_BATCH)]


class Wrap(Record, tag="wrap"):
    """The pad's first key wraps its second."""

    keks: tuple[Wrapped, Wrapped]


class Unwrap(Record, tag="unwrap"):
    kek: Wrapped
    key: KeyInfo
    blob: Wrapped
    tag: Bytes16


Request = (
    Open | Close | Describe | Generate | Keep | Destroy
    | Pad | Encrypt | Decrypt | Sign | Wrap | Unwrap
)  # fmt: skip


class Call(Record):
    nonce: Bytes16  # which goes into the HSM's log, before the call's commands and after them
    request: Request


class Done(Record, tag="done"):
    pass


class Refusal(Record, tag="refusal"):
    error: str
    message: str


class Alarm(Record):
    entry: int  # of the HSM's log
    what: str
    lineages: tuple[bytes, ...]  # that it revoked


class Overview(Record, tag="overview"):
    keys: list[KeyInfo]
    revoked: dict[bytes, str]  # why, by lineage
    alarms: list[Alarm]


class Made(Record, tag="made"):
    key: KeyInfo
    kek: bytes  # under the shared secret


class Shared(Record, tag="shared"):
    """A pad or a plaintext, under the shared secret."""

    data: bytes


class Sealed(Record, tag="sealed"):
    blob: bytes  # under a master key
    tag: bytes  # the commander's, which keeps a wrapped key from being decrypted as data
    data: bytes = b""  # a new data key, under the shared secret


class Signatures(Record, tag="signatures"):
    signatures: list[bytes]
    left: int  # in the batch


Reply = Done | Refusal | Overview | Made | Shared | Sealed | Signatures

CALL = Format[Call]("request", Call, limit=limits.MAX_REQUEST)
REPLY = Format[Reply]("reply", Reply, limit=limits.MAX_REPLY)
