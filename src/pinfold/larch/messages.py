"""Everything that passes between a client and a log. Each request is followed by its reply."""

from typing import Annotated, get_args

import msgspec
from msgspec import Meta

from pinfold.common.encoding import Bytes4, Bytes16, Bytes32, Bytes33, Format, Record, Uint
from pinfold.larch import limits
from pinfold.larch.policy import Policy
from pinfold.larch.quorums import Committee, Quorum
from pinfold.larch.records import Signed, Stored
from pinfold.larch.refresh import Refresh
from pinfold.larch.statements import SECRET_SIZE
from pinfold.primitives import equal_logs, one_of_many, zkboo

BatchId = Annotated[bytes, Meta(min_length=6, max_length=6)]  # its offer's id, then a number
Seconds = Annotated[int, Meta(ge=0, lt=2**37)]
Share = Annotated[bytes, Meta(min_length=SECRET_SIZE, max_length=SECRET_SIZE)]
BatchIds = Annotated[list[BatchId], Meta(max_length=limits.MAX_BATCHES)]
AccountIds = Annotated[list[Bytes16], Meta(max_length=limits.MAX_PASSWORDS)]
Letter = Annotated[bytes, Meta(max_length=256)]
Entries = Annotated[
    list[Annotated[bytes, Meta(max_length=limits.MAX_ENTRY)]], Meta(max_length=limits.JOURNAL_PAGE)
]


class Done(Record, tag=0):
    pass


# Enrolment


class Identify(Record, tag=1):
    """The one request that needs no token."""


class Identity(Record, tag=1):
    log: Bytes16


class Batch(Record):
    """A log's shares of some presignatures."""

    id: BatchId
    quorum: Quorum
    seed: Bytes16
    stored: bytes


class Enroll(Record, tag=2):
    """Its token becomes that of the first device."""

    signed: Signed
    committee: Committee
    place: Uint  # of this log
    verifying_key: Bytes33
    commitment: Bytes32  # to FIDO2's archive key
    archive_key: Bytes33  # ElGamal's, for passwords
    signing_share: Bytes32 | None  # dealt if there are several logs; a sole log picks its own
    policy: Policy
    batches: Annotated[list[Batch], Meta(max_length=limits.MAX_BATCHES)]


class Enrolled(Record, tag=2):
    signing_key: Bytes33
    password_key: Bytes33


# The start of every operation


class Hello(Record, tag=3):
    seen: Uint  # entries of this log's journal
    entries: Entries  # to add to it


class Stock(Record):
    batch: BatchId
    next: Uint  # the presignature that the log offers
    ready_at: Seconds  # 0 once the objection period is over


class Proposal(Record):
    """New presignatures or a new policy, to which any device may still object."""

    id: Bytes4
    device: Bytes4
    ready_at: Seconds
    policy: Policy | None


class Greeting(Record, tag=3):
    chain: bytes  # a hash of the entries that were seen
    entries: Entries  # those that follow
    generation: bytes
    devices: Annotated[list[Bytes4], Meta(max_length=limits.MAX_DEVICES)]
    stock: Annotated[list[Stock], Meta(max_length=limits.MAX_BATCHES)]  # this device's
    proposals: Annotated[list[Proposal], Meta(max_length=limits.MAX_BATCHES + 1)]
    passwords: bytes  # a hash of their ids
    forgotten: Uint  # accounts
    prepared: bytes  # the id of this device's garbled circuit, if it has one
    is_full: bool  # its journal


class Forget(Record, tag=4):
    accounts: Annotated[list[Bytes16], Meta(max_length=limits.MAX_JOURNAL)]


# FIDO2


class Sign(Record, tag=5):
    signed: Signed
    digest: Bytes32
    proof: zkboo.Proof
    batch: BatchId
    index: Uint


class Masked(Record, tag=5):
    d: Bytes32
    e: Bytes32


class Open(Record, tag=6):
    """Only where several logs sign."""

    d: Bytes32
    e: Bytes32


class Checks(Record, tag=6):
    shares: Annotated[list[Bytes32], Meta(max_length=limits.MAX_THRESHOLD)]  # for each other log
    nonce: Bytes32  # this log's share


