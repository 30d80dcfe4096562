"""The fleet's public keys (the paper's mpk), and how a slot key is traced back to them."""

from collections.abc import Sequence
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
    pack,
)
from pinfold.engines.engine import Engine
from pinfold.primitives.bloom_encryption import MAX_SLOTS_PER_TAG
from pinfold.primitives.merkle_list import MerkleList
from pinfold.safetypin.parameters import Parameters

SlotKeys = Annotated[tuple[Bytes33, ...], Meta(max_length=MAX_SLOTS_PER_TAG)]


class Member(Record):
    encryption_key: Bytes33  # for the outer layer
    signing_key: Bytes33  # ECDSA, for slot keys that are derived on demand
    log_key: Bytes48  # BLS
    possession_proof: Bytes96
    slot_root: Bytes32 | None  # commits to every slot key, if they were all made at setup


class Roster(Record):
    deployment: Bytes16  # random; the paper's service name
    key_generation: int  # the paper's configuration epoch
    parameters: Parameters
    members: tuple[Member, ...]
    aggregate_key: Bytes48  # the sum of their log keys


ROSTER = Format[Roster]("roster", Roster, limit=2**25)


def signer_leaf(engine: Engine, log_key: bytes) -> bytes:
    return engine.hash("roster/signer", log_key)


def signer_tree(engine: Engine, members: Sequence[Member]) -> MerkleList:
    """An HSM keeps this tree's root, to check the keys of absent signers against."""
    return MerkleList(engine, [signer_leaf(engine, member.log_key) for member in members])


def slot_leaf(engine: Engine, public_key: bytes) -> bytes:
    return engine.hash("roster/slot", public_key)


def slot_tree(engine: Engine, public_keys: Sequence[bytes]) -> MerkleList:
    return MerkleList(engine, [slot_leaf(engine, key) for key in public_keys])


def slot_statement(engine: Engine, slots: Sequence[int], public_keys: Sequence[bytes]) -> bytes:
    """What an HSM signs to vouch for slot keys that it has derived."""
    return engine.hash("roster/derived-slots", pack(slots), pack(public_keys))
