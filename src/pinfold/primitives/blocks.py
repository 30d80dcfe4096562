"""Arrays of 64-bit words: bit matrices, and lists of 128-bit blocks.

Bits count from the lowest of the first word. A block is a row of two words.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinfold.engines.circuit import Bits
from pinfold.engines.engine import Engine
from pinfold.engines.twins import has_twin

Words = NDArray[np.uint64]
BLOCK = 16


def words_for(bits: int) -> int:
    return (bits + 63) // 64


def raw(words: NDArray[Any]) -> memoryview:
    """The bytes of an array, which is not copied if it is contiguous."""
    return words.reshape(-1).view(np.uint8).data


def blocks_in(data: bytes | memoryview) -> Words:
    return np.frombuffer(data, np.uint64).reshape(-1, 2)


def stretch(engine: Engine, seed: bytes, *shape: int) -> Words:
    """Pseudorandom words from a seed of 16 bytes."""
    words = np.empty(shape, np.uint64)
    engine.keystream(seed, raw(words))
    return words


def permute(engine: Engine, key: bytes, blocks: Words) -> Words:
    out = np.empty((len(blocks) + 1, 2), np.uint64)
    engine.permute(key, raw(blocks), raw(out))
    return out[:-1]


def linear_hashes(engine: Engine, key: bytes, rows: Words) -> Words:
    """A block for each row: the row as a polynomial over GF(2^128), at a point that `key` picks.

    That is GHASH. GMAC adds a constant to it, which is the GMAC of zeros.
    """
    tags = [engine.gmac(key, raw(row)) for row in (np.zeros(rows[0].size, np.uint64), *rows)]
    return blocks_in(b"".join(tags[1:])) ^ blocks_in(tags[0])


@has_twin("bit_kernel")
def transpose(engine: Engine, matrix: Words, out: Words | None = None) -> Words:
    """Of a bit matrix whose rows number a multiple of 64."""
    bits = np.unpackbits(np.ascontiguousarray(matrix).view(np.uint8), axis=1, bitorder="little")
    turned = np.packbits(bits.T.copy(), axis=1, bitorder="little").view(np.uint64)
    if out is not None:
        out[:] = turned
    return turned


@has_twin("bit_kernel")
def add_where(engine: Engine, target: Words, bits: Bits, blocks: Words) -> None:
    """target[i] ^= bits[i] * blocks[i]. A single block stands for them all."""
    target ^= bits[:, None] * blocks
