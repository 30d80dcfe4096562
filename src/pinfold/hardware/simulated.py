"""All that a simulated anchor does beyond keeping records."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature

from pinfold.common import randomness
from pinfold.common.encoding import Bytes32, Format, Record
from pinfold.engines.p256 import ORDER, Point
from pinfold.hardware.features import Clock, Feature, Key
from pinfold.hardware.quote import Quote, simulated_statement


class _Resident(Record):
    seed: Bytes32  # of the keys
    count: int = 0


_RESIDENT = Format[_Resident]("counter and keys of a simulated anchor", _Resident)


class Simulated(ABC):
    """Draws no randomness and stores nothing until a key or the counter is first used."""

    lacks: frozenset[Feature] = frozenset()

    def __init__(
        self, rng: randomness.Random = randomness.system, now: Callable[[], float] = time.time
    ) -> None:
        self._rng, self._now = rng, now

    @abstractmethod
    def _load_resident(self) -> bytes | None: ...

    @abstractmethod
    def _save_resident(self, data: bytes) -> None: ...

    def counter(self) -> int:
        return self._resident().count

    def increment(self) -> int:
        old = self._resident()
        self._save_resident(_RESIDENT.encode(_Resident(old.seed, old.count + 1)))
        return old.count + 1

    def clock(self) -> Clock:
        return Clock(restarts=0, milliseconds=int(1000 * self._now()))

    def public_key(self, key: Key) -> bytes:
        numbers = self._key(key).public_key().public_numbers()
        return Point(numbers.x, numbers.y).encode()

    def sign(self, message: bytes) -> bytes:
        return self._sign(Key.SIGNING, message)

    def agree(self, point: bytes) -> bytes:
        peer = Point.decode(point)
        public = ec.EllipticCurvePublicNumbers(peer.x, peer.y, ec.SECP256R1()).public_key()
        return self._key(Key.AGREEMENT).exchange(ec.ECDH(), public)

    def check_keys(self) -> None:
        self._resident()

    def erase_keys(self) -> None:
        self._save_resident(_RESIDENT.encode(_Resident(self._rng(32), self.counter())))

    def quote(self, nonce: bytes) -> Quote:
        statement = simulated_statement(nonce, self.clock())
        return Quote(statement, self._sign(Key.ATTESTATION, statement))

    def _sign(self, key: Key, message: bytes) -> bytes:
        scheme = ec.ECDSA(hashes.SHA256(), deterministic_signing=True)
        r, s = decode_dss_signature(self._key(key).sign(message, scheme))
        return r.to_bytes(32) + s.to_bytes(32)

    def _key(self, key: Key) -> ec.EllipticCurvePrivateKey:
        wide = hashlib.sha512(self._resident().seed + key.value.encode()).digest()
        return ec.derive_private_key(1 + int.from_bytes(wide) % (ORDER - 1), ec.SECP256R1())

    def _resident(self) -> _Resident:
        if (data := self._load_resident()) is None:
            self._save_resident(data := _RESIDENT.encode(_Resident(self._rng(32))))
        return _RESIDENT.load(data)
