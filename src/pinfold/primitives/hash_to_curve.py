"""A random oracle onto P-256: the suite P256_XMD:SHA-256_SSWU_RO_ of RFC 9380."""

from pinfold.engines.engine import Engine
from pinfold.engines.p256 import B, InvalidPoint, P, Point
from pinfold.primitives.elgamal import xor

_A, _Z = -3, -10
_FIELD_BYTES = 48


def hash_to_curve(engine: Engine, message: bytes, domain: bytes) -> Point:
    uniform = expand_message(engine, message, domain, 2 * _FIELD_BYTES)
    first, second = (int.from_bytes(uniform[i:][:_FIELD_BYTES]) % P for i in (0, _FIELD_BYTES))
    return _map(engine, first) + _map(engine, second)


def expand_message(engine: Engine, message: bytes, domain: bytes, size: int) -> bytes:
    """Section 5.3.1."""
    if len(domain) > 255:
        domain = engine.sha256(b"H2C-OVERSIZE-DST-" + domain)
    domain += bytes([len(domain)])
    start = engine.sha256(bytes(64) + message + size.to_bytes(2) + b"\0" + domain)
    blocks = [bytes(32)]
    while 32 * (len(blocks) - 1) < size:
        blocks.append(engine.sha256(xor(start, blocks[-1]) + bytes([len(blocks)]) + domain))
    return b"".join(blocks[1:])[:size]


def _map(engine: Engine, u: int) -> Point:
    """Section 6.6.2. One of two values of x is on the curve, and y has the parity of u."""
    t = _Z * u * u % P
    denominator = (t * t + t) % P
    if denominator:
        x = -B * (denominator + 1) * pow(_A * denominator, -1, P) % P
    else:
        x = B * pow(_Z * _A, -1, P) % P
    try:
        return engine.point(bytes([2 + u % 2]) + x.to_bytes(32))
    except InvalidPoint:
        return engine.point(bytes([2 + u % 2]) + (t * x % P).to_bytes(32))
