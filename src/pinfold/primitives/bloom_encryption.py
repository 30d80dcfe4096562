"""Bloom-filter encryption without pairings (SafetyPin, sections 7.1 and 9).

A key is M independent ElGamal key pairs, called slots. A tag names k of them, and a message is
encrypted so that any one of the k opens it. Deleting those k secrets punctures the key: nothing
with that tag opens again, while another tag is lost only if all its slots are gone too.
"""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Bytes16, Bytes33, Record, pack
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine, Inauthentic
from pinfold.engines.p256 import InvalidPoint
from pinfold.primitives import elgamal
from pinfold.primitives.hashing import sample

DELETED = bytes(33)  # stands in for the public key of a slot that is known to be gone
MAX_SLOTS_PER_TAG = 32


class Punctured(ValueError):
    """Every slot of this tag has been deleted."""


class Ciphertext(Record):
    point: Bytes33
    wrapped_keys: Annotated[tuple[Bytes16, ...], Meta(max_length=MAX_SLOTS_PER_TAG)]
    body: bytes


def slots_of(engine: Engine, tag: bytes, slots: int, per_tag: int) -> tuple[int, ...]:
    return sample(engine, "bloom/slots", tag, slots, per_tag)


def encrypt(
    engine: Engine, slot_keys: Sequence[bytes], context: bytes, message: bytes, rng: Random
) -> Ciphertext:
    """`slot_keys` are the public keys of the tag's slots, in the order of `slots_of`."""
    r, point = elgamal.keygen(engine, rng)
    key = rng(16)

    def wrap(public: bytes) -> bytes:
        try:
            shared = engine.diffie_hellman(r, public)
        except InvalidPoint:
            # DELETED, or as good as. Neither an error nor less work may show that it was met.
            engine.diffie_hellman(r, point)
            shared = rng(32)
        return elgamal.xor(key, _pad(engine, point, shared, context))

    wrapped_keys = tuple(map(wrap, slot_keys))
    return Ciphertext(point, wrapped_keys, engine.seal(key, 0, message, pack(wrapped_keys)))


def decrypt(
    engine: Engine, which: int, slot_secret: int, context: bytes, ciphertext: Ciphertext
) -> bytes:
    """Decrypts with the secret of the tag's slot number `which`. Raises Inauthentic."""
    try:
        wrapped = ciphertext.wrapped_keys[which]
        shared = engine.diffie_hellman(slot_secret, ciphertext.point)
    except (IndexError, InvalidPoint):
        raise Inauthentic("the ciphertext is not well formed") from None
    key = elgamal.xor(wrapped, _pad(engine, ciphertext.point, shared, context))
    return engine.open(key, 0, ciphertext.body, pack(ciphertext.wrapped_keys))


def _pad(engine: Engine, point: bytes, shared: bytes, context: bytes) -> bytes:
    return engine.hash("bloom/pad", point, shared, context)[:16]


class BloomKey:
    """The whole scheme with its key in memory. An HSM keeps the secrets in a key tree instead."""

    def __init__(self, engine: Engine, slots: int, per_tag: int, rng: Random) -> None:
        self._engine = engine
        self._per_tag = per_tag
        self.secrets = {slot: elgamal.secret_key(rng) for slot in range(slots)}
        self.public_keys = engine.public_keys(list(self.secrets.values()))

    def slots_of(self, tag: bytes) -> tuple[int, ...]:
        return slots_of(self._engine, tag, len(self.public_keys), self._per_tag)

    def encrypt(self, tag: bytes, message: bytes, rng: Random) -> Ciphertext:
        slot_keys = [self.public_keys[slot] for slot in self.slots_of(tag)]
        return encrypt(self._engine, slot_keys, tag, message, rng)

    def decrypt(self, tag: bytes, ciphertext: Ciphertext) -> bytes:
        for which, slot in enumerate(self.slots_of(tag)):
            if slot in self.secrets:
                return decrypt(self._engine, which, self.secrets[slot], tag, ciphertext)
        raise Punctured("every slot of this tag has been deleted")

    def puncture(self, tag: bytes) -> None:
        for slot in self.slots_of(tag):
            self.secrets.pop(slot, None)
