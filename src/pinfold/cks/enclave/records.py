"""A user or a group, as one row of the database. Rows stay packed, to keep memory small."""

import hashlib

import msgspec

from pinfold.cks.enclave.clock import Deadline
from pinfold.cks.messages import KeyType, Origin
from pinfold.common.encoding import Mutable

GROUP_MARK = "@"
_NO_USES = hashlib.sha256().digest()  # of the full size, since rows that grow leave holes in memory


class Rights(Mutable):
    """A policy in force."""

    operations: tuple[str, ...] | None
    expires: int | None  # as the user gave it
    deadline: Deadline | None
    uses: int | None


class HeldKey(Mutable):
    suffix: bytes  # of its id, which starts with its owner's row
    type: KeyType
    secret: bytes
    origin: Origin
    created: int
    label: str
    rights: Rights
    note: str = ""
    delegates: dict[str, Rights] = {}
    locked_until: int = 0  # as the user gave it
    opens_at: int = 0  # by `Time.waited`


class Guard(Mutable):
    failures: int = 0
    opens_at: int = 0


class Factor(Mutable):
    secret: bytes
    last_step: int
    sessions: dict[bytes, Deadline] = {}


class Account(Mutable):
    name: str
    passwords: dict[str, bytes] = {}  # their hashes, by name
    reset_password: bytes = b""
    backoff: int = 1
    guard: Guard = msgspec.field(default_factory=Guard)
    reset_guard: Guard = msgspec.field(default_factory=Guard)
    factor: Factor | None = None
    recent: bytes = _NO_USES  # the ids of its last uses of keys
    changes: dict[bytes, int] = {}  # those of its other calls, until they cannot come again
    keys: list[HeldKey] = []
    log: bytes = b""  # its latest block
    lenders: list[str] = []  # users and groups that have shared keys with it
    founded: int = 0  # groups
    members: dict[str, Rights] = {}
    admins: list[str] = []  # the founder first


unpack = msgspec.msgpack.Decoder(Account).decode


def row_of(name: str) -> int:
    """Negative rows are for names that nobody has."""
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8])
