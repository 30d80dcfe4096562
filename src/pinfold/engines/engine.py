"""The engine seam: every operation that a protocol may use, metered in one place."""

import hashlib
import hmac
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cache
from typing import Any

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from pinfold.engines.bls12_381 import Element, Groups
from pinfold.engines.meter import Meter, Op
from pinfold.engines.p256 import INFINITY, ORDER, Point, Terms

TAG_SIZE = 16
_ZEROS = memoryview(bytes(2**18))
_SHA, _AES, _GHASH = Op.SHA_BLOCK, Op.AES_BLOCK, Op.GHASH_BLOCK  # an enum is slow to look in


class Inauthentic(ValueError):
    """A ciphertext was altered, or was made under another key or context."""


def sha_blocks(size: int) -> int:
    """The compressions that SHA-256 spends on `size` bytes and their padding."""
    return (size + 8) // 64 + 1


@cache
def _prefix(label: str) -> bytes:
    return f"pinfold/{label}\0".encode()


class Engine(ABC):
    """Subclasses supply the curves. Hashes, AES and Argon2id are the same in each."""

    compiles = False  # whether loops run as their twins in numba

    def __init__(self, groups: Groups) -> None:
        self.meter = Meter()
        self.bls = MeteredGroups(groups, self.meter)

    # Hashing

    def hash(self, label: str, *parts: bytes) -> bytes:
        """SHA-256 in the domain `label`. Each part is preceded by its length."""
        data = _prefix(label)
        for part in parts:
            data += len(part).to_bytes(4) + part
        return self.sha256(data)

    def sha256(self, data: bytes | memoryview) -> bytes:
        """Plain SHA-256, for standards that separate their own domains."""
        self.meter.tally[_SHA] += sha_blocks(len(data))
        return hashlib.sha256(data).digest()

    def expand(self, label: str, seed: bytes, size: int) -> bytes:
        """Any number of bytes from SHAKE128, in the domain `label`."""
        return hashlib.shake_128(_prefix(label) + seed).digest(size)

    def hmac(self, key: bytes, data: bytes) -> bytes:
        self.meter.count(Op.SHA_BLOCK, 3 + sha_blocks(len(data)))
        return hmac.digest(key, data, "sha256")

    def argon2id(self, secret: bytes, salt: bytes, *, memory_kib: int, passes: int) -> bytes:
        self.meter.count(Op.ARGON2)
        lanes = 4 if memory_kib >= 1024 else 1  # a lane's thread costs more than a toy size does
        kdf = Argon2id(salt=salt, length=32, iterations=passes, lanes=lanes, memory_cost=memory_kib)
        return kdf.derive(secret)

    # Authenticated encryption

    def seal(self, key: bytes, nonce: int, plaintext: bytes, context: bytes = b"") -> bytes:
        """AES-GCM. A key must never seal two different things under one nonce."""
        self._count_gcm(len(plaintext), len(context))
        return AESGCM(key).encrypt(nonce.to_bytes(12), plaintext, context)

    def open(self, key: bytes, nonce: int, ciphertext: bytes, context: bytes = b"") -> bytes:
        self._count_gcm(max(0, len(ciphertext) - TAG_SIZE), len(context))
        try:
            return AESGCM(key).decrypt(nonce.to_bytes(12), ciphertext, context)
        except InvalidTag:
            raise Inauthentic("the ciphertext fails its check") from None

    def _count_gcm(self, size: int, context_size: int) -> None:
        blocks, tally = (size + 15) // 16, self.meter.tally
        tally[_AES] += blocks + 2  # with the GHASH key and the tag's mask
        tally[_GHASH] += blocks + (context_size + 15) // 16 + 1

    # AES on buffers of bytes, in bulk

    def keystream(self, key: bytes, out: Any) -> None:
        """Fills `out` from AES-CTR, starting at zero."""
        self.meter.tally[_AES] += (len(out) + 15) // 16
        cipher = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()
        for start in range(0, len(out), len(_ZEROS)):
            part = out[start : start + len(_ZEROS)]
            cipher.update_into(_ZEROS[: len(part)], part)

    def permute(self, key: bytes, blocks: Any, out: Any) -> None:
        """AES on each block. `out` must be a block longer than `blocks`."""
        self.meter.tally[_AES] += len(blocks) // 16
        Cipher(algorithms.AES(key), modes.ECB()).encryptor().update_into(blocks, out)

    def gmac(self, key: bytes, data: Any) -> bytes:
        self._count_gcm(0, len(data))
        return AESGCM(key).encrypt(bytes(12), b"", data)

    # P-256. Scalars run from 1 to ORDER - 1, and points travel compressed.

    def public_key(self, scalar: int) -> bytes:
        return self.public_keys([scalar])[0]

    def public_keys(self, scalars: Sequence[int]) -> list[bytes]:
        """scalar * G for each scalar."""
        if scalars:
            _check_range(min(scalars))
            _check_range(max(scalars))
        self.meter.count(Op.BASE_MUL, len(scalars))
        return self._public_keys(scalars)

    def diffie_hellman(self, scalar: int, point: bytes) -> bytes:
        """The x coordinate of scalar * point. Raises InvalidPoint."""
        _check_range(scalar)
        shared = self._diffie_hellman(scalar, point)
        self.meter.count(Op.POINT_MUL)
        return shared

    def linear_combination(self, a: int, b: int, point: bytes) -> Point:
        """a * G + b * point, for any a and b. Raises InvalidPoint."""
        self.meter.count(Op.BASE_MUL)
        self.meter.count(Op.POINT_MUL)
        return self._linear_combination(a % ORDER, b % ORDER, point)

    def sums(self, *rows: Terms) -> list[Point]:
        """For each row, the sum of scalar * point over its terms, for any scalars and points."""
        kept = [[(k % ORDER, p) for k, p in row if k % ORDER and p != INFINITY] for row in rows]
        self.meter.count(Op.POINT_MUL, sum(map(len, kept)))
        return self._sums(kept)

    def point(self, encoded: bytes) -> Point:
        """Raises InvalidPoint."""
        return Point.decode(encoded)

    @abstractmethod
    def _sums(self, rows: Sequence[Terms]) -> list[Point]: ...

    @abstractmethod
    def _public_keys(self, scalars: Sequence[int]) -> list[bytes]: ...

    @abstractmethod
    def _diffie_hellman(self, scalar: int, point: bytes) -> bytes: ...

    @abstractmethod
    def _linear_combination(self, a: int, b: int, point: bytes) -> Point: ...


