"""Sums of multiples of P-256 points, by Straus's method with signed digits of five bits.

A point is Jacobian: (X, Y, Z) stands for (X / Z^2, Y / Z^3), and Z = 0 for infinity.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinfold.engines.compiling import compiled
from pinfold.engines.p256 import INFINITY, P, Point, Terms
from pinfold.engines.p256_field import ONE, Limbs, add, invert, load, multiply, store, subtract

_ZERO = tuple(map(np.uint64, (0, 0, 0, 0)))
_WIDTH, _DIGITS, _MULTIPLES = 5, 52, 16
_OFFSET = sum(_MULTIPLES << _WIDTH * i for i in range(_DIGITS))  # makes each digit 16 too large
_FROM_MONTGOMERY = pow(2, -256, P)


def sums(rows: Sequence[Terms]) -> list[Point]:
    places: dict[Point, int] = {}
    which = [places.setdefault(point, len(places)) for row in rows for _, point in row]
    points = b"".join([((v << 256) % P).to_bytes(32, "little") for p in places for v in (p.x, p.y)])
    scalars = b"".join([(k + _OFFSET).to_bytes(34, "little") for row in rows for k, _ in row])
    totals = _sums(
        _multiples(np.frombuffer(points, np.uint64).reshape(-1, 8)),
        np.array(which, np.int64),
        np.frombuffer(scalars, np.uint8).reshape(-1, 34),
        np.cumsum([0, *map(len, rows)]),
    )
    values = [int.from_bytes(v, "little") * _FROM_MONTGOMERY % P for v in totals.view("V32").flat]
    return [Point(x, y) if y else INFINITY for x, y in zip(values[::2], values[1::2], strict=True)]


@compiled
def _double(point: Any) -> Any:
    x, y, z = point
    zz, yy = multiply(z, z), multiply(y, y)
    m = multiply(subtract(x, zz), add(x, zz))
    m = add(add(m, m), m)
    yy = add(yy, yy)
    s = multiply(add(x, x), yy)
    x3 = subtract(multiply(m, m), add(s, s))
    y3 = subtract(multiply(m, subtract(s, x3)), multiply(add(yy, yy), yy))
    return x3, y3, multiply(add(y, y), z)


@compiled
def _add_affine(point: Any, x2: Any, y2: Any) -> Any:
    x, y, z = point
    if z == _ZERO:
        return x2, y2, ONE
    zz = multiply(z, z)
    h, r = subtract(multiply(x2, zz), x), subtract(multiply(y2, multiply(zz, z)), y)
    if h == _ZERO and r == _ZERO:
        return _double(point)
    hh = multiply(h, h)
    hhh, v = multiply(hh, h), multiply(x, hh)
    x3 = subtract(subtract(multiply(r, r), hhh), add(v, v))
    return x3, subtract(multiply(r, subtract(v, x3)), multiply(y, hhh)), multiply(z, h)


@compiled
def _put(rows: Limbs, i: int, point: Any) -> None:
    for part in range(3):
        store(rows, i, 4 * part, point[part])


@compiled
def _affine(points: Limbs) -> Limbs:
    """With one inversion for all. Infinity becomes (0, 0)."""
    out, product = np.zeros((len(points), 8), np.uint64), ONE
    for i in range(len(points)):
        if load(points, i, 8) != _ZERO:
            store(out, i, 0, product)
            product = multiply(product, load(points, i, 8))
    inverse = invert(product)
    for i in range(len(points) - 1, -1, -1):
        if load(points, i, 8) != _ZERO:
            w = multiply(inverse, load(out, i, 0))
            inverse, ww = multiply(inverse, load(points, i, 8)), multiply(w, w)
            store(out, i, 0, multiply(load(points, i, 0), ww))
            store(out, i, 4, multiply(load(points, i, 4), multiply(ww, w)))
    return out


@compiled
def _multiples(points: Limbs) -> Limbs:
    table = np.empty((len(points) * _MULTIPLES, 12), np.uint64)
    for i in range(len(points)):
        total = ONE, ONE, _ZERO
        for k in range(_MULTIPLES):
            total = _add_affine(total, load(points, i, 0), load(points, i, 4))
            _put(table, i * _MULTIPLES + k, total)
    return _affine(table)


@compiled
def _sums(table: Limbs, which: Any, scalars: NDArray[np.uint8], starts: Any) -> Limbs:
    totals = np.empty((len(starts) - 1, 12), np.uint64)
    for row in range(len(totals)):
        total = ONE, ONE, _ZERO
        for bit in range(_WIDTH * (_DIGITS - 1), -1, -_WIDTH):
            for _ in range(_WIDTH):
                total = _double(total)
            for term in range(starts[row], starts[row + 1]):
                low, high = np.int64(scalars[term, bit // 8]), np.int64(scalars[term, bit // 8 + 1])
                digit = ((low | high << 8) >> bit % 8 & 31) - _MULTIPLES
                if digit != 0:
                    entry = which[term] * _MULTIPLES + abs(digit) - 1
                    y = load(table, entry, 4)
                    y = y if digit > 0 else subtract(_ZERO, y)
                    total = _add_affine(total, load(table, entry, 0), y)
        _put(totals, row, total)
    return _affine(totals)
