"""A tenant's signing key, as one of `cryptography`'s private keys."""

from collections.abc import Callable
from typing import Any, NoReturn, Self

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.asymmetric.padding import MGF1, PSS, PKCS1v15
from cryptography.hazmat.primitives.asymmetric.utils import Prehashed

from pinfold.scaletrust.signing import HASHES, PublicKey, Scheme

Signer = Callable[[Scheme, bytes], bytes]


class _Held:
    def __init__(self, public: Any, signer: Signer) -> None:
        self._public, self._signer = public, signer

    def public_key(self) -> Any:
        return self._public

    @property
    def key_size(self) -> int:
        return int(self._public.key_size)

    def private_numbers(self) -> NoReturn:
        raise TypeError("the private key stays in the HSM")

    def private_bytes(self, *_: object, **__: object) -> NoReturn:
        self.private_numbers()

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class RsaKey(_Held, rsa.RSAPrivateKey):
    def sign(self, data: Any, padding: Any, algorithm: Any) -> bytes:
        hash, digest = _hashed(data, algorithm)
        if isinstance(padding, PKCS1v15):
            return self._signer(Scheme(hash), digest)
        if not (isinstance(padding, PSS) and isinstance(padding.mgf, MGF1)):
            raise UnsupportedAlgorithm("the HSM signs with PKCS#1 v1.5 or PSS")
        if padding.mgf._algorithm.name != hash:
            raise UnsupportedAlgorithm("the HSM's PSS masks with the hash that it signs with")
        longest, salt = self.key_size // 8 - len(digest) - 2, padding._salt_length
        salt = (
            len(digest)
            if salt is PSS.DIGEST_LENGTH
            else longest
            if salt is PSS.MAX_LENGTH
            else salt
        )
        if not isinstance(salt, int) or salt > longest:
            raise ValueError(f"the salt's length must be given, and be at most {longest}")
        return self._signer(Scheme(hash, salt), digest)

    def decrypt(self, ciphertext: bytes, padding: Any) -> NoReturn:
        raise UnsupportedAlgorithm("this key only signs: the host would see what it decrypted")


class EcKey(_Held, ec.EllipticCurvePrivateKey):
    @property
    def curve(self) -> ec.EllipticCurve:
        return ec.SECP256R1()

    def sign(self, data: Any, signature_algorithm: Any) -> bytes:
        if (
            not isinstance(signature_algorithm, ec.ECDSA)
            or signature_algorithm.deterministic_signing
        ):
            raise UnsupportedAlgorithm("the HSM signs with randomised ECDSA")
        hash, digest = _hashed(data, signature_algorithm.algorithm)
        return self._signer(Scheme(hash), digest)

    def exchange(self, algorithm: Any, peer_public_key: Any) -> NoReturn:
        raise UnsupportedAlgorithm("this key only signs: the host would see the shared secret")


def held(public: PublicKey, signer: Signer) -> RsaKey | EcKey:
    return (RsaKey if isinstance(public, rsa.RSAPublicKey) else EcKey)(public, signer)


def _hashed(data: bytes, algorithm: hashes.HashAlgorithm | Prehashed) -> tuple[str, bytes]:
    inner = algorithm._algorithm if isinstance(algorithm, Prehashed) else algorithm
    if (name := getattr(inner, "name", None)) not in HASHES:
        raise UnsupportedAlgorithm(f"the HSM's hashes are {', '.join(HASHES)}")
    return str(name), bytes(data) if inner is not algorithm else Scheme(str(name)).digest(data)