class Finish(Record, tag=7):
    d: Bytes32
    e: Bytes32
    check: Bytes32  # the sum of the other parties' shares
    nonce: Bytes32 | None  # after `Open`


class SignatureShare(Record, tag=7):
    nonce: Bytes32
    s: Bytes32
    mac: Bytes32
    alpha: Bytes32


class Offer(Record, tag=8):
    signed: Signed
    batches: Annotated[list[Batch], Meta(max_length=limits.MAX_BATCHES)]


class Scheduled(Record, tag=8):
    ready_at: Seconds


class Discard(Record, tag=9):
    batches: BatchIds


# Passwords


class AddPassword(Record, tag=10):
    id: Bytes16


class GetPassword(Record, tag=11):
    signed: Signed
    ids: AccountIds | None  # that the proof is over, unless they are all that the log has
    proof: one_of_many.Proof


class Multiplied(Record, tag=11):
    product: equal_logs.Product


# TOTP


class AddTotp(Record, tag=12):
    id: Bytes16
    shares: Annotated[list[Share], Meta(max_length=2**limits.MAX_LOGS)]  # for each of its quorums


class Prepare(Record, tag=13):
    id: Bytes16
    quorum: Quorum
    accounts: AccountIds


class Round(Record, tag=14):
    """By party: as a request, what each has sent the log; as a reply, what the log sends each."""

    messages: Annotated[list[bytes], Meta(max_length=1 + limits.MAX_THRESHOLD)]


class GetCode(Record, tag=15):
    signed: Signed
    prepared: Bytes16
    masked: bytes


class Labels(Record, tag=15):
    answer: bytes


# Audits


class GetRecords(Record, tag=16):
    after: str


class Records(Record, tag=16):
    records: Annotated[list[Stored], Meta(max_length=limits.RECORDS_PAGE)]
    last: str  # where to go on from; empty at the end


# Devices and policy


class AddDevice(Record, tag=17):
    signed: Signed
    token: str
    batches: BatchIds  # that it takes over


class Reshare(Record, tag=18):
    """The record names the devices that are revoked. Each other gets the refresh in a letter."""

    signed: Signed
    refresh: Refresh
    letters: Annotated[list[tuple[Bytes4, Letter]], Meta(max_length=limits.MAX_DEVICES)]


class GetLetters(Record, tag=19):
    pass


class Letters(Record, tag=19):
    letters: Annotated[list[Letter], Meta(max_length=limits.MAX_REFRESHES)]


class SetPolicy(Record, tag=20):
    signed: Signed
    policy: Policy


class GetPolicy(Record, tag=21):
    pass


class InForce(Record, tag=21):
    policy: Policy


class Object(Record, tag=22):
    """The record names the proposal."""

    signed: Signed


Request = (
    Identify | Enroll | Hello | Forget
    | Sign | Open | Finish | Offer | Discard
    | AddPassword | GetPassword
    | AddTotp | Prepare | Round | GetCode
    | GetRecords
    | AddDevice | Reshare | GetLetters | SetPolicy | GetPolicy | Object
)  # fmt: skip
Reply = (
    Done | Identity | Enrolled | Greeting
    | Masked | Checks | SignatureShare | Scheduled
    | Multiplied | Round | Labels | Records | Letters | InForce
)  # fmt: skip


class Call(Record):
    generation: bytes  # of the shares that the client takes the log to have
    request: Request


CALL = Format[Call]("request", Call, limit=limits.MAX_MESSAGE)
REPLY = Format[Reply]("reply", Reply, limit=limits.MAX_MESSAGE)


class _Tagged(msgspec.Struct, array_like=True):
    tag: int


_HEAD = msgspec.msgpack.Decoder(tuple[bytes, _Tagged])
_KINDS = {kind.__struct_config__.tag: kind for kind in get_args(Request)}


def kind_of(call: bytes) -> type[Request]:
    """Of a request that is known to be well formed. The rest of it is not read."""
    kind: type[Request] = _KINDS[_HEAD.decode(memoryview(call)[1:])[1].tag]
    return kind
