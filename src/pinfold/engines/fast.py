"""The fast engine: OpenSSL for P-256, numba kernels for work in bulk, blst for BLS12-381."""

from collections.abc import Sequence
from functools import lru_cache
from typing import ClassVar

import pyblst
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pinfold.engines.bls12_381 import G1_GENERATOR, Element
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import INFINITY, ORDER, InvalidPoint, P, Point, Terms, curve_equation

_CURVE = ec.SECP256R1()

# The kernel takes as long to start as OpenSSL takes over this many keys, so a process that
# has not yet asked for more is better off without it. Small batches never gain from it.
_KERNEL_PAYS_AFTER = 100_000
_SMALLEST_BATCH = 64
_SUMS_PAY_AFTER = 5_000  # terms, likewise


class FastEngine(Engine):
    compiles = True
    _batched_keys: ClassVar[int] = 0
    _summed_terms: ClassVar[int] = 0

    @staticmethod
    def prefer_kernels() -> None:
        """For a process that will run long enough to repay their start."""
        FastEngine._batched_keys += _KERNEL_PAYS_AFTER
        FastEngine._summed_terms += _SUMS_PAY_AFTER

    def __init__(self) -> None:
        super().__init__(BlstGroups())
        self._last_key: tuple[int, ec.EllipticCurvePrivateKey] | None = None

    def _public_keys(self, scalars: Sequence[int]) -> list[bytes]:
        if len(scalars) >= _SMALLEST_BATCH:
            FastEngine._batched_keys += len(scalars)
            if FastEngine._batched_keys > _KERNEL_PAYS_AFTER:
                from pinfold.engines import p256_kernel

                return p256_kernel.public_keys(scalars)
        return [
            _private(scalar).public_key().public_bytes(Encoding.X962, PublicFormat.CompressedPoint)
            for scalar in scalars
        ]

    def _diffie_hellman(self, scalar: int, point: bytes) -> bytes:
        if self._last_key is None or self._last_key[0] != scalar:  # one key often meets many
            self._last_key = scalar, _private(scalar)
        return self._last_key[1].exchange(ec.ECDH(), _public(point))

    def _linear_combination(self, a: int, b: int, point: bytes) -> Point:
        first = _affine(_private(a).public_key()) if a else INFINITY
        return first + _multiply(b, _public(point))

    def _sums(self, rows: Sequence[Terms]) -> list[Point]:
        FastEngine._summed_terms += sum(map(len, rows))
        if FastEngine._summed_terms > _SUMS_PAY_AFTER:
            from pinfold.engines import p256_sums_kernel

            return p256_sums_kernel.sums(rows)
        return [sum((_multiply(k, _public(p.encode())) for k, p in row), INFINITY) for row in rows]

    def point(self, encoded: bytes) -> Point:
        return _affine(_public(encoded))


def _private(scalar: int) -> ec.EllipticCurvePrivateKey:
    return ec.derive_private_key(scalar, _CURVE)


@lru_cache(maxsize=2**12)
def _public(point: bytes) -> ec.EllipticCurvePublicKey:
    try:
        if len(point) == 33:
            return ec.EllipticCurvePublicKey.from_encoded_point(_CURVE, point)
    except ValueError:
        pass
    raise InvalidPoint("not a compressed P-256 point")


def _affine(key: ec.EllipticCurvePublicKey) -> Point:
    numbers = key.public_numbers()
    return Point(numbers.x, numbers.y)


def _multiply(scalar: int, key: ec.EllipticCurvePublicKey) -> Point:
    """scalar * Q. OpenSSL yields only x, so y is solved from the x of (scalar + 1) * Q."""
    q = _affine(key)
    if scalar in (0, 1, ORDER - 1):
        return {0: INFINITY, 1: q, ORDER - 1: -q}[scalar]
    x, next_x = (int.from_bytes(_private(k).exchange(ec.ECDH(), key)) for k in (scalar, scalar + 1))
    # The chord rule: (y - q.y)^2 = (next_x + x + q.x) * (x - q.x)^2, where y^2 is known.
    chord = (next_x + x + q.x) * (x - q.x) ** 2
    return Point(x, (curve_equation(x) + q.y**2 - chord) * pow(2 * q.y, -1, P) % P)


class BlstGroups:
    generator: Element = pyblst.BlstP1Element().uncompress(G1_GENERATOR)
    _last_pairing: ClassVar[tuple[bytes, bool]] = b"", False  # see the caches below

    def decode_g1(self, data: bytes) -> Element:
        return _uncompress(pyblst.BlstP1Element, data)

    def decode_g2(self, data: bytes) -> Element:
        return _uncompress(pyblst.BlstP2Element, data)

    def encode(self, point: Element) -> bytes:
        return bytes(point.compress())

    def add(self, left: Element, right: Element) -> Element:
        return left + right

    def negate(self, point: Element) -> Element:
        return -point

    def multiply(self, scalar: int, point: Element) -> Element:
        return point.scalar_mul(scalar)

    def hash_to_g2(self, message: bytes, domain: bytes) -> Element:
        return _hash_to_g2(message, domain)

    def pairings_equal(self, a1: Element, a2: Element, b1: Element, b2: Element) -> bool:
        key = b"".join(map(self.encode, (a1, a2, b1, b2)))
        if (last := BlstGroups._last_pairing)[0] != key:
            equal = pyblst.final_verify(pyblst.miller_loop(a1, a2), pyblst.miller_loop(b1, b2))
            last = BlstGroups._last_pairing = key, bool(equal)
        return last[1]


# Simulated HSMs share a process, and thousands in a row hash, decode and pair the same public
# values. Each is still metered for it.


@lru_cache(maxsize=4)
def _hash_to_g2(message: bytes, domain: bytes) -> Element:
    return pyblst.BlstP2Element().hash_to_group(message, domain)


@lru_cache(maxsize=1024)
def _uncompress(group: Element, data: bytes) -> Element:
    try:
        return group().uncompress(data)
    except ValueError:
        raise InvalidPoint("not a BLS12-381 group element") from None
