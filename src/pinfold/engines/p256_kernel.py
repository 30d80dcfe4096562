"""P-256 public keys in bulk.

A scalar is sixteen 16-bit digits, and a 64 MiB table holds digit * 2^(16 * row) * G, so a key
is fifteen additions. Many keys advance together, and each step shares one field inversion.

The addition handles neither doubling nor opposite points, and needs neither: it adds a multiple
below 2^(16 * row) to one at or above it, and their sum is below the group's order.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
from numpy.typing import NDArray

from pinfold.engines.compiling import compiled
from pinfold.engines.p256 import G
from pinfold.engines.p256_field import ONE, Limbs, invert, load, multiply, store, subtract, to_limbs

_BATCH = 2048  # the working arrays of one batch stay in the processor's cache
_X, _Y = 0, 4  # a point is a row of eight limbs
_OUT_OF_MONTGOMERY = tuple(map(np.uint64, (1, 0, 0, 0)))


@compiled
def _add_all(points: Limbs, addends: Limbs, wanted: NDArray[np.bool_]) -> None:
    """points[i] += addends[i] wherever it is wanted, with one inversion in all."""
    before = np.empty((len(points), 4), np.uint64)
    product = ONE
    for i in range(len(points)):
        if wanted[i]:
            store(before, i, 0, product)
            product = multiply(product, subtract(load(addends, i, _X), load(points, i, _X)))
    inverse = invert(product)
    for i in range(len(points) - 1, -1, -1):
        if wanted[i]:
            x1, y1 = load(points, i, _X), load(points, i, _Y)
            x2, y2 = load(addends, i, _X), load(addends, i, _Y)
            slope = multiply(subtract(y2, y1), multiply(inverse, load(before, i, 0)))
            inverse = multiply(inverse, subtract(x2, x1))
            x3 = subtract(subtract(multiply(slope, slope), x1), x2)
            store(points, i, _X, x3)
            store(points, i, _Y, subtract(multiply(slope, subtract(x1, x3)), y1))


@cache
def _table() -> Limbs:
    table = np.zeros((16, 2**16, 8), np.uint64)
    power = G
    for row in table:
        for bit in range(16):
            # The digits above 2^bit are those below it, plus this power of two.
            start = 1 << bit
            row[start] = to_limbs(power.x) + to_limbs(power.y)
            sums = row[start + 1 : 2 * start]
            sums[:] = row[start]
            _add_all(sums, row[1:start], np.ones(start - 1, np.bool_))
            power += power
    return table


@compiled
def _multiply_all(table: Limbs, digits: NDArray[np.uint16]) -> NDArray[np.uint8]:
    count = len(digits)
    points = np.zeros((count, 8), np.uint64)
    addends = np.empty((count, 8), np.uint64)
    started = np.zeros(count, np.bool_)
    wanted = np.zeros(count, np.bool_)
    for row in range(16):
        multiples = table[row]
        for i in range(count):
            digit = digits[i, row]
            wanted[i] = started[i] and digit != 0
            target = addends if started[i] else points
            store(target, i, _X, load(multiples, digit, _X))
            store(target, i, _Y, load(multiples, digit, _Y))
            started[i] |= digit != 0
        _add_all(points, addends, wanted)

    encoded = np.empty((count, 33), np.uint8)
    for i in range(count):
        x = multiply(load(points, i, _X), _OUT_OF_MONTGOMERY)
        y = multiply(load(points, i, _Y), _OUT_OF_MONTGOMERY)
        encoded[i, 0] = 2 + (y[0] & np.uint64(1))
        for byte in range(32):
            encoded[i, 32 - byte] = x[byte // 8] >> np.uint64(8 * (byte % 8))
    return encoded


def public_keys(scalars: Sequence[int]) -> list[bytes]:
    """scalar * G, compressed, for scalars from 1 to the group's order less one."""
    keys: list[bytes] = []
    for start in range(0, len(scalars), _BATCH):
        batch = b"".join([k.to_bytes(32, "little") for k in scalars[start : start + _BATCH]])
        encoded = _multiply_all(_table(), np.frombuffer(batch, "<u2").reshape(-1, 16))
        keys += encoded.view("V33").ravel().tolist()
    return keys
