"""Multiplies a point by a secret, with a proof that it is the secret of a public key.

Chaum and Pedersen, "Wallet Databases with Observers".
"""

from pinfold.common.encoding import Bytes32, Bytes33, Record
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import INFINITY, ORDER, G, InvalidPoint, Point
from pinfold.primitives.elgamal import secret_key
from pinfold.primitives.hashing import hash_to_scalar


class Product(Record):
    point: Bytes33
    challenge: Bytes32
    response: Bytes32


def multiply(engine: Engine, secret: int, base: Point, rng: Random) -> Product:
    r = secret_key(rng)
    public, product, a, b = engine.sums([(secret, G)], [(secret, base)], [(r, G)], [(r, base)])
    c = _challenge(engine, public, base, product, a, b)
    return Product(product.encode(), c.to_bytes(32), ((r - c * secret) % ORDER).to_bytes(32))


def checked(engine: Engine, public: Point, base: Point, claim: Product) -> Point | None:
    """The product, if its proof holds."""
    c, z = int.from_bytes(claim.challenge), int.from_bytes(claim.response)
    try:
        product = engine.point(claim.point)
    except InvalidPoint:
        return None
    a, b = engine.sums([(z, G), (c, public)], [(z, base), (c, product)])
    if z >= ORDER or INFINITY in (a, b):
        return None
    return product if c == _challenge(engine, public, base, product, a, b) else None


def _challenge(engine: Engine, *points: Point) -> int:
    return hash_to_scalar(engine, "equal-logs/challenge", b"".join(p.encode() for p in points))
