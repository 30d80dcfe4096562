"""The primitives that a test build exposes. firmware_shim/testing/primitives.c is the other side.

A call is a MessagePack array: the primitive's number, then its arguments. Its result is one value,
and nil if the arguments are rejected.
"""

from collections.abc import Callable
from random import Random
from typing import Any

from pinfold.common.encoding import pack
from pinfold.engines import bls12_381, new_engine, p256
from pinfold.engines.engine import Inauthentic
from pinfold.primitives import ecdsa, hashing, merkle_list, multisig
from pinfold.primitives.merkle_dictionary import (
    Dictionary,
    Entry,
    Insertion,
    does_extend,
    does_include,
    fork,
)
from pinfold.safetypin.difftest.drafts import NO_POINT
from pinfold.safetypin.difftest.mangling import flipped
from pinfold.safetypin.difftest.transcript import Step

_Call = tuple[list[Any], Callable[[], Any]]  # the arguments, and what computes the result
_SIZES = (0, 1, 15, 16, 17, 32, 55, 56, 63, 64, 65, 119, 200)  # around the ends of blocks


class _Calls:
    """Each method draws one call. Their order gives the numbers, from 1."""

    def __init__(self, dice: Random) -> None:
        self._dice, self._rng, self._engine = dice, dice.randbytes, new_engine()

    def sha256(self) -> _Call:
        data = self._data()
        return [data], lambda: self._engine.sha256(data)

    def hash(self) -> _Call:
        parts = [self._data() for _ in range(self._dice.randint(0, 4))]
        return [parts], lambda: self._engine.hash("test", *parts)

    def sample(self) -> _Call:
        population = self._dice.choice([1, 2, 7, 32, 3100, 2**21, 2**31 + 1, 2**32 - 1])
        arguments: list[Any] = [self._rng(32), population, min(population, 32)]
        return arguments, lambda: hashing.sample(self._engine, "test", *arguments)

    def seal(self) -> _Call:
        key, nonce, context, data = self._rng(16), self._rng(12), self._data(), self._data()
        return [key, nonce, context, data], lambda: self._engine.seal(
            key, int.from_bytes(nonce), data, context
        )

    def open(self) -> _Call:
        key, nonce, context = self._rng(16), self._rng(12), self._data()
        sealed = self._maybe(self._engine.seal(key, int.from_bytes(nonce), self._rng(32), context))
        return [key, nonce, context, sealed], lambda: self._engine.open(
            key, int.from_bytes(nonce), sealed, context
        )

    def hash_to_scalar(self) -> _Call:
        seed = self._data()
        return [seed], lambda: hashing.hash_to_scalar(self._engine, "test", seed).to_bytes(32)

    def public_keys(self) -> _Call:
        scalars = [self._scalar() for _ in range(self._dice.choice([1, 1, 2, 5, 17]))]
        return [[s.to_bytes(32) for s in scalars]], lambda: self._engine.public_keys(scalars)

    def diffie_hellman(self) -> _Call:
        secret, point = self._scalar(), self._point()
        return [secret.to_bytes(32), point], lambda: self._engine.diffie_hellman(secret, point)

    def ecdsa_sign(self) -> _Call:
        secret, message = self._scalar(), self._rng(32)
        return [secret.to_bytes(32), message], lambda: ecdsa.sign(self._engine, secret, message)

    def ecdsa_verify(self) -> _Call:
        secret, message = self._scalar(), self._rng(32)
        key, signed = self._engine.public_key(secret), ecdsa.sign(self._engine, secret, message)
        r, s = signed[:32], int.from_bytes(signed[32:])
        others = [r + value.to_bytes(32) for value in (0, p256.ORDER, p256.ORDER - s)]
        signature = self._dice.choice([*[self._maybe(signed)] * 5, bytes(64), *others])
        arguments = [self._dice.choice([key] * 5 + [self._point()]), message, signature]
        return arguments, lambda: ecdsa.verify(self._engine, *arguments)

    def bls_public_key(self) -> _Call:
        secret = self._scalar(bls12_381.ORDER)
        return [secret.to_bytes(32)], lambda: self._bls_key(secret)

    def bls_sign(self) -> _Call:
        secret, message = self._scalar(bls12_381.ORDER), self._rng(32)
        return [secret.to_bytes(32), message], lambda: multisig.sign(self._engine, secret, message)

    def bls_prove_possession(self) -> _Call:
        secret = self._scalar(bls12_381.ORDER)
        key = self._bls_key(secret)
        return [secret.to_bytes(32), key], lambda: multisig.prove_possession(
            self._engine, secret, key
        )

    def bls_verify(self) -> _Call:
        secret, message = self._scalar(bls12_381.ORDER), self._rng(32)
        signature = multisig.sign(self._engine, secret, message)
        arguments = [self._maybe(self._bls_key(secret)), message, self._maybe(signature)]
        if self._dice.random() < 0.15:
            arguments = [bls12_381.G1_IDENTITY, message, bls12_381.G2_IDENTITY]
        return arguments, lambda: multisig.verify(self._engine, *arguments)

    def bls_remove_keys(self) -> _Call:
        """Keys repeat, so that points are doubled and cancel."""
        keys = [self._bls_key(self._dice.choice([1, 2, bls12_381.ORDER - 1])) for _ in range(4)]
        total, rest = self._maybe(keys[0]), list(map(self._maybe, keys[self._dice.randint(1, 4) :]))
        return [total, rest], lambda: multisig.remove_keys(self._engine, total, rest)

    def merkle_verify(self) -> _Call:
        leaves = [self._rng(32) for _ in range(self._dice.randint(1, 41))]
        tree, at = merkle_list.MerkleList(self._engine, leaves), self._dice.randrange(len(leaves))
        size, index = (
            number + self._dice.choice([0] * 6 + [1, 64]) for number in (len(leaves), at)
        )
        proof = self._dice.choice([tree.prove(at)] * 6 + [(), (*tree.prove(at), bytes(32))])
        arguments: list[Any] = [self._maybe(tree.root), size, index, leaves[at], proof]
        return arguments, lambda: merkle_list.verify(self._engine, *arguments)

    def log_includes(self) -> _Call:
        entries = self._entries()
        log = Dictionary(self._engine).extended(entries)
        digest, entry = self._maybe(log.digest()), entries[0]
        proof = log.look_up(entry.identifier).siblings
        return [digest, entry.identifier, entry.value, proof], lambda: does_include(
            self._engine, digest, entry, proof
        )

    def log_insert(self) -> _Call:
        """The place may be taken, or the neighbour may be one that could not lie on this path."""
        entry, *others = self._entries()
        log = Dictionary(self._engine).extended(others)
        after, (insertion,) = log.extended_with_proof([entry])
        old, new = self._maybe(log.digest()), after.digest()
        flaw = self._dice.choice(["", "", "", "taken", "astray"])
        if flaw == "taken":
            siblings = after.look_up(entry.identifier).siblings
            old, insertion = new, Insertion(Entry(entry.identifier, bytes(32)), siblings, entry)
        elif flaw == "astray":
            entry, stray = Entry(bytes(32), entry.value), Entry(b"\xff" * 32, entry.value)
            leaf = Dictionary(self._engine).extended([stray]).digest()
            old = fork(self._engine, leaf, new)
            insertion = Insertion(entry, (new,), stray)
        holds = does_extend(self._engine, old, new, (insertion,))
        return [old, insertion], lambda: new if holds else None

    def _data(self) -> bytes:
        return self._rng(self._dice.choice(_SIZES))

    def _maybe(self, data: bytes) -> bytes:
        return flipped(data, self._dice) if self._dice.random() < 0.25 else data

    def _scalar(self, order: int = p256.ORDER) -> int:
        bit = 2 ** self._dice.randrange(1, order.bit_length())
        edges = [1, 2, order - 2, order - 1, bit, bit - 1, order - bit]
        return self._dice.choice([self._dice.choice(edges), self._dice.randrange(1, order)])

    def _point(self) -> bytes:
        point = self._engine.public_key(self._scalar())
        bad = [NO_POINT, b"\2" + p256.P.to_bytes(32), bytes(33), b"\4" + point[1:]]
        return self._dice.choice([point] * 8 + bad + [b"\3" + bytes(32)])

    def _bls_key(self, secret: int) -> bytes:
        bls = self._engine.bls
        return bls.encode(bls.multiply(secret, bls.generator))

    def _entries(self) -> list[Entry]:
        stem, shared = self._rng(32), self._dice.choice([0, 0, 1, 31])
        names = (stem[:shared] + self._rng(32 - shared) for _ in range(self._dice.randint(1, 9)))
        return [Entry(identifier, self._rng(32)) for identifier in dict.fromkeys(names)]


PRIMITIVES = tuple(name for name in vars(_Calls) if not name.startswith("_"))
FIXED_DICE = tuple(bytes([number]) for number in range(16))  # of the calls that every run makes


def call_of(name: str, dice: bytes) -> Step:
    arguments, compute = getattr(_Calls(Random(dice)), name)()
    try:
        result = compute()
    except (Inauthentic, p256.InvalidPoint):
        result = None
    refused = "rejected" if result is None or result is False else ""
    request = pack([PRIMITIVES.index(name) + 1, *arguments])
    return Step("primitive", name, request=request, reply=pack(result), refused=refused)
