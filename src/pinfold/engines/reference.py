"""The reference engine: P-256 in plain Python, and BLS12-381 from py_ecc."""

import hashlib
from collections.abc import Callable, Sequence

from pinfold.engines.bls12_381 import Element
from pinfold.engines.engine import Engine
from pinfold.engines.p256 import INFINITY, G, InvalidPoint, Point, Terms
from pinfold.engines.py_ecc_parts import codec, curve, hash_to_G2


class ReferenceEngine(Engine):
    def __init__(self) -> None:
        super().__init__(PyEccGroups())

    def _public_keys(self, scalars: Sequence[int]) -> list[bytes]:
        return [(scalar * G).encode() for scalar in scalars]

    def _diffie_hellman(self, scalar: int, point: bytes) -> bytes:
        return (scalar * Point.decode(point)).x.to_bytes(32)

    def _linear_combination(self, a: int, b: int, point: bytes) -> Point:
        return a * G + b * Point.decode(point)

    def _sums(self, rows: Sequence[Terms]) -> list[Point]:
        return [sum((scalar * point for scalar, point in row), INFINITY) for row in rows]


class PyEccGroups:
    generator: Element = curve.G1

    def decode_g1(self, data: bytes) -> Element:
        return _decode(codec.pubkey_to_G1, data, 48)

    def decode_g2(self, data: bytes) -> Element:
        return _decode(codec.signature_to_G2, data, 96)

    def encode(self, point: Element) -> bytes:
        in_g2 = isinstance(point[0], curve.FQ2)
        return bytes(codec.G2_to_signature(point) if in_g2 else codec.G1_to_pubkey(point))

    def add(self, left: Element, right: Element) -> Element:
        return curve.add(left, right)

    def negate(self, point: Element) -> Element:
        return curve.neg(point)

    def multiply(self, scalar: int, point: Element) -> Element:
        return curve.multiply(point, scalar)

    def hash_to_g2(self, message: bytes, domain: bytes) -> Element:
        sha256: Element = hashlib.sha256  # py_ecc annotates the constructor as an instance
        return hash_to_G2(message, domain, sha256)

    def pairings_equal(self, a1: Element, a2: Element, b1: Element, b2: Element) -> bool:
        # e(a1, a2) * e(-b1, b2) = 1, which needs only one final exponentiation.
        left = curve.pairing(a2, a1, final_exponentiate=False)
        right = curve.pairing(b2, curve.neg(b1), final_exponentiate=False)
        return curve.final_exponentiate(left * right) == curve.FQ12.one()


def _decode(decompress: Callable[[Element], Element], data: bytes, size: int) -> Element:
    try:
        if len(data) == size and codec.subgroup_check(point := decompress(data)):
            return point
    except ValueError:
        pass
    raise InvalidPoint("not a BLS12-381 group element")
