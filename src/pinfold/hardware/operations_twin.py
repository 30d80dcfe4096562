"""MEASURE frames, answered by this process with the fast engine's libraries.

The engine itself remembers public values that it has seen, so it would time its caches.
"""

import hashlib
import hmac
from collections.abc import Callable
from functools import cache

import pyblst
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pinfold.engines.bls12_381 import G1_GENERATOR
from pinfold.hardware.operations import ASKED, INPUT, MEASUREMENT, Operation

_G2_GENERATOR = bytes.fromhex(
    "93e02b6052719f607dacd3a088274f65596bd0d09920b61ab5da61bbdc7f5049334cf11213945d57e5ac7d055d042b7e"
    "024aa2b2f08f0a91260805272dc51051c6e47ad4fa403b02b4510b647ae3d1770bac0326a805bbefd48056c8c121bdb8"
)
_CURVE, _ECDSA = ec.SECP256R1(), ec.ECDSA(SHA256())


def measure(asked: bytes) -> bytes | None:
    """None if the operation is unknown here, or is to be repeated too often."""
    if len(asked) < ASKED.size:
        return None
    number, times = ASKED.unpack_from(asked)
    if number not in operations() or times > Operation(number).most:
        return None
    once, result = operations()[number], b""
    for _ in range(times):
        result = once()
    return MEASUREMENT.pack(0, result)


@cache
def operations() -> dict[int, Callable[[], bytes]]:
    """The libraries offer no GHASH alone, and no multiplication without its encoding."""
    one, secret = (ec.derive_private_key(k, _CURVE) for k in (1, int.from_bytes(INPUT)))
    generator, signature = _compressed(one), one.sign(INPUT, _ECDSA)
    g1 = pyblst.BlstP1Element().uncompress(G1_GENERATOR)
    g2 = pyblst.BlstP2Element().uncompress(_G2_GENERATOR)
    aes = algorithms.AES(INPUT[:16])
    encryptor, scalar = Cipher(aes, modes.ECB()).encryptor(), int.from_bytes(INPUT, "little")

    def point() -> ec.EllipticCurvePublicKey:
        return ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, generator)

    def pairing() -> bytes:
        value = pyblst.miller_loop(g1, g2)
        return bytes([pyblst.final_verify(value, value)])

    def ecdsa_verify() -> bytes:
        point().verify(signature, INPUT, _ECDSA)
        return b"\1"

    def bls_decode() -> bytes:
        pyblst.BlstP1Element().uncompress(G1_GENERATOR)
        return b"\1"

    return {
        Operation.LAST_REQUEST: bytes,
        Operation.NOTHING: bytes,
        Operation.PAIRING: pairing,
        Operation.ECDSA_VERIFY: ecdsa_verify,
        Operation.ELGAMAL_DECRYPT: lambda: _sha256(secret.exchange(ec.ECDH(), point())),
        Operation.MULTIPLY: lambda: _compressed(
            ec.derive_private_key(int.from_bytes(INPUT), _CURVE)
        ),
        Operation.HMAC: lambda: hmac.digest(INPUT, INPUT, "sha256"),
        Operation.AES_BLOCK: lambda: encryptor.update(bytes(16)),
        Operation.SHA_BLOCK: lambda: _sha256(INPUT),
        Operation.BLS_HASH: lambda: bytes(g2.hash_to_group(INPUT, INPUT).compress()),
        Operation.BLS_MULTIPLY: lambda: bytes(g2.scalar_mul(scalar).compress()),
        Operation.BLS_DECODE: bls_decode,
    }


def _sha256(data: bytes) -> bytes:
    return hashlib.sha256(data).digest()


def _compressed(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
