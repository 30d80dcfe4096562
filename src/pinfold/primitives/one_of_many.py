"""Proves that an ElGamal ciphertext holds one of a list of points, without showing which.

Groth and Kohlweiss, "One-out-of-Many Proofs: Or How to Leak a Secret and Spend a Coin", Figure 2,
whose symbols these are. Dividing the ciphertext by each point of the list gives N commitments, one
of which is to zero. The prover commits to the n bits of its index, and the proof grows with n.

The commitments here are whole ciphertexts, (r * G, r * X + M), so that one r is proved for both
halves. Larch's Figure 11 has a separate proof for each, which nothing ties together: a client
that knows the key can pass both with a ciphertext that decrypts to nothing.
"""

from collections.abc import Sequence
from functools import cache
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Bytes32, Bytes33, Record, pack
from pinfold.common.randomness import Random
from pinfold.engines import new_engine
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import INFINITY, ORDER, G, InvalidPoint, Point, Terms
from pinfold.primitives.elgamal import secret_key
from pinfold.primitives.hash_to_curve import hash_to_curve
from pinfold.primitives.hashing import hash_to_scalar

Ciphertext = tuple[Point, Point]


class Commitments(Record):
    """For one bit of the index."""

    c_l: Bytes33
    c_a: Bytes33
    c_b: Bytes33
    c_d1: Bytes33
    c_d2: Bytes33


class Responses(Record):
    f: Bytes32
    z_a: Bytes32
    z_b: Bytes32


class Proof(Record):
    commitments: Annotated[list[Commitments], Meta(max_length=32)]
    responses: Annotated[list[Responses], Meta(max_length=32)]
    z_d: Bytes32


def prove(
    engine: Engine,
    key: Point,
    ciphertext: Ciphertext,
    points: Sequence[Point],
    witness: tuple[int, int],
    context: bytes,
    rng: Random,
) -> Proof:
    """The witness is the point's index in the list, and the ciphertext's randomness."""
    (index, randomness), n, h = witness, _bits(points), _second_generator()
    bits = [index >> j & 1 for j in range(n)]
    r, a, s, t, rho = ([secret_key(rng) for _ in range(n)] for _ in range(5))

    # p_i(x) is the product over j of f_j(x) = l_j * x + a_j, or of x - f_j(x) where bit j of i
    # is 0. Only p_index has degree n. The lower coefficients of all of them add up to zero.
    p = [[1]]
    for j in range(n):
        factors = (-a[j], 1 - bits[j]), (a[j], bits[j])
        p = [_times(polynomial, *factor) for factor in factors for polynomial in p]

    rows: list[Terms] = []
    for j in range(n):
        lower = _over(points, [-polynomial[j] for polynomial in p])
        rows += [(bits[j], G), (r[j], h)], [(a[j], G), (s[j], h)], [(bits[j] * a[j], G), (t[j], h)]
        rows += [(rho[j], G)], [(rho[j], key), *lower]
    encoded = [point.encode() for point in engine.sums(*rows)]
    commitments = [Commitments(*encoded[5 * j : 5 * j + 5]) for j in range(n)]

    x = _challenge(engine, key, ciphertext, points, context, commitments)
    responses = []
    for j in range(n):
        f = bits[j] * x + a[j]
        responses.append(Responses(*map(_encode, (f, r[j] * x + s[j], r[j] * (x - f) + t[j]))))
    z_d = randomness * x**n - sum(rho[k] * x**k for k in range(n))
    return Proof(commitments, responses, _encode(z_d))


def verify(
    engine: Engine,
    key: Point,
    ciphertext: Ciphertext,
    points: Sequence[Point],
    context: bytes,
    proof: Proof,
) -> bool:
    n, h = _bits(points), _second_generator()
    if not points or INFINITY in (key, *ciphertext, *points):
        return False
    if len(proof.commitments) != n or len(proof.responses) != n:
        return False
    scalars = [[int.from_bytes(v) for v in (z.f, z.z_a, z.z_b)] for z in proof.responses]
    z_d = int.from_bytes(proof.z_d)
    if max(z_d, *map(max, scalars)) >= ORDER:
        return False
    x = _challenge(engine, key, ciphertext, points, context, proof.commitments)

    rows: list[Terms] = []  # each must add up to nothing
    first, second, p = [(x**n, ciphertext[0]), (-z_d, G)], [(x**n, ciphertext[1]), (-z_d, key)], [1]
    for j, (c, (f, z_a, z_b)) in enumerate(zip(proof.commitments, scalars, strict=True)):
        try:
            c_l, c_a, c_b, c_d1, c_d2 = map(engine.point, (c.c_l, c.c_a, c.c_b, c.c_d1, c.c_d2))
        except InvalidPoint:
            return False
        rows.append([(x, c_l), (1, c_a), (-f, G), (-z_a, h)])  # f answers for c_l
        rows.append([(x - f, c_l), (1, c_b), (-z_b, h)])  # which holds a bit
        first.append((-(x**j), c_d1))
        second.append((-(x**j), c_d2))
        p = [value * factor % ORDER for factor in (x - f, f) for value in p]
    second += _over(points, [-value for value in p])
    return all(total == INFINITY for total in engine.sums(*rows, first, second))


def _bits(points: Sequence[Point]) -> int:
    return max(1, (len(points) - 1).bit_length())


def _over(points: Sequence[Point], scalars: list[int]) -> Terms:
    """The list is filled to a power of two with copies of its last point."""
    last = len(points) - 1
    return list(zip([*scalars[:last], sum(scalars[last:])], points, strict=True))


def _times(polynomial: list[int], constant: int, slope: int) -> list[int]:
    pairs = zip([*polynomial, 0], [0, *polynomial], strict=True)
    return [(same * constant + below * slope) % ORDER for same, below in pairs]


def _encode(scalar: int) -> bytes:
    return (scalar % ORDER).to_bytes(32)


@cache
def _second_generator() -> Point:
    return hash_to_curve(new_engine(), b"", b"pinfold/one-of-many/generator")


def _challenge(
    engine: Engine,
    key: Point,
    ciphertext: Ciphertext,
    points: Sequence[Point],
    context: bytes,
    commitments: list[Commitments],
) -> int:
    statement = [point.encode() for point in (key, *ciphertext, *points)]
    return hash_to_scalar(engine, "one-of-many/challenge", pack([context, statement, commitments]))
