"""The curve P-256 (FIPS 186-5) in plain Python: y^2 = x^3 - 3x + B over the integers mod P."""

from collections.abc import Sequence
from dataclasses import dataclass

P = 2**256 - 2**224 + 2**192 + 2**96 - 1
B = 0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B
ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551


class InvalidPoint(ValueError):
    """The bytes do not encode an element of the group."""


@dataclass(frozen=True, slots=True)
class Point:
    """An affine point. (0, 0) is not on the curve, and stands for the point at infinity."""

    x: int
    y: int

    def __neg__(self) -> "Point":
        return Point(self.x, -self.y % P)

    def __add__(self, other: "Point") -> "Point":
        if self == INFINITY:
            return other
        if other == INFINITY:
            return self
        if self.x != other.x:
            slope = (other.y - self.y) * pow(other.x - self.x, -1, P) % P
        elif self.y == other.y:
            slope = (3 * self.x**2 - 3) * pow(2 * self.y, -1, P) % P
        else:
            return INFINITY
        x = (slope**2 - self.x - other.x) % P
        return Point(x, (slope * (self.x - x) - self.y) % P)

    def __sub__(self, other: "Point") -> "Point":
        return self + -other

    def __rmul__(self, scalar: int) -> "Point":
        """Double and add, from the top bit down."""
        total = INFINITY
        for bit in f"{scalar % ORDER:b}":
            total += total
            if bit == "1":
                total += self
        return total

    def encode(self) -> bytes:
        """The 33-byte compressed form of SEC 1: the parity of y, then x."""
        if self == INFINITY:
            raise InvalidPoint("the point at infinity has no encoding")
        return bytes([2 + self.y % 2]) + self.x.to_bytes(32)

    @classmethod
    def decode(cls, data: bytes) -> "Point":
        if len(data) != 33 or data[0] not in (2, 3):
            raise InvalidPoint("not a compressed P-256 point")
        x = int.from_bytes(data[1:])
        square = curve_equation(x)
        y = pow(square, (P + 1) // 4, P)  # a square root if there is one, as P = 3 mod 4
        if x >= P or y * y % P != square:
            raise InvalidPoint("not a point on P-256")
        return cls(x, y if y % 2 == data[0] % 2 else P - y)


def curve_equation(x: int) -> int:
    """The value of y^2 at x."""
    return (x**3 - 3 * x + B) % P


Terms = Sequence[tuple[int, Point]]
"""Scalars, each with the point that it multiplies."""

INFINITY = Point(0, 0)
G = Point(
    0x6B17D1F2E12C4247F8BCE6E563A440F277037D812DEB33A0F4A13945D898C296,
    0x4FE342E2FE1A7F9B8EE7EB4A7C0F9E162BCE33576B315ECECBB6406837BF51F5,
)
