"""What an application asks of a key service."""

from typing import Protocol

from pinfold.scaletrust.private_keys import EcKey, RsaKey
from pinfold.scaletrust.results import DataKey


class Keys(Protocol):
    """A `Tenant`, or a `PlainTenant`."""

    def encrypt(self, name: str, data: bytes) -> bytes: ...

    def decrypt(self, name: str, ciphertext: bytes) -> bytes: ...

    def generate_data_key(self, name: str) -> DataKey: ...

    def private_key(self, name: str) -> RsaKey | EcKey: ...
