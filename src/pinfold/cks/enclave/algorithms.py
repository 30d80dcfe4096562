"""The two kinds of key (section 5.1.3). An RSA key is kept as its primes, which halves a row."""

from functools import lru_cache

from cryptography.exceptions import InternalError, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed
from cryptography.hazmat.primitives.serialization import Encoding, PrivateFormat, PublicFormat

from pinfold.cks import channel
from pinfold.cks.messages import KeyType
from pinfold.common.randomness import Random
from pinfold.errors import InputError

Private = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey

_PRIME = 192  # bytes
_HASHES = {
    each.name: Prehashed(each)
    for each in (hashes.SHA224(), hashes.SHA256(), hashes.SHA384(), hashes.SHA512())
}
_ECDSA = {name: ec.ECDSA(each, deterministic_signing=True) for name, each in _HASHES.items()}
_PADDINGS = {
    "oaep": padding.OAEP(padding.MGF1(hashes.SHA256()), hashes.SHA256(), None),
    "pkcs1": padding.PKCS1v15(),
}


def generate(type: KeyType, rng: Random) -> bytes:
    """OpenSSL draws an RSA key's primes itself, so only P-256 keys replay from a seed."""
    key = channel.new_key(rng) if type == "p256" else rsa.generate_private_key(65537, 16 * _PRIME)
    return secret_of(key)[1]


def may_be_slow(der: bytes) -> bool:
    """To import."""
    return len(der) > 2 * _PRIME


def imported(der: bytes) -> tuple[KeyType, bytes]:
    try:
        key = serialization.load_der_private_key(der, None, unsafe_skip_rsa_key_validation=True)
        kept = secret_of(key)
        serialization.load_der_private_key(der, None)  # slow, so only once the size is known
    except InputError:
        raise
    except (TypeError, ValueError, InternalError, UnsupportedAlgorithm):
        raise InputError("the key is not a valid private key in PKCS#8") from None
    return kept


def secret_of(key: object) -> tuple[KeyType, bytes]:
    """Raises an InputError that names any other kind of key."""
    if isinstance(key, ec.EllipticCurvePrivateKey):
        if isinstance(key.curve, ec.SECP256R1):
            return "p256", pkcs8(key)
        kind = f"on the curve {key.curve.name}"
    elif isinstance(key, rsa.RSAPrivateKey):
        numbers, kind = key.private_numbers(), f"RSA-{key.key_size}"
        p, q, e = numbers.p, numbers.q, numbers.public_numbers.e
        if key.key_size == 16 * _PRIME:
            if max(p, q).bit_length() <= 8 * _PRIME and e < 2**32:
                return "rsa3072", p.to_bytes(_PRIME) + q.to_bytes(_PRIME) + e.to_bytes(4)
            kind += " with uneven primes or a very large exponent"
    else:
        kind = type(key).__name__.removesuffix("PrivateKey")
    raise InputError(f"the key is {kind}; a store takes RSA-3072 and P-256")


@lru_cache(maxsize=256)
def loaded(type: KeyType, secret: bytes) -> Private:
    if type == "p256":
        key = serialization.load_der_private_key(secret, None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        return key
    p, q, e = (int.from_bytes(secret[at : at + _PRIME]) for at in range(0, len(secret), _PRIME))
    d, public = rsa.rsa_recover_private_exponent(e, p, q), rsa.RSAPublicNumbers(e, p * q)
    numbers = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public)
    return numbers.private_key(unsafe_skip_rsa_key_validation=True)


def pkcs8(key: Private) -> bytes:
    return key.private_bytes(Encoding.DER, PrivateFormat.PKCS8, serialization.NoEncryption())


def public_pem(type: KeyType, secret: bytes) -> str:
    public = loaded(type, secret).public_key()
    return public.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()


def sign(type: KeyType, secret: bytes, digest: bytes, hash: str) -> bytes:
    """ECDSA in DER, or PKCS#1 v1.5."""
    if len(digest) != (size := _HASHES[hash].digest_size):
        raise InputError(f"a {hash} digest has {size} bytes, not {len(digest):,}")
    key = loaded(type, secret)
    if isinstance(key, rsa.RSAPrivateKey):
        return key.sign(digest, _PADDINGS["pkcs1"], _HASHES[hash])
    return key.sign(digest, _ECDSA[hash])


def decrypt(type: KeyType, secret: bytes, ciphertext: bytes, scheme: str) -> bytes | None:
    """For P-256, the shared secret of ECDH.

    None if OAEP is wrong. For wrong PKCS#1 padding OpenSSL makes up bytes, so as to be no oracle.
    """
    key = loaded(type, secret)
    if isinstance(key, ec.EllipticCurvePrivateKey):
        try:
            return channel.agree(key, ciphertext)
        except ValueError:
            raise InputError(
                "a P-256 key decrypts a point on its curve, which this is not"
            ) from None
    if len(ciphertext) != 2 * _PRIME:
        raise InputError(f"an RSA-3072 ciphertext has {2 * _PRIME} bytes, not {len(ciphertext):,}")
    try:
        return key.decrypt(ciphertext, _PADDINGS[scheme])
    except ValueError:
        return None
