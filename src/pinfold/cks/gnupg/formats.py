"""Keys, digests and signatures, between GnuPG's forms and the store's."""

import hashlib
from functools import lru_cache

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pinfold.cks.enclave.algorithms import Private, secret_of
from pinfold.cks.gnupg import sexp
from pinfold.cks.gnupg.failures import CardError, Code
from pinfold.cks.messages import Hash, KeyType
from pinfold.errors import InputError

Public = ec.EllipticCurvePublicKey | rsa.RSAPublicKey

RSA, ECDH, ECDSA = 1, 18, 19  # OpenPGP's numbers
NAMES: dict[KeyType, str] = {"p256": "nistp256", "rsa3072": "rsa3072"}
MAX_TIME = 2**32 - 1

_CURVE = ec.SECP256R1()
_CURVE_NAMES = b"NIST P-256", b"nistp256", b"prime256v1", b"secp256r1", b"1.2.840.10045.3.1.7"
_CURVE_OID = bytes.fromhex("2a8648ce3d030107")
_FIELD = 2**256 - 2**224 + 2**192 + 2**96 - 1
_KDF = bytes.fromhex("03010807")  # SHA-256 and AES-128 (RFC 6637, section 9)
_RSA_BYTES = 384
_HASHES: dict[int, tuple[Hash, int]] = {  # by size, with the end of each one's OID
    28: ("sha224", 4),
    32: ("sha256", 1),
    48: ("sha384", 2),
    64: ("sha512", 3),
}


@lru_cache(maxsize=1024)
def public_key(pem: str) -> Public:
    key = serialization.load_pem_public_key(pem.encode())
    if not isinstance(key, Public):
        raise ValueError("the key is neither RSA nor elliptic")
    return key


def public_sexp(key: Public) -> bytes:
    if isinstance(key, ec.EllipticCurvePublicKey):
        return sexp.encode(
            [b"public-key", [b"ecc", [b"curve", _CURVE_NAMES[0]], [b"q", _point(key)]]]
        )
    n, e = key.public_numbers().n, key.public_numbers().e
    return sexp.encode([b"public-key", [b"rsa", [b"n", _signed(n)], [b"e", _signed(e)]]])


def keygrip(key: Public) -> str:
    """Libgcrypt's name for a key: a hash of its modulus, or of its curve and point."""
    if isinstance(key, rsa.RSAPublicKey):
        return _sha1(_signed(key.public_numbers().n))
    base = ec.derive_private_key(1, _CURVE).public_key()
    x, y = base.public_numbers().x, base.public_numbers().y
    parts = {
        b"p": _FIELD.to_bytes(32),
        b"a": (_FIELD - 3).to_bytes(32),
        b"b": ((y**2 - x**3 + 3 * x) % _FIELD).to_bytes(32),
        b"g": _point(base),
        b"n": _CURVE.group_order.to_bytes(32),
        b"q": _point(key),
    }
    return _sha1(b"".join(sexp.encode([name, value]) for name, value in parts.items()))


def fingerprint(key: Public, algorithm: int, created: int) -> str:
    """Of version 4 (RFC 4880, section 12.2)."""
    if isinstance(key, rsa.RSAPublicKey):
        material = _mpi(key.public_numbers().n) + _mpi(key.public_numbers().e)
    else:
        material = bytes([len(_CURVE_OID)]) + _CURVE_OID + _mpi(int.from_bytes(_point(key)))
        material += _KDF if algorithm == ECDH else b""
    packet = b"\x04" + created.to_bytes(4) + bytes([algorithm]) + material
    return _sha1(b"\x99" + len(packet).to_bytes(2) + packet)


def private_key(data: bytes) -> tuple[Private, int]:
    """What `keytocard` sends: a key, and when it was made."""
    parts = sexp.pairs(sexp.decode(data))
    if (curve := parts.get(b"curve")) and curve not in _CURVE_NAMES:
        name = curve[:40].decode(errors="replace")
        raise CardError(Code.PUBKEY_ALGO, f"the key is on {name}; a store takes RSA-3072 and P-256")
    try:
        numbers = {name: int.from_bytes(value) for name, value in parts.items()}
        key = ec.derive_private_key(numbers[b"d"], _CURVE) if curve else _rsa_key(numbers)
        if not 0 <= (created := int(parts[b"created-at"])) <= MAX_TIME:
            raise ValueError
    except (KeyError, ValueError, ArithmeticError):
        raise CardError(Code.BAD_SECKEY, "the key lacks a part, or has a wrong one") from None
    try:
        secret_of(key)
    except InputError as error:
        raise CardError(Code.PUBKEY_ALGO, str(error)) from None
    return key, created


def digest_in(data: bytes) -> tuple[bytes, Hash]:
    """gpg-agent sends a digest either bare or in a DigestInfo."""
    for size, (name, arc) in _HASHES.items():
        header = f"30{size + 17:02x}300d06096086480165030402{arc:02x}050004{size:02x}"
        if len(data) >= size and data[:-size] in (b"", bytes.fromhex(header)):
            return data[-size:], name
    raise CardError(Code.DIGEST_ALGO, "a store signs only SHA-224, SHA-256, SHA-384 and SHA-512")


def card_signature(type: KeyType, signature: bytes) -> bytes:
    if type == "rsa3072":
        return signature
    return b"".join(half.to_bytes(32) for half in decode_dss_signature(signature))


def store_ciphertext(type: KeyType, data: bytes) -> bytes:
    """GnuPG writes RSA's as a signed number, so it may be a byte longer or shorter."""
    return data.lstrip(b"\0").rjust(_RSA_BYTES, b"\0") if type == "rsa3072" else data


def card_plaintext(type: KeyType, plaintext: bytes) -> bytes:
    """0x41 marks a point of which only x is given."""
    return plaintext if type == "rsa3072" else b"\x41" + plaintext


def _rsa_key(numbers: dict[bytes, int]) -> rsa.RSAPrivateKey:
    """The enclave checks the key's arithmetic."""
    n, e, d, p, q = (numbers[name] for name in (b"n", b"e", b"d", b"p", b"q"))
    public = rsa.RSAPublicNumbers(e, n)
    private = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
    return private.private_key(unsafe_skip_rsa_key_validation=True)


def _point(key: ec.EllipticCurvePublicKey) -> bytes:
    return key.public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


def _signed(number: int) -> bytes:
    return number.to_bytes(number.bit_length() // 8 + 1)


def _mpi(number: int) -> bytes:
    return number.bit_length().to_bytes(2) + number.to_bytes((number.bit_length() + 7) // 8)


def _sha1(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest().upper()
