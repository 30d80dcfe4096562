"""What an enclave leaves in its host's hands."""

from collections.abc import Mapping
from typing import Protocol

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from pinfold.common.randomness import Random

STORAGE_CALLS = "get", "keys", "write"


class Storage(Protocol):
    def get(self, name: str) -> bytes | None: ...

    def keys(self, prefix: str) -> list[str]: ...

    def write(self, changes: Mapping[str, bytes | None]) -> None:
        """All or none, durably."""


class Seal:
    """A version, a nonce, and AES-GCM."""

    def __init__(self, key: bytes, rng: Random) -> None:
        self._cipher, self._rng = AESGCM(key), rng

    def close(self, name: bytes, data: bytes) -> bytes:
        nonce = self._rng(12)
        return b"\1" + nonce + self._cipher.encrypt(nonce, data, name)

    def open(self, name: bytes, sealed: bytes | None) -> bytes | None:
        if not sealed or sealed[0] != 1:
            return None
        try:
            return self._cipher.decrypt(sealed[1:13], sealed[13:], name)
        except (InvalidTag, ValueError):
            return None
