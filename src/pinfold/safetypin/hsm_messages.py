"""What a provider says to an HSM, and what comes back. docs/protocol.md has the same in tables."""

from enum import IntEnum
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import (
    Bytes16,
    Bytes32,
    Bytes33,
    Bytes48,
    Bytes96,
    Format,
    Record,
    Uint,
)
from pinfold.primitives import bloom_encryption, merkle_list
from pinfold.safetypin.attempt import Claim
from pinfold.safetypin.log_update import Chunk, Update
from pinfold.safetypin.parameters import MAX_AUDIT_CHUNKS, Parameters
from pinfold.safetypin.roster import Member, SlotKeys

SLICE = 256  # slots made for each MakeSlots
MAX_EXCUSED = 16  # absentees in each Excuse

Slots = Annotated[tuple[Uint, ...], Meta(max_length=bloom_encryption.MAX_SLOTS_PER_TAG)]
Blocks = tuple[Annotated[bytes, Meta(max_length=49)], ...]
"""One block for each of `key_tree.path_nodes`, in order. A block that is not known is empty."""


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
    PUNCTURED = 13
    UNKNOWN_TICKET = 14

    @property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


# Setup


class Generate(Record, tag=1):
    deployment: Bytes16
    index: Uint
    parameters: Parameters


class MakeSlots(Record, tag=2):
    pass


class Introduce(Record, tag=3):
    pass


class Enrol(Record, tag=4):
    signer_root: Bytes32
    signer_proof: merkle_list.Proof
    aggregate_key: Bytes48


# Slots derived on demand


class DeriveKeys(Record, tag=5):
    slots: Slots
    blocks: Blocks


class DeriveBlocks(Record, tag=6):
    slots: Slots
    blocks: Blocks


# The log


class GetHead(Record, tag=7):
    pass


class Propose(Record, tag=8):
    update: Update


class Audit(Record, tag=9):
    chunk: Chunk


class Absentee(Record):
    index: Uint
    log_key: Bytes48
    proof: merkle_list.Proof


class Excuse(Record, tag=10):
    already_sent: Uint
    absentees: Annotated[tuple[Absentee, ...], Meta(max_length=MAX_EXCUSED)]


class Accept(Record, tag=11):
    update: Update
    signature: Bytes96


# Recovery


class Decrypt(Record, tag=12):
    claim: Claim


class Prepare(Record, tag=13):
    claim: Claim
    ciphertext: bloom_encryption.Ciphertext
    blocks: Blocks


class Commit(Record, tag=14):
    ticket: Bytes16


# Replies


class Refusal(Record, tag=64):
    reason: Reason


class Done(Record, tag=65):
    pass


class Slice(Record, tag=66):
    public_keys: Annotated[tuple[Bytes33, ...], Meta(max_length=SLICE)]
    blocks: Blocks


class Introduction(Record, tag=67):
    member: Member


class SignedKeys(Record, tag=68):
    public_keys: SlotKeys
    signature: Annotated[bytes, Meta(max_length=64)]


class DerivedBlocks(Record, tag=69):
    blocks: Blocks


class Head(Record, tag=70):
    epoch: Uint
    digest: Bytes32
    signed: Bytes32 | None  # the one digest that this HSM will vouch for as the next


class Challenge(Record, tag=71):
    chunks: Annotated[tuple[Uint, ...], Meta(max_length=MAX_AUDIT_CHUNKS)]


class Signature(Record, tag=72):
    signature: Bytes96


class Prepared(Record, tag=73):
    ticket: Bytes16
    blocks: Blocks  # for the inner nodes only


class Answer(Record, tag=74):
    slot: Uint | None  # which of the k slot keys it is under; None for the long-term key
    sealed: Annotated[bytes, Meta(max_length=60)]


Request = (
    Generate
    | MakeSlots
    | Introduce
    | Enrol
    | DeriveKeys
    | DeriveBlocks
    | GetHead
    | Propose
    | Audit
    | Excuse
    | Accept
    | Decrypt
    | Prepare
    | Commit
)
Reply = (
    Refusal
    | Done
    | Slice
    | Introduction
    | SignedKeys
    | DerivedBlocks
    | Head
    | Challenge
    | Signature
    | Prepared
    | Answer
)

REQUEST = Format[Request]("request to an HSM", Request)
REPLY = Format[Reply]("reply from an HSM", Reply)
