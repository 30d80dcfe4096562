"""Key encryption at rest: a client keeps its own AES-256 keys only under a master key."""

from pinfold.errors import InputError
from pinfold.scaletrust.apps.calls import Keys
from pinfold.scaletrust.errors import BadCiphertext

KEY_SIZE = 32


def protect(keys: Keys, master: str, key: bytes) -> bytes:
    if len(key) != KEY_SIZE:
        raise InputError(f"an AES-256 key has {KEY_SIZE} bytes, not {len(key):,}")
    return keys.encrypt(master, key)


def restore(keys: Keys, master: str, protected: bytes) -> bytes:
    if len(key := keys.decrypt(master, protected)) != KEY_SIZE:
        raise BadCiphertext("the ciphertext holds something other than an AES-256 key")
    return key
