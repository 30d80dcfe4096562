"""The master key, which lies in the trust anchor under the password (section 3).

It is the only thing that is ever really erased. All else is deleted by losing its path from here.
"""

import hashlib

from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

from pinfold.common.encoding import Bytes16, Bytes32, Format, Record, pack
from pinfold.common.pins import canonical_new_pin, canonical_pin
from pinfold.common.randomness import Random
from pinfold.errors import DeviceUnavailable, StoreDamaged
from pinfold.hardware.anchor import TrustAnchor
from pinfold.holepunch.errors import WrongAnchor, WrongPassword
from pinfold.holepunch.sealing import KEY_SIZE, seal, unseal
from pinfold.holepunch.settings import Settings

RECORD = "holepunch"


class _Wrapped(Record):
    store: Bytes16
    settings_digest: Bytes32
    generation: int
    salt: Bytes16  # here, and not in the store, so that one write changes the password
    sealed_key: bytes


_WRAPPED = Format[_Wrapped]("record of a Holepunch anchor", _Wrapped)


class Master:
    def __init__(self, anchor: TrustAnchor, store: bytes, settings: Settings, rng: Random) -> None:
        """Follow it with `create` or `unlock`."""
        self._anchor, self._store, self._settings, self._rng = anchor, store, settings, rng
        self.key, self.generation = b"", 0  # how many keys came before this one
        self._salt = self._wrapping_key = b""

    def create(self, password: str) -> None:
        self.choose_password(password)
        self._keep(self._rng(KEY_SIZE), 0)

    def unlock(self, password: str) -> None:
        """Changes nothing."""
        typed, data = canonical_pin(password, "password"), self._anchor.read(RECORD)
        if not data:
            raise WrongAnchor("the anchor holds no master key; it is not this store's")
        wrapped = _WRAPPED.load(data)
        if wrapped.store != self._store:
            raise WrongAnchor("the anchor belongs to another store")
        if wrapped.settings_digest != self._settings_digest():
            raise StoreDamaged("the store's settings have been changed since it was made")
        wrapping_key = self._stretch(typed, wrapped.salt)
        key = unseal(wrapping_key, wrapped.sealed_key, self._context(wrapped.generation))
        if key is None:
            raise WrongPassword("wrong password")
        self.key, self.generation = key, wrapped.generation
        self._salt, self._wrapping_key = wrapped.salt, wrapping_key

    def choose_password(self, password: str) -> None:
        """It takes effect with the next write of the anchor."""
        typed, self._salt = canonical_new_pin(password, "password"), self._rng(16)
        self._wrapping_key = self._stretch(typed, self._salt)

    def rewrap(self) -> None:
        self._keep(self.key, self.generation)

    def replace(self, key: bytes) -> None:
        """Erases the old key. This is the step that cannot be undone."""
        self._keep(key, self.generation + 1)

    def _keep(self, key: bytes, generation: int) -> None:
        sealed = seal(self._wrapping_key, key, self._context(generation), self._rng)
        wrapped = _Wrapped(self._store, self._settings_digest(), generation, self._salt, sealed)
        try:
            self._anchor.write(RECORD, _WRAPPED.encode(wrapped))
        except DeviceUnavailable:  # a device is opened anew after a failure
            self._anchor.write(RECORD, _WRAPPED.encode(wrapped))
        self.key, self.generation = key, generation

    def _stretch(self, password: bytes, salt: bytes) -> bytes:
        memory = self._settings.password_memory_kib
        lanes = 4 if memory >= 1024 else 1
        kdf = Argon2id(salt=salt, length=KEY_SIZE, iterations=3, lanes=lanes, memory_cost=memory)
        return kdf.derive(password)

    def _context(self, generation: int) -> bytes:
        return self._store + generation.to_bytes(8)

    def _settings_digest(self) -> bytes:
        s = self._settings
        bound = s.scheme, s.size, round(s.batch_seconds * 1e3), round(s.grace_seconds * 1e3)
        rest = s.refresh_every, s.keep_history, s.password_memory_kib
        return hashlib.sha256(pack((*bound, *rest))).digest()
