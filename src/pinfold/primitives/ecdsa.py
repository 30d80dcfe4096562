"""ECDSA on P-256 with SHA-256 (FIPS 186-5), with the deterministic nonces of RFC 6979.

A signature is r, then s, in 32 bytes each.
"""

from collections.abc import Iterator

from pinfold.engines.engine import Engine
from pinfold.engines.p256 import INFINITY, ORDER, InvalidPoint


def sign(engine: Engine, secret: int, message: bytes) -> bytes:
    e = int.from_bytes(engine.sha256(message)) % ORDER
    nonces = _nonces(engine, secret, e)
    while True:
        k = next(nonces)
        r = int.from_bytes(engine.public_key(k)[1:]) % ORDER
        s = pow(k, -1, ORDER) * (e + r * secret) % ORDER
        if r and s:
            return r.to_bytes(32) + s.to_bytes(32)


def verify(engine: Engine, public: bytes, message: bytes, signature: bytes) -> bool:
    r, s = int.from_bytes(signature[:32]), int.from_bytes(signature[32:])
    if len(signature) != 64 or not (0 < r < ORDER and 0 < s < ORDER):
        return False
    e = int.from_bytes(engine.sha256(message))
    w = pow(s, -1, ORDER)
    try:
        point = engine.linear_combination(e * w, r * w, public)
    except InvalidPoint:
        return False
    return point != INFINITY and point.x % ORDER == r


def _nonces(engine: Engine, secret: int, e: int) -> Iterator[int]:
    """RFC 6979, section 3.2."""
    v, k = b"\1" * 32, bytes(32)
    for separator in (b"\0", b"\1"):
        k = engine.hmac(k, v + separator + secret.to_bytes(32) + e.to_bytes(32))
        v = engine.hmac(k, v)
    while True:
        v = engine.hmac(k, v)
        if 0 < int.from_bytes(v) < ORDER:
            yield int.from_bytes(v)
        k = engine.hmac(k, v + b"\0")
        v = engine.hmac(k, v)
