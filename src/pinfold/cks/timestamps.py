"""A time server's signed answer to a nonce (section 8.4): its key, the time, and a signature."""

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256

from pinfold.cks.channel import CURVE, point_of

NONCE_SIZE = 32
MAX_SIZE = 256
_SCHEME = ec.ECDSA(SHA256(), deterministic_signing=True)
_DOMAIN = b"pinfold/cks/time\0"


def stamp(key: ec.EllipticCurvePrivateKey, nonce: bytes, seconds: float) -> bytes:
    time = int(1000 * seconds).to_bytes(8)
    return point_of(key) + time + key.sign(_DOMAIN + time + nonce, _SCHEME)


def key_in(answer: bytes) -> bytes:
    return answer[:65]


def milliseconds(key: bytes, nonce: bytes, answer: bytes) -> int | None:
    """None unless that key's holder has answered that nonce."""
    time, signature = answer[65:73], answer[73:]
    try:
        public = ec.EllipticCurvePublicKey.from_encoded_point(CURVE, key)
        public.verify(signature, _DOMAIN + time + nonce, _SCHEME)
    except (InvalidSignature, ValueError):
        return None
    return int.from_bytes(time)
