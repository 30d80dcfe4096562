"""The published firmware's BLS signatures. Insecure, and unlike the standard in two ways.

The sign bit compares values in Montgomery form, and a digest's point keeps its cofactor. So
py_ecc does the arithmetic, since it takes points outside the prime-order groups.
"""

from collections.abc import Iterable
from functools import cache, reduce

from pinfold.engines.bls12_381 import Element
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import InvalidPoint
from pinfold.engines.py_ecc_parts import codec, curve
from pinfold.safetypin.published.ciphers import sha256

_P: int = curve.field_modulus
_COMPRESSED, _LARGE = 0x80, 0x20
_CLEAR_COFACTOR = 0xD201000000010001  # h_eff of G1, in RFC 9380


@cache
def public_key(secret: int) -> bytes:
    return _encode(curve.multiply(curve.G2, secret))


def sign(secret: int, digest: bytes) -> bytes:
    return _encode(curve.multiply(_digest_point(digest), secret))


def aggregate(points: Iterable[bytes]) -> bytes:
    """The sum of public keys, or of signatures. Raises InvalidPoint."""
    return _encode(reduce(curve.add, map(decode, points)))


def verify(engine: Engine, key: bytes, digest: bytes, signature: bytes) -> bool:
    """A pairing ignores the cofactor's part of a G1 point, so clearing it changes no verdict."""
    bls = engine.bls

    def cleared(point: Element) -> Element:
        return bls.decode_g1(codec.G1_to_pubkey(curve.multiply(point, _CLEAR_COFACTOR)))

    try:
        key_point, signed = decode(key), decode(signature)
        if curve.is_inf(key_point):
            return curve.is_inf(curve.multiply(signed, _CLEAR_COFACTOR))
        return bls.pairings_equal(
            cleared(_digest_point(digest)),
            bls.decode_g2(codec.G2_to_signature(key_point)),
            cleared(signed),
            bls.decode_g2(codec.G2_to_signature(curve.G2)),
        )
    except InvalidPoint:
        return False


def decode(data: bytes) -> Element:
    """A point of either curve, by its length. Raises InvalidPoint."""
    read: Element = codec.pubkey_to_G1 if len(data) == 48 else codec.signature_to_G2
    try:
        point = read(data)
    except ValueError:
        raise InvalidPoint("not a point on BLS12-381") from None
    return point if curve.is_inf(point) else _with_sign(point, large=bool(data[0] & _LARGE))


def is_compressed(data: bytes) -> bool:
    return bool(data[0] & _COMPRESSED)


def _encode(point: Element) -> bytes:
    in_g2 = isinstance(point[0], curve.FQ2)
    data: bytes = codec.G2_to_signature(point) if in_g2 else codec.G1_to_pubkey(point)
    if curve.is_inf(point):
        return data
    return bytes([data[0] & ~_LARGE | _LARGE * _is_large(point)]) + data[1:]


def _is_large(point: Element) -> bool:
    y: Element = curve.normalize(point)[1]
    parts = [int(part) for part in reversed(y.coeffs)] if isinstance(y, curve.FQ2) else [int(y)]
    return [(part << 384) % _P for part in parts] > [(-part << 384) % _P for part in parts]


def _with_sign(point: Element, *, large: bool) -> Element:
    return point if _is_large(point) == large else curve.neg(point)


def _digest_point(digest: bytes) -> Element:
    stretched = sha256(b"\0\0", digest) + sha256(b"\1\0", digest)
    x = int.from_bytes(stretched[:48]) % 2**381 % _P
    while pow(y := pow(x**3 + 4, (_P + 1) // 4, _P), 2, _P) != (x**3 + 4) % _P:
        x += 1
    return _with_sign((curve.FQ(x), curve.FQ(y), curve.FQ(1)), large=False)
