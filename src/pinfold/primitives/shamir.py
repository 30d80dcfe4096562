"""Shamir's secret sharing, with Gao's decoder to correct wrong shares.

The field is the smallest prime above 2^256, so any 32 bytes are a valid secret and a valid
share: a share has no redundancy by which a right decryption could be told from a wrong one.
"""

from collections.abc import Iterable
from typing import NamedTuple

from pinfold.common.randomness import Random, below
from pinfold.errors import InputError
from pinfold.primitives.polynomial import Polynomial, interpolate

PRIME = 2**256 + 297
SIZE = 32


class Share(NamedTuple):
    x: int  # the share's index, from 1; the secret itself lies at 0
    value: bytes


class TooManyErrors(ValueError):
    """No polynomial of the right degree passes through enough of the shares."""


def split(secret: bytes, threshold: int, count: int, rng: Random) -> list[Share]:
    """Shares of a secret of up to 32 bytes. Any `threshold` of them give it back."""
    if not 1 <= threshold <= count:
        raise InputError(f"the threshold must be from 1 to the number of shares, {count}")
    if len(secret) > SIZE:
        raise InputError(f"a secret is at most {SIZE} bytes")
    while True:
        coefficients = [int.from_bytes(secret)] + [below(PRIME, rng) for _ in range(threshold - 1)]
        values = list(map(Polynomial(coefficients, PRIME), range(1, count + 1)))
        if max(values) < 2**256:  # each fails with chance 2^-247
            return [Share(x, y.to_bytes(SIZE)) for x, y in enumerate(values, start=1)]


def combine(shares: Iterable[Share], threshold: int, size: int = SIZE) -> bytes:
    """The secret, as `size` bytes. Of m shares, up to (m - threshold) // 2 may be wrong."""
    points = [(x, int.from_bytes(value)) for x, value in shares]
    indices = {x for x, _ in points}
    if not all(0 < x < PRIME for x in indices):
        raise InputError("share indices start at 1; index 0 is the secret")
    if len(indices) < len(points):
        raise InputError("a share index is repeated")
    if not 1 <= threshold <= len(points):
        raise InputError(f"{len(points)} shares do not meet a threshold of {threshold}")
    polynomial, _ = interpolate(points[:threshold], PRIME)
    if any(polynomial(x) != y % PRIME for x, y in points[threshold:]):
        polynomial = _decode(points, threshold)
    secret = polynomial(0)
    if secret >= 256**size:
        raise TooManyErrors(f"the shares do not give a secret of {size} bytes")
    return secret.to_bytes(size)


def _decode(points: list[tuple[int, int]], threshold: int) -> Polynomial:
    """Shuhong Gao, "A New Algorithm for Decoding Reed-Solomon Codes"."""
    remainder, previous = interpolate(points, PRIME)
    # Run Euclid's algorithm half way. The cofactor then vanishes at the wrong shares.
    locator, previous_locator = Polynomial([1], PRIME), Polynomial([], PRIME)
    while 2 * remainder.degree >= len(points) + threshold:
        quotient, rest = divmod(previous, remainder)
        previous, remainder = remainder, rest
        previous_locator, locator = locator, previous_locator - quotient * locator
    polynomial, rest = divmod(remainder, locator)
    if rest.degree >= 0 or polynomial.degree >= threshold:
        raise TooManyErrors("too many of the shares are wrong")
    return polynomial
