"""A trust anchor on a token. Its objects are those whose labels hold its random identity."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from pkcs11 import KDF, Attribute, KeyType, Mechanism, MechanismFlag, ObjectClass

from pinfold.engines.p256 import Point
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.copies import Records
from pinfold.hardware.features import Clock, Feature, Key, Unsupported
from pinfold.hardware.quote import Quote

_P256 = bytes.fromhex("06082a8648ce3d030107")  # the curve's object identifier, in DER
_USES = {
    Key.SIGNING: MechanismFlag.SIGN | MechanismFlag.VERIFY,
    Key.AGREEMENT: MechanismFlag.DERIVE,
}
_KEYS = tuple(key.value for key in _USES)
_RECORD = "record"

Sessions = Callable[[], AbstractContextManager[Any]]


def make_keys(session: Any, identity: bytes) -> None:
    """Only for a new anchor: a later pair would not be the one that others have on record."""
    curve = session.create_domain_parameters(KeyType.EC, {Attribute.EC_PARAMS: _P256}, local=True)
    for key, uses in _USES.items():
        curve.generate_keypair(
            label=_label(identity, key.value),
            store=True,
            capabilities=uses,
            public_template={Attribute.PRIVATE: True},  # or destroying it would take no PIN
            private_template={Attribute.SENSITIVE: True, Attribute.EXTRACTABLE: False},
        )


def destroy_all(session: Any, identity: bytes) -> None:
    _destroy(session, identity, (*_KEYS, _RECORD))


def _destroy(session: Any, identity: bytes, parts: tuple[str, ...]) -> None:
    for part in parts:
        for found in _find(session, _label(identity, part)):
            found.destroy()


def _label(identity: bytes, part: str) -> str:
    return f"pinfold/{identity.hex()}/{part}"


def _find(session: Any, label: str, kind: ObjectClass | None = None) -> list[Any]:
    of_kind = {} if kind is None else {Attribute.CLASS: kind}
    return list(session.get_objects(of_kind | {Attribute.LABEL: label}))


class _DataObjects:
    """The medium of the records: a private data object for each copy."""

    def __init__(self, sessions: Sessions, label: str) -> None:
        self._sessions, self._label = sessions, label

    def occupied(self) -> list[Any]:
        with self._sessions() as session:
            return _find(session, self._label, ObjectClass.DATA)

    def load(self, place: Any) -> bytes:
        with self._sessions() as session:
            return bytes(self._live(session, place)[Attribute.VALUE])

    def add(self, copy: bytes, taken: list[Any]) -> Any:
        with self._sessions() as session:
            return session.create_object(
                {
                    Attribute.CLASS: ObjectClass.DATA,
                    Attribute.TOKEN: True,
                    Attribute.PRIVATE: True,
                    Attribute.LABEL: self._label,
                    Attribute.VALUE: copy,
                }
            )

    def erase(self, place: Any) -> None:
        with self._sessions() as session:
            self._live(session, place).destroy()

    def _live(self, session: Any, place: Any) -> Any:
        """After a new login, an old handle could name another's object."""
        if place.session is not session:
            raise DeviceUnavailable(f"the token {session.token.label!r} was reconnected")
        return place


class TokenAnchor:
    # PKCS#11 has no attestation, and SoftHSM has neither of its optional hardware features.
    lacks = frozenset({Feature.COUNTER, Feature.CLOCK, Feature.QUOTE})

    def __init__(self, sessions: Sessions, identity: bytes, name: str) -> None:
        self._sessions, self._identity, self._name = sessions, identity, name
        self._records = Records(_DataObjects(sessions, _label(identity, _RECORD)), name)

    def read(self, name: str) -> bytes | None:
        return self._records.read(name)

    def write(self, name: str, value: bytes) -> None:
        self._records.write(name, value)

    def counter(self) -> int:
        raise _lacking(Feature.COUNTER)

    def increment(self) -> int:
        raise _lacking(Feature.COUNTER)

    def clock(self) -> Clock:
        raise _lacking(Feature.CLOCK)

    def quote(self, nonce: bytes) -> Quote:
        raise _lacking(Feature.QUOTE)

    def public_key(self, key: Key) -> bytes:
        if key not in _USES:
            raise _lacking(Feature.QUOTE)
        with self._sessions() as session:
            public = self._half(session, key, ObjectClass.PUBLIC_KEY)
            point = public[Attribute.EC_POINT]  # in DER, or on some bare
        return Point(int.from_bytes(point[-64:-32]), int.from_bytes(point[-32:])).encode()

    def sign(self, message: bytes) -> bytes:
        digest = hashlib.sha256(message).digest()
        with self._sessions() as session:
            pair = self._half(session, Key.SIGNING).sign(digest, mechanism=Mechanism.ECDSA)
        half = len(pair) // 2
        return bytes(pair[:half].rjust(32, b"\0") + pair[half:].rjust(32, b"\0"))

    def agree(self, point: bytes) -> bytes:
        peer = Point.decode(point)
        with self._sessions() as session:
            shared = self._half(session, Key.AGREEMENT).derive_key(
                KeyType.GENERIC_SECRET,
                256,
                capabilities=MechanismFlag(0),
                mechanism=Mechanism.ECDH1_DERIVE,
                mechanism_param=(KDF.NULL, None, b"\4" + peer.x.to_bytes(32) + peer.y.to_bytes(32)),
                template={Attribute.SENSITIVE: False, Attribute.EXTRACTABLE: True},
            )
            try:
                return bytes(shared[Attribute.VALUE])
            finally:
                shared.destroy()

    def check_keys(self) -> None:
        with self._sessions() as session:
            for key in _USES:
                self._half(session, key)

    def erase_keys(self) -> None:
        with self._sessions() as session:
            _destroy(session, self._identity, _KEYS)

    def _half(self, session: Any, key: Key, kind: ObjectClass = ObjectClass.PRIVATE_KEY) -> Any:
        if found := _find(session, _label(self._identity, key.value), kind):
            return found[0]
        half = "private" if kind == ObjectClass.PRIVATE_KEY else "public"
        raise DeviceUnavailable(f"{self._name}: the {half} {key.value} key is gone")


def _lacking(feature: Feature) -> Unsupported:
    return Unsupported(f"a PKCS#11 anchor has no {feature.value}")
