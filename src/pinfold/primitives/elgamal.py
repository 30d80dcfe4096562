"""Hashed ElGamal on P-256, with a tag and without one.

To encrypt to X = xG, pick r, send U = rG, and use a hash of U and rX as a symmetric key.
A ciphertext does not show which public key it was made for.
"""

from collections.abc import Callable

from pinfold.common.encoding import Bytes32, Bytes33, Record
from pinfold.common.randomness import Random, below
from pinfold.engines.engine import Engine, Inauthentic
from pinfold.engines.p256 import ORDER, InvalidPoint

Secret = int | Callable[[bytes], bytes]
"""A secret key; or, for one that stays in a device, its Diffie-Hellman with any point."""

_NOBODYS_POINT = b"\2" + (5).to_bytes(32)  # whose logarithm is not known


def secret_key(rng: Random) -> int:
    return 1 + below(ORDER - 1, rng)


def keygen(engine: Engine, rng: Random) -> tuple[int, bytes]:
    secret = secret_key(rng)
    return secret, engine.public_key(secret)


def agree(engine: Engine, secret: Secret, point: bytes) -> bytes:
    """Raises InvalidPoint."""
    return secret(point) if callable(secret) else engine.diffie_hellman(secret, point)


def xor(left: bytes, right: bytes) -> bytes:
    return bytes(a ^ b for a, b in zip(left, right, strict=True))


class Ciphertext(Record):
    point: Bytes33
    body: bytes


def encrypt(
    engine: Engine, public: bytes, context: bytes, message: bytes, rng: Random
) -> Ciphertext:
    """Authenticated encryption. The same `context` is needed to decrypt."""
    r, point = keygen(engine, rng)
    key = engine.hash("elgamal/tagged", point, engine.diffie_hellman(r, public), context)
    return Ciphertext(point, engine.seal(key[:16], 0, message))


def decrypt(engine: Engine, secret: int, context: bytes, ciphertext: Ciphertext) -> bytes:
    """Raises Inauthentic. That tells a key's holder which ciphertexts are meant for it."""
    try:
        shared = engine.diffie_hellman(secret, ciphertext.point)
    except InvalidPoint as error:
        raise Inauthentic(str(error)) from None
    key = engine.hash("elgamal/tagged", ciphertext.point, shared, context)
    return engine.open(key[:16], 0, ciphertext.body)


class Untagged(Record):
    """An encryption of 32 bytes that decrypts, to something, under every key."""

    point: Bytes33
    block: Bytes32


def encrypt_untagged(
    engine: Engine, public: bytes, context: bytes, block: bytes, rng: Random
) -> Untagged:
    r, point = keygen(engine, rng)
    key = engine.hash("elgamal/untagged", point, engine.diffie_hellman(r, public), context)
    return Untagged(point, _feistel(engine, key, block, rounds=(0, 1, 2, 3)))


def decrypt_untagged(engine: Engine, secret: Secret, context: bytes, ciphertext: Untagged) -> bytes:
    """Never fails. With another key or context, or any bit changed, the result is noise."""
    try:
        shared = agree(engine, secret, ciphertext.point)
        key = engine.hash("elgamal/untagged", ciphertext.point, shared, context)
    except InvalidPoint:
        private = secret(_NOBODYS_POINT) if callable(secret) else secret.to_bytes(32)
        key = engine.hash("elgamal/no-point", ciphertext.point, private, context)
    return _feistel(engine, key, ciphertext.block, rounds=(3, 2, 1, 0))


def _feistel(engine: Engine, key: bytes, block: bytes, rounds: tuple[int, ...]) -> bytes:
    """A keyed permutation of 32 bytes (Luby and Rackoff), undone by reversing the rounds.

    A one-time pad would hide the block as well, but would carry a changed bit through.
    """
    left, right = block[:16], block[16:]
    for number in rounds:
        mask = engine.hash("elgamal/feistel", key, bytes([number]), right)
        left, right = right, xor(left, mask[:16])
    return right + left