def _check_range(scalar: int) -> None:
    if not 0 < scalar < ORDER:
        raise ValueError("a P-256 scalar must be positive and below the group's order")


class MeteredGroups:
    """BLS12-381, with the costly operations counted."""

    def __init__(self, groups: Groups, meter: Meter) -> None:
        self._groups = groups
        self._meter = meter
        self.generator = groups.generator
        self.encode, self.add, self.negate = groups.encode, groups.add, groups.negate

    def decode_g1(self, data: bytes) -> Element:
        self._meter.count(Op.BLS_DECODE)
        return self._groups.decode_g1(data)

    def decode_g2(self, data: bytes) -> Element:
        self._meter.count(Op.BLS_DECODE)
        return self._groups.decode_g2(data)

    def multiply(self, scalar: int, point: Element) -> Element:
        self._meter.count(Op.BLS_MUL)
        return self._groups.multiply(scalar, point)

    def hash_to_g2(self, message: bytes, domain: bytes) -> Element:
        self._meter.count(Op.BLS_HASH)
        return self._groups.hash_to_g2(message, domain)

    def pairings_equal(self, a1: Element, a2: Element, b1: Element, b2: Element) -> bool:
        self._meter.count(Op.PAIRING, 2)
        return self._groups.pairings_equal(a1, a2, b1, b2)
