"""What the HSM is given to sign, and how its signatures are checked."""

import hashlib
import io
from typing import BinaryIO, NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils

from pinfold.common.arguments import among
from pinfold.errors import InputError
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.hsm.cryptoki import Mask, Mechanism
from pinfold.scaletrust.templates import EXPONENT

PublicKey = rsa.RSAPublicKey | ec.EllipticCurvePublicKey

HASHES = {each.name: each for each in (hashes.SHA256(), hashes.SHA384(), hashes.SHA512())}
_DIGEST_INFO = {  # RFC 8017, section 9.2
    "sha256": "3031300d060960864801650304020105000420",
    "sha384": "3041300d060960864801650304020205000430",
    "sha512": "3051300d060960864801650304020305000440",
}


class Scheme(NamedTuple):
    hash: str = "sha256"
    salt: int | None = None  # its length, for RSA with PSS

    @classmethod
    def named(cls, hash: str, pss: bool) -> "Scheme":
        name = among(tuple(HASHES), hash, "the hash")
        return cls(name, HASHES[name].digest_size if pss else None)

    def digest(self, data: bytes | BinaryIO) -> bytes:
        if isinstance(data, bytes | bytearray | memoryview):
            return hashlib.new(self.hash, data).digest()
        if not isinstance(data, io.BufferedIOBase | io.RawIOBase):
            raise InputError(f"what is signed is bytes or a binary file, not {type(data).__name__}")
        return hashlib.file_digest(data, self.hash).digest()

    @property
    def pss(self) -> tuple[int, int, int] | None:
        name = self.hash.upper()
        return None if self.salt is None else (Mechanism[name], Mask[name], self.salt)

    def input(self, type: str, digest: bytes) -> bytes:
        if type == "p256" and self.salt is not None:
            raise InputError("PSS is for RSA keys")
        if len(digest) != (size := HASHES[self.hash].digest_size):
            raise InputError(f"a {self.hash} digest has {size} bytes, not {len(digest):,}")
        is_bare = type == "p256" or self.salt is not None
        return digest if is_bare else bytes.fromhex(_DIGEST_INFO[self.hash]) + digest

    def verifies(self, key: PublicKey, digest: bytes, signature: bytes) -> bool:
        hash = HASHES[self.hash]
        pss = padding.PSS(padding.MGF1(hash), padding.PSS.AUTO)
        try:
            if isinstance(key, rsa.RSAPublicKey):
                scheme = padding.PKCS1v15() if self.salt is None else pss
                key.verify(signature, digest, scheme, utils.Prehashed(hash))
            else:
                key.verify(signature, digest, ec.ECDSA(utils.Prehashed(hash)))
        except InvalidSignature:
            return False
        return True


def encoded(type: str, signature: bytes) -> bytes:
    """ECDSA's goes from PKCS#11's form to DER."""
    if type != "p256":
        return signature
    half = len(signature) // 2
    return utils.encode_dss_signature(*map(int.from_bytes, (signature[:half], signature[half:])))


def public_key(key: m.KeyInfo) -> PublicKey:
    if key.type == "aes":
        raise InputError("an AES key has no public half, and does not sign")
    try:
        if key.type == "p256":
            return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), key.public)
        return rsa.RSAPublicNumbers(EXPONENT, int.from_bytes(key.public)).public_key()
    except ValueError:
        raise InputError(
            "the tenant's file is damaged: this key's public half is not valid"
        ) from None
