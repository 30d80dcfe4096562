"""What a client says to the provider, and what comes back."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Annotated, Protocol

from msgspec import Meta

from pinfold.common.encoding import Bytes16, Bytes32, Bytes33, Bytes96, Format, Record, Uint
from pinfold.primitives import merkle_list
from pinfold.primitives.location_hiding import MAX_CLUSTER
from pinfold.primitives.merkle_dictionary import Lookup
from pinfold.safetypin.attempt import Claim, Endorsement
from pinfold.safetypin.envelope import Envelope
from pinfold.safetypin.hsm_messages import Answer, Order, Refusal, SignedKeys, SignedRoot
from pinfold.safetypin.log_update import Certificate, Epoch
from pinfold.safetypin.parameters import MAX_HSMS
from pinfold.safetypin.roster import Roster
from pinfold.safetypin.series import Role, Series
from pinfold.safetypin.slots import SlotKeys

MAX_PARTS = 100  # a full backup and its increments

Claims = Annotated[tuple[Claim, ...], Meta(max_length=MAX_CLUSTER)]
Orders = Annotated[tuple[Order, ...], Meta(max_length=MAX_CLUSTER)]


class Lane(IntEnum):
    """Which of a user's two accounts in the log is meant."""

    GUESSES = 0
    SALT_FETCHES = 1


def lane_of(series: Series) -> Lane:
    return Lane.SALT_FETCHES if series.role == Role.SALT else Lane.GUESSES


class Escrow(Record):
    """The reply key of an attempt at the envelope `target`, backed up under the same PIN."""

    target: Bytes16
    commitment: Bytes32
    envelope: Envelope


# Requests that anyone may make


class GetRoster(Record, tag=128):
    known: Uint | None  # the latest configuration epoch that the client has


class GetEpochs(Record, tag=129):
    first: Uint


class Endorse(Record, tag=130):
    auditor: Bytes33
    period: Uint
    endorsement: Endorsement


class GetFleet(Record, tag=131):
    pass


# Requests about one user


class GetAccount(Record, tag=140):
    user: str


class GetHistory(Record, tag=141):
    user: str
    lane: Lane
    beyond: Annotated[int, Meta(ge=0, le=255)] = 0  # free numbers to prove, past the first


class GetSlotKeys(Record, tag=142):
    user: str
    series: Series
    wanted: Annotated[tuple[tuple[Uint, Uint | None], ...], Meta(max_length=MAX_HSMS)]
    """Each HSM, with the generation whose keys the client already holds."""


class Upload(Record, tag=143):
    """The encrypted data follows as a stream."""

    user: str
    envelope: Envelope
    salt_envelope: Envelope | None
    replaces: Bytes16 | None  # the serial of the stored backup, so that a late upload is refused
    extends: bool  # whether its data is kept, with this as one more part
    guesses_left: Uint  # as the client has told its user


class FindBackup(Record, tag=144):
    user: str


class LogAttempt(Record, tag=145):
    user: str
    serial: Bytes16  # of the stored backup, so that a late attempt is refused
    lane: Lane
    period: Uint
    number: Uint
    commitment: Bytes32
    escrow: Escrow | None = None


class RoundOne(Record, tag=146):
    user: str
    claims: Claims


class RoundTwo(Record, tag=147):
    user: str
    claims: Claims
    orders: Orders


class ReadSalt(Record, tag=148):
    user: str
    claims: Claims
    orders: Orders


class Revoke(Record, tag=149):
    """Round two without shares. The provider takes it to HSMs that are away, when they return."""

    user: str
    claims: Claims
    orders: Orders


class Download(Record, tag=150):
    """Answered by the encrypted data, as a stream."""

    user: str
    serial: Bytes16
    part: Uint


class CountPunctures(Record, tag=151):
    user: str
    series: Series


class DropEscrow(Record, tag=152):
    user: str
    commitment: Bytes32


class Remove(Record, tag=153):
    user: str
    serial: Bytes16


class GetStanding(Record, tag=154):
    user: str


# Replies


class Acknowledged(Record, tag=192):
    pass


class RosterNews(Record, tag=193):
    fingerprint: Bytes32
    latest: Uint
    at_setup: Roster | None  # for a client that has none
    changes: tuple[Epoch, ...]


class Epochs(Record, tag=194):
    epochs: tuple[Epoch, ...]  # as many as fit; none once the log ends


class FleetSummary(Record, tag=195):
    backend: str
    caveat: str
    online: Uint
    key_generation: Uint  # that at least half of the fleet has reached
    key_fill: float
    rotating: Uint
    epoch: Uint
    period: Uint
    entries: int
    owed: Uint


class AccountProof(Record, tag=196):
    signature: Bytes96


class History(Record, tag=197):
    """An account's attempts in this period, and the next free number, under the latest digest."""

    lookups: tuple[Lookup, ...]
    certificate: Certificate | None


class Pending(Record, tag=198):
    """The attempt is durable. It waits for these auditors, or else for the next log update."""

    auditors: tuple[Bytes33, ...] = ()


class ProvenKeys(Record, tag=199):
    root: SignedRoot
    public_keys: SlotKeys
    proofs: tuple[merkle_list.Proof, ...]


class FleetKeys(Record, tag=200):
    rotations: Uint
    offers: tuple[ProvenKeys | SignedKeys | Acknowledged | None, ...]
    """`Acknowledged` if the client has the newest keys; None if those are not to be had."""


class Punctures(Record, tag=201):
    count: Uint  # of the HSMs that have answered round two for the series
    commitments: tuple[Bytes32, ...]  # of the attempts that some HSM has answered, or may have


class Backup(Record, tag=202):
    envelope: Envelope
    salt_envelope: Envelope | None
    size: int
    damage: str | None
    expired: bool
    escrows: tuple[Escrow, ...]


class Answers(Record, tag=203):
    by_claim: tuple[Answer | Refusal, ...]


class Outlook(Record):
    """How long a backup will last, judged over the whole fleet, as its cluster is not known."""

    rotations: int  # that it outlasts; -1 if too many of its keys are gone already
    recoveries: int  # by other users, roughly, until then
    expired: bool


class Standing(Record, tag=204):
    size: int
    parts: Uint
    series: Series
    serial: Bytes16
    guesses_left: Uint
    punctures: Uint
    owed: Uint  # punctures, of this or an earlier backup, that wait for an HSM
    escrowed: bool  # a reply key that opens it is still to be had
    damaged: bool
    outlook: Outlook


Round = RoundOne | RoundTwo | ReadSalt | Revoke
PublicRequest = GetRoster | GetEpochs | Endorse | GetFleet
UserRequest = (
    GetAccount
    | GetHistory
    | GetSlotKeys
    | Upload
    | FindBackup
    | LogAttempt
    | RoundOne
    | RoundTwo
    | ReadSalt
    | Revoke
    | Download
    | CountPunctures
    | DropEscrow
    | Remove
    | GetStanding
)
Request = PublicRequest | UserRequest
Reply = (
    Acknowledged
    | RosterNews
    | Epochs
    | FleetSummary
    | AccountProof
    | History
    | Pending
    | FleetKeys
    | Punctures
    | Backup
    | Answers
    | Standing
)

REQUEST = Format[Request]("request to the provider", Request, limit=2**22)
REPLY = Format[Reply]("reply from the provider", Reply, limit=2**28)


class Connection(Protocol):
    """A client's way to the provider. The provider's errors are raised as they are.

    A connection waits a while for the log before it passes on `Pending`.
    """

    def call(self, request: bytes, upload: Iterable[bytes] = ()) -> bytes: ...

    def download(self, request: bytes) -> Iterator[bytes]: ...
