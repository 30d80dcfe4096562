"""The one-round channel of section 4.1: a request to an attested key, and its reply.

Each request has a key pair of its own, and so a key that seals only it and its reply.
"""

import hashlib

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pinfold.common.encoding import Malformed
from pinfold.common.randomness import Random

CURVE, ECDH = ec.SECP256R1(), ec.ECDH()
HEADER_SIZE = 9  # the version, and 8 bytes of the context's hash
_POINT_END = HEADER_SIZE + 65
_REQUEST, _REPLY = bytes(12), (1).to_bytes(12)
_PADDING = 256


def new_key(rng: Random) -> ec.EllipticCurvePrivateKey:
    return ec.derive_private_key(1 + int.from_bytes(rng(48)) % (CURVE.group_order - 1), CURVE)


def point_of(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)


def agree(key: ec.EllipticCurvePrivateKey, point: bytes) -> bytes:
    """Raises ValueError for what is no point."""
    return key.exchange(ECDH, ec.EllipticCurvePublicKey.from_encoded_point(CURVE, point))


class Channel:
    """Either end. The context is what the enclave said in its quote."""

    def __init__(self, context: bytes) -> None:
        digest = hashlib.sha256(context).digest()
        self.header, self._prefix = b"\1" + digest[:8], b"pinfold/cks/channel\0" + digest

    def seal(self, receiver: bytes, message: bytes, rng: Random) -> tuple[bytes, bytes]:
        """The request, and the key to its reply."""
        own = new_key(rng)
        key = self._key(point := point_of(own), agree(own, receiver))
        return self.header + point + AESGCM(key).encrypt(_REQUEST, message, None), key

    def open(self, own: ec.EllipticCurvePrivateKey, request: bytes) -> tuple[bytes, bytes]:
        """The message, and the key to its reply."""
        point = request[HEADER_SIZE:_POINT_END]
        try:
            key = self._key(point, agree(own, point))
            return AESGCM(key).decrypt(_REQUEST, request[_POINT_END:], None), key
        except (InvalidTag, ValueError):
            raise Malformed("the request is not sealed for this enclave") from None

    def _key(self, point: bytes, shared: bytes) -> bytes:
        return hashlib.sha256(self._prefix + point + shared).digest()


def padded(json: bytes) -> bytes:
    """So that a length gives away neither a name's nor a refusal."""
    return json + b" " * (-len(json) % _PADDING)


def seal_reply(key: bytes, json: bytes) -> bytes:
    return AESGCM(key).encrypt(_REPLY, padded(json), None)


def open_reply(key: bytes, reply: bytes) -> bytes:
    try:
        return AESGCM(key).decrypt(_REPLY, reply, None)
    except InvalidTag:
        raise Malformed("the reply is not the enclave's answer to this request") from None
