"""What a provider says to an HSM, and what comes back. docs/protocol.md has the same in tables."""

from enum import IntEnum
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import (
    Bytes16,
    Bytes32,
    Bytes33,
    Bytes48,
    Bytes64,
    Bytes96,
    Format,
    Record,
    Uint,
    pack,
)
from pinfold.primitives import bloom_encryption, merkle_list
from pinfold.primitives.merkle_dictionary import EMPTY
from pinfold.safetypin.attempt import Claim, Evidence
from pinfold.safetypin.envelope import NO_GENERATION
from pinfold.safetypin.log_update import Chunk, Update
from pinfold.safetypin.parameters import MAX_AUDIT_CHUNKS, MAX_GENERATIONS, MAX_SLICE, Parameters
from pinfold.safetypin.roster import Config, Member
from pinfold.safetypin.slots import SlotKeys

MAX_EXCUSED = 16  # absentees in each Excuse

Slots = Annotated[tuple[Uint, ...], Meta(max_length=bloom_encryption.MAX_SLOTS_PER_TAG)]
Blocks = tuple[Annotated[bytes, Meta(max_length=49)], ...]
"""One block for each of `key_tree.path_nodes`, in order. A block that is not known is empty."""
BlocksByGeneration = Annotated[tuple[Blocks, ...], Meta(max_length=MAX_GENERATIONS)]


class Reason(IntEnum):
    NO_ANSWER = 0  # never sent: the provider's word for silence or nonsense
    MALFORMED = 1
    OUT_OF_ORDER = 2
    WRONG_EPOCH = 3
    ALREADY_SIGNED = 4
    BAD_CHUNK = 5
    TOO_FEW_SIGNERS = 6
    BAD_SIGNATURE = 7
    NOT_LOGGED = 8
    NO_GUESSES = 9
    NOT_IN_CLUSTER = 10
    BAD_TREE = 11
    BAD_CIPHERTEXT = 12
    NOT_ENDORSED = 13
    UNKNOWN_TICKET = 14
    NO_COLLECTIONS = 15
    RETIRED = 16

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


class Step(IntEnum):
    """Which request an answer is to."""

    DECRYPT = 1
    PUNCTURE = 2
    READ = 3


class Head(Record):
    """How far an HSM has followed the log."""

    epoch: Uint = 0
    period: Uint = 0
    digest: Bytes32 = EMPTY
    sealed: Bytes32 = EMPTY  # the last digest of the period before
    signed: Bytes32 | None = None  # the one outcome that this HSM will vouch for as the next

    def after(self, update: Update) -> "Head":
        sealed = self.sealed if update.period == self.period else self.digest
        return Head(update.epoch, update.period, update.new, sealed)


class Order(Record):
    """What round two asks of one HSM. Without a ciphertext, it only punctures."""

    since: Uint = 0  # the oldest generation to puncture
    generation: Uint = NO_GENERATION  # the one that the ciphertext is under
    ciphertext: bloom_encryption.Ciphertext | None = None


# Joining and leaving


class Generate(Record, tag=1):
    deployment: Bytes16
    index: Uint
    parameters: Parameters
    authority_key: Bytes33


class Introduce(Record, tag=2):
    pass


class Enrol(Record, tag=3):
    config: Config
    head: Head


class Retire(Record, tag=4):
    vacancy: merkle_list.Proof


class Identify(Record, tag=18):
    nonce: Bytes32


# Puncturable keys


class MakeSlots(Record, tag=5):
    generation: Uint
    number: Uint  # of the slice


class Activate(Record, tag=6):
    generation: Uint


class DeriveKeys(Record, tag=7):
    slots: Slots
    blocks: Blocks


class DeriveBlocks(Record, tag=8):
    generation: Uint
    slots: Slots
    blocks: Blocks


# The log


class GetReport(Record, tag=9):
    pass


class Propose(Record, tag=10):
    update: Update


class Audit(Record, tag=11):
    chunk: Chunk


class Absentee(Record):
    index: Uint
    log_key: Bytes48
    proof: merkle_list.Proof


class Excuse(Record, tag=12):
    already_sent: Uint
    absentees: Annotated[tuple[Absentee, ...], Meta(max_length=MAX_EXCUSED)]


class Accept(Record, tag=13):
    update: Update
    signature: Bytes96


# Recovery


class Decrypt(Record, tag=14):
    claim: Claim
    evidence: Evidence


class Prepare(Record, tag=15):
    claim: Claim
    evidence: Evidence
    order: Order
    blocks: BlocksByGeneration  # for each that is kept, from the order's `since` on


class Commit(Record, tag=16):
    ticket: Bytes16


class Read(Record, tag=17):
    claim: Claim
    evidence: Evidence
    order: Order
    blocks: BlocksByGeneration  # likewise


# Replies


class Refusal(Record, tag=64):
    reason: Reason


class Done(Record, tag=65):
    pass


class Introduction(Record, tag=66):
    member: Member


class Slice(Record, tag=67):
    public_keys: Annotated[tuple[Bytes33, ...], Meta(max_length=MAX_SLICE)]
    blocks: Blocks


class SignedRoot(Record, tag=68):
    generation: Uint
    root: Bytes32  # over the generation's slot keys; zeros if they are derived on demand
    signature: Bytes64


class SignedKeys(Record, tag=69):
    generation: Uint
    public_keys: SlotKeys
    signature: Bytes64


class DerivedBlocks(Record, tag=70):
    blocks: Blocks


class Report(Record, tag=71):
    head: Head
    next_generation: Uint


class Challenge(Record, tag=72):
    chunks: Annotated[tuple[Uint, ...], Meta(max_length=MAX_AUDIT_CHUNKS)]


class Signature(Record, tag=73):
    signature: Bytes96


class Prepared(Record, tag=74):
    ticket: Bytes16
    blocks: BlocksByGeneration  # for the inner nodes only


class Terms(Record):
    """What an answer says besides its share. The channel authenticates it."""

    step: Step
    epoch: Uint  # of the HSM's log
    since: Uint = 0
    slot: Uint | None = None  # which of the k slot keys it is under; None for the long-term key

    def context(self, commitment: bytes, position: int) -> bytes:
        """Ties the encrypted answer to the question."""
        return commitment + pack((position, self))


class Answer(Record, tag=75):
    """A share. Or, from an HSM that has none to give, an empty message as its receipt."""

    terms: Terms
    sealed: Annotated[bytes, Meta(max_length=60)]


class Identity(Record, tag=76):
    deployment: Bytes16
    index: Uint
    signing_key: Bytes33
    signature: Bytes64  # of `roster.identity_statement`


Request = (
    Generate
    | Introduce
    | Enrol
    | Retire
    | Identify
    | MakeSlots
    | Activate
    | DeriveKeys
    | DeriveBlocks
    | GetReport
    | Propose
    | Audit
    | Excuse
    | Accept
    | Decrypt
    | Prepare
    | Commit
    | Read
)
Reply = (
    Refusal
    | Done
    | Introduction
    | Slice
    | SignedRoot
    | SignedKeys
    | DerivedBlocks
    | Report
    | Challenge
    | Signature
    | Prepared
    | Answer
    | Identity
)

REQUEST = Format[Request]("request to an HSM", Request)
REPLY = Format[Reply]("reply from an HSM", Reply)


def slices_in(parameters: Parameters) -> int:
    """The MakeSlots that one key takes."""
    return 0 if parameters.lazy else -(-parameters.slots // parameters.slice_slots)


def slice_slots(parameters: Parameters, number: int) -> range:
    size = parameters.slice_slots
    return range(number * size, min((number + 1) * size, parameters.slots))
