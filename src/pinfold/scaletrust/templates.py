"""The attributes of each kind of key (Table I). None is left to a token's default."""

from pinfold.scaletrust.hsm.commands import Template
from pinfold.scaletrust.hsm.cryptoki import Attribute as A
from pinfold.scaletrust.hsm.cryptoki import Class, KeyType, Mechanism

P256 = bytes.fromhex("06082a8648ce3d030107")  # the curve's object identifier, in DER
EXPONENT = 65537

_ANY = A.TOKEN, A.MODIFIABLE, A.COPYABLE, A.DERIVE
_PRIVATE = *_ANY, A.EXTRACTABLE, A.DECRYPT, A.SIGN, A.UNWRAP
_SECRET = *_PRIVATE, A.ENCRYPT, A.VERIFY, A.WRAP
_PUBLIC = *_ANY, A.ENCRYPT, A.VERIFY, A.WRAP


def secret(*allowed: A, kind: KeyType = KeyType.AES) -> Template:
    return _key(Class.SECRET_KEY, kind, _SECRET, allowed) | {A.SENSITIVE: True}


def private(kind: KeyType, *allowed: A) -> Template:
    return _key(Class.PRIVATE_KEY, kind, _PRIVATE, allowed) | {A.SENSITIVE: True}


def public(kind: KeyType) -> Template:
    template = _key(Class.PUBLIC_KEY, kind, _PUBLIC, ())
    if kind == KeyType.EC:
        return template | {A.EC_PARAMS: P256}
    return template | {A.MODULUS_BITS: 2048, A.PUBLIC_EXPONENT: EXPONENT.to_bytes(3)}


def stored(label: bytes) -> Template:
    """A master key, as it rests: only data."""
    return {A.CLASS: Class.DATA, A.TOKEN: True, A.PRIVATE: True, A.LABEL: label}


def _key(kind: Class, type: KeyType, flags: tuple[A, ...], allowed: tuple[A, ...]) -> Template:
    template: Template = {flag: flag in allowed for flag in flags}
    return template | {A.CLASS: kind, A.KEY_TYPE: type, A.PRIVATE: True}


SHARED_SECRET = secret(A.WRAP)
PAD = secret(A.EXTRACTABLE, A.UNWRAP)
NEW_KEK = secret(A.EXTRACTABLE, A.WRAP)
KEK = secret(A.UNWRAP)
DATA = secret(A.EXTRACTABLE, kind=KeyType.GENERIC_SECRET)

KINDS = {"aes": KeyType.AES, "p256": KeyType.EC, "rsa2048": KeyType.RSA}


def master(type: str, *allowed: A) -> Template:
    """It may do only what its one operation needs."""
    return secret(*allowed) if type == "aes" else private(KINDS[type], *allowed)


def signing(type: str, pss: object) -> Mechanism:
    rsa = Mechanism.RSA_PKCS_PSS if pss else Mechanism.RSA_PKCS
    return Mechanism.ECDSA if type == "p256" else rsa


WRAP_ONLY: dict[int, bool] = {
    flag: value for flag, value in SHARED_SECRET.items() if isinstance(value, bool)
}
VHSM_KEY: Template = private(KeyType.RSA, A.TOKEN, A.UNWRAP) | {
    A.UNWRAP_TEMPLATE: WRAP_ONLY,
    A.ALLOWED_MECHANISMS: Mechanism.RSA_PKCS_OAEP,
}
VHSM_FLAGS: dict[int, bool] = {
    **dict.fromkeys((A.LOCAL, A.SENSITIVE, A.NEVER_EXTRACTABLE, A.UNWRAP), True),
    **dict.fromkeys((A.MODIFIABLE, A.COPYABLE, A.DECRYPT, A.SIGN, A.DERIVE), False),
}
