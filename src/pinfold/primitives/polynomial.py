"""Polynomials over a prime field."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest


class Polynomial:
    def __init__(self, coefficients: Iterable[int], prime: int) -> None:
        """The constant term comes first."""
        self.prime = prime
        self.coefficients = [c % prime for c in coefficients]
        while self.coefficients and self.coefficients[-1] == 0:
            self.coefficients.pop()

    @property
    def degree(self) -> int:
        """-1 for the zero polynomial."""
        return len(self.coefficients) - 1

    def __call__(self, x: int) -> int:
        value = 0
        for coefficient in reversed(self.coefficients):
            value = (value * x + coefficient) % self.prime
        return value

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        pairs = zip_longest(self.coefficients, other.coefficients, fillvalue=0)
        return Polynomial((a - b for a, b in pairs), self.prime)

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        product = [0] * (len(self.coefficients) + len(other.coefficients))
        for i, a in enumerate(self.coefficients):
            for j, b in enumerate(other.coefficients):
                product[i + j] += a * b
        return Polynomial(product, self.prime)

    def __divmod__(self, divisor: "Polynomial") -> tuple["Polynomial", "Polynomial"]:
        remainder = list(self.coefficients)
        quotient = [0] * (self.degree - divisor.degree + 1)
        scale = pow(divisor.coefficients[-1], -1, self.prime)
        for i in reversed(range(len(quotient))):
            quotient[i] = remainder[i + divisor.degree] * scale % self.prime
            for j, coefficient in enumerate(divisor.coefficients):
                remainder[i + j] -= quotient[i] * coefficient
        return Polynomial(quotient, self.prime), Polynomial(remainder, self.prime)


def interpolate(points: Sequence[tuple[int, int]], prime: int) -> tuple[Polynomial, Polynomial]:
    """The lowest polynomial through the points, and the one whose roots are their x values."""
    through, vanishing = Polynomial([], prime), Polynomial([1], prime)
    for x, y in points:  # Newton's form: each step fixes one point and keeps the earlier ones
        excess = (through(x) - y) * pow(vanishing(x), -1, prime)
        through -= vanishing * Polynomial([excess], prime)
        vanishing *= Polynomial([-x, 1], prime)
    return through, vanishing
