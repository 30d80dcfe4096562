"""Bit matrices and 128-bit blocks in bulk. The references are in `primitives/blocks.py`."""

import numpy as np
from numpy.typing import NDArray

from pinfold.engines.circuit import Bits
from pinfold.engines.compiling import compiled

Words = NDArray[np.uint64]
_STRIP = 32  # squares of 64 by 64 bits that turn together, so that each step is a vector loop


def transpose(matrix: Words, out: Words | None = None) -> Words:
    if out is None:
        out = np.empty((64 * matrix.shape[1], len(matrix) // 64), np.uint64)
    _transpose(np.ascontiguousarray(matrix), out)
    return out


@compiled
def _transpose(matrix: Words, out: Words) -> None:
    squares = np.zeros(64 * _STRIP, np.uint64)
    for start in range(0, matrix.shape[1], _STRIP):
        count = min(_STRIP, matrix.shape[1] - start)
        for band in range(len(matrix) // 64):
            for row in range(64):
                source = matrix[64 * band + row, start : start + count]
                target = squares[row * _STRIP :]
                for k in range(count):
                    target[k] = source[k]
            _turn(squares)
            for k in range(count):
                column = out[64 * (start + k) :]
                for row in range(64):
                    column[row, band] = squares[row * _STRIP + k]


@compiled
def _turn(squares: Words) -> None:
    """Swaps the off-diagonal quarters of each square, then those of each quarter, and so on."""
    half, mask = 32, np.uint64(2**32 - 1)
    while half:
        shift = np.uint64(half)
        for top in range(0, 64, 2 * half):
            upper, lower = squares[top * _STRIP :], squares[(top + half) * _STRIP :]
            for k in range(half * _STRIP):
                moved = ((upper[k] >> shift) ^ lower[k]) & mask
                upper[k] ^= moved << shift
                lower[k] ^= moved
        half //= 2
        mask ^= mask << np.uint64(half)


@compiled
def add_where(target: Words, bits: Bits, blocks: Words) -> None:
    step = 1 if len(blocks) == len(target) else 0
    for i in range(len(target)):
        mask = np.uint64(0) - np.uint64(bits[i])
        target[i, 0] ^= blocks[i * step, 0] & mask
        target[i, 1] ^= blocks[i * step, 1] & mask
