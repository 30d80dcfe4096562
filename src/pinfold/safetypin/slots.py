"""Which slots a series uses, and how a slot's public key is traced back to the roster."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Bytes33, pack
from pinfold.engines.engine import Engine
from pinfold.primitives import bloom_encryption
from pinfold.primitives.merkle_list import MerkleList
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.series import Series

SlotKeys = Annotated[tuple[Bytes33, ...], Meta(max_length=bloom_encryption.MAX_SLOTS_PER_TAG)]


def slots_of(engine: Engine, parameters: Parameters, series: Series, hsm: int) -> tuple[int, ...]:
    """The slots that a series uses on one HSM, in every generation. The PIN has no part in them.

    They differ between HSMs, so that false positives strike a cluster's members independently.
    """
    tag = engine.hash("safetypin/tag", pack(series), hsm.to_bytes(4))
    return bloom_encryption.slots_of(engine, tag, parameters.slots, parameters.slots_per_tag)


def slot_leaf(engine: Engine, public_key: bytes) -> bytes:
    return engine.hash("slots/leaf", public_key)


def slot_tree(engine: Engine, public_keys: Sequence[bytes]) -> MerkleList:
    return MerkleList(engine, [slot_leaf(engine, key) for key in public_keys])


def root_statement(engine: Engine, generation: int, root: bytes) -> bytes:
    """What an HSM signs to vouch for a whole key."""
    return engine.hash("slots/root", generation.to_bytes(4), root)


def keys_statement(
    engine: Engine, generation: int, slots: Sequence[int], public_keys: Sequence[bytes]
) -> bytes:
    """What it signs to vouch for slot keys that it has derived."""
    return engine.hash("slots/derived", generation.to_bytes(4), pack(slots), pack(public_keys))
