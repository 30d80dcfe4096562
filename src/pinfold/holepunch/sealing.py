"""AES-256-GCM, in the two ways that the store uses it."""

import hmac

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from pinfold.common.randomness import Random

KEY_SIZE, NONCE_SIZE, TAG_SIZE = 32, 12, 16
OVERHEAD = NONCE_SIZE + TAG_SIZE
_NO_NONCE = bytes(NONCE_SIZE)


def seal_once(key: bytes, data: bytes | bytearray | memoryview) -> bytes:
    """For a key that seals nothing else. Whoever holds the key can be shown no other version."""
    return AESGCM(key).encrypt(_NO_NONCE, data, None)


def seal_once_into(key: bytes, data: bytes, place: memoryview) -> None:
    """Likewise, but with no copy. The place is TAG_SIZE longer than the data."""
    AESGCM(key).encrypt_into(_NO_NONCE, data, None, place)


def open_once(key: bytes, sealed: bytes) -> bytes | None:
    """None if it is not authentic."""
    return _open(key, _NO_NONCE, sealed, None)


def seal(
    key: bytes, data: bytes, context: bytes, rng: Random, nonce_size: int = NONCE_SIZE
) -> bytes:
    nonce = rng(nonce_size)
    return nonce + AESGCM(key).encrypt(nonce.ljust(NONCE_SIZE, b"\0"), data, context)


def unseal(key: bytes, sealed: bytes, context: bytes, nonce_size: int = NONCE_SIZE) -> bytes | None:
    """None if it is not authentic."""
    return _open(key, sealed[:nonce_size].ljust(NONCE_SIZE, b"\0"), sealed[nonce_size:], context)


def derive(key: bytes, label: str, data: bytes = b"") -> bytes:
    return hmac.digest(key, f"pinfold/holepunch/{label}\0".encode() + data, "sha256")


def _open(key: bytes, nonce: bytes, sealed: bytes, context: bytes | None) -> bytes | None:
    try:
        return AESGCM(key).decrypt(nonce, sealed, context)
    except InvalidTag:
        return None
