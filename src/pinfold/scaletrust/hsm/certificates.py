"""What HSMs sign, and how it is checked from their vendor's root key (section II)."""

import hashlib
from typing import TypeVar

import msgspec
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256

from pinfold.common.encoding import Record, pack
from pinfold.errors import Refused

_SCHEME = ec.ECDSA(SHA256())


class Signed(Record):
    statement: bytes
    signature: bytes


class Identity(Record, tag="pinfold/hsm/identity"):
    """The vendor's word about one HSM."""

    key: bytes
    log_key: bytes  # wrapped, for the vendor's other HSMs
    log_format: str


class KeyFacts(Record, tag="pinfold/hsm/key"):
    """An HSM's word about an RSA private key that it holds."""

    modulus: bytes
    exponent: bytes
    flags: dict[int, bool]


class Verdict(Record, tag="pinfold/hsm/verdict"):
    """An HSM's word about a page of another's log."""

    question: bytes
    holds: bool


class Certified(Record):
    """A statement, and the identity of the HSM that made it."""

    identity: Signed
    said: Signed


S = TypeVar("S", Identity, KeyFacts, Verdict)


def sign(key: ec.EllipticCurvePrivateKey, statement: Identity | KeyFacts | Verdict) -> Signed:
    return Signed(packed := pack(statement), key.sign(packed, _SCHEME))


def read(key: bytes, signed: Signed, kind: type[S]) -> S:
    try:
        public = ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), key)
        public.verify(signed.signature, signed.statement, _SCHEME)
        return msgspec.msgpack.decode(signed.statement, type=kind)
    except (InvalidSignature, ValueError, msgspec.DecodeError):
        raise Refused("a certificate does not lead back to the HSM's vendor") from None


def question(log_key: bytes, mac: bytes, page: bytes) -> bytes:
    return hashlib.sha256(pack((log_key, mac, page))).digest()
