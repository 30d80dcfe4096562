"""The log proofs that the insecure published firmware checks, and their layout in a request."""

import struct
from typing import NamedTuple

from pinfold.safetypin.published.ciphers import sha256
from pinfold.safetypin.published.commands import CHUNK, INSERTION, PROOF_SLOTS

ABSENT = bytes(32)


def parent(left: bytes, right: bytes, split: int) -> bytes:
    return sha256(left, right, split.to_bytes(8, "little"))


def inclusion_root(ciphertext: bytes, hsms: bytes, opening: bytes, siblings: bytes) -> bytes:
    """What the log's key signs for a recovery. The attempt is always the leftmost leaf."""
    value = sha256(ciphertext, hsms, opening)
    for at in range(0, len(siblings), 32):
        value = sha256(value, siblings[at : at + 32])
    return value


class Proof(NamedTuple):
    """A path in a sparse tree, root first."""

    id: int
    length: int
    siblings: bytes  # 32 bytes each
    splits: bytes  # 8 bytes each: the largest id on the left

    def leads(self, value: bytes, root: bytes) -> bool:
        if self.length > PROOF_SLOTS:  # the firmware would hash in the fields that follow
            return False
        for level in reversed(range(self.length)):
            sibling = self.siblings[32 * level : 32 * level + 32]
            (split,) = struct.unpack_from("<Q", self.splits, 8 * level)
            left, right = (value, sibling) if self.id <= split else (sibling, value)
            value = parent(left, right, split)
        return value == root


class Insertion(NamedTuple):
    old_head: bytes
    new_head: bytes
    value: bytes
    absence: Proof
    presence: Proof

    def pack(self) -> bytes:
        old, new = self.absence, self.presence
        return INSERTION.pack(
            *(self.old_head, self.new_head, old.siblings, old.splits, old.length),
            *(new.siblings, self.value, new.splits, new.id, new.length),
        )

    @classmethod
    def unpack(cls, data: bytes) -> "Insertion":
        fields = INSERTION.unpack(data)
        old_head, new_head, old_siblings, old_splits, old_length = fields[:5]
        siblings, value, splits, id_, length = fields[5:]
        absence = Proof(id_, old_length, old_siblings, old_splits)
        return cls(old_head, new_head, value, absence, Proof(id_, length, siblings, splits))


class Chunk(NamedTuple):
    """The heads at a chunk's two ends, each with its place in the tree of heads."""

    old_head: bytes
    new_head: bytes
    old: Proof
    new: Proof

    def pack(self) -> bytes:
        old, new = self.old, self.new
        return CHUNK.pack(
            *(self.old_head, self.new_head, old.siblings, new.siblings, old.splits, new.splits),
            *(new.id, new.length, old.id, old.length),
        )

    @classmethod
    def unpack(cls, data: bytes) -> "Chunk":
        fields = CHUNK.unpack(data)
        old_head, new_head, old_siblings, new_siblings, old_splits, new_splits = fields[:6]
        new_id, new_length, old_id, old_length = fields[6:]
        old = Proof(old_id, old_length, old_siblings, old_splits)
        return cls(old_head, new_head, old, Proof(new_id, new_length, new_siblings, new_splits))
