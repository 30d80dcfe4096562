"""AES-128 on one block at a time, inside a kernel. A block is two words, the low one first.

Compiling an AES instruction for a processor that lacks it aborts the process, so numba's target is
asked first. Without the instructions, tables do the work.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic
from numpy.typing import NDArray

from pinfold.engines.compiling import compiled

Words = NDArray[np.uint64]


def _twice(byte: int) -> int:
    return byte << 1 ^ (0x11B if byte & 0x80 else 0)


def _substitutions() -> list[int]:
    powers = [1]
    while len(powers) < 255:
        powers.append(_twice(powers[-1]) ^ powers[-1])
    inverses = {0: 0} | {power: powers[-i] for i, power in enumerate(powers)}
    spread = [b ^ b << 1 ^ b << 2 ^ b << 3 ^ b << 4 for _, b in sorted(inverses.items())]
    return [(b ^ b >> 8 ^ 0x63) & 0xFF for b in spread]


_BOX = _substitutions()
_MIXED = np.array([_twice(s) | s << 8 | s << 16 | (_twice(s) ^ s) << 24 for s in _BOX], np.int64)

HAS_INSTRUCTIONS = "+aes" in cpu_target.target_context.codegen().magic_tuple()[2].split(",") and (
    cpu_target.target_context.codegen().magic_tuple()[0].startswith("x86_64")
)


def round_keys(key: bytes) -> Words:
    schedule, constant = list(key), 1
    while len(schedule) < 176:
        word = schedule[-4:]
        if len(schedule) % 16 == 0:
            word = [_BOX[word[1]] ^ constant, _BOX[word[2]], _BOX[word[3]], _BOX[word[0]]]
            constant = _twice(constant)
        schedule += [a ^ b for a, b in zip(word, schedule[-16:], strict=False)]
    return np.frombuffer(bytes(schedule), np.uint64).reshape(11, 2)


def _instruction(name: str) -> Any:
    pair, vector = types.UniTuple(types.uint64, 2), ir.VectorType(ir.IntType(64), 2)
    lanes = [ir.IntType(32)(0), ir.IntType(32)(1)]

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        function = builder.module.globals.get(name) or ir.Function(
            builder.module, ir.FunctionType(vector, [vector, vector]), name
        )
        state = vector(None)
        for lane, word in zip(lanes, arguments, strict=True):
            state = builder.insert_element(state, word, lane)
        state = builder.call(function, [state, vector(None)])
        return context.make_tuple(builder, pair, [builder.extract_element(state, i) for i in lanes])

    def declare(_typing_context: Any, low: Any, high: Any) -> Any:
        return pair(types.uint64, types.uint64), generate

    return intrinsic(declare)


@compiled
def _round_by_table(low: Any, high: Any, mixes: bool) -> Any:
    halves, out_low, out_high = (np.int64(low), np.int64(high)), 0, 0
    for column in range(4):
        word = 0
        for row in range(4):
            source = (column + row) % 4
            entry = _MIXED[halves[source // 2] >> (32 * (source % 2) + 8 * row) & 0xFF]
            entry = entry if mixes else entry >> 8 & 0xFF
            word ^= (entry << 8 * row | entry >> (32 - 8 * row)) & 0xFFFFFFFF
        if column < 2:
            out_low |= word << 32 * column
        else:
            out_high |= word << 32 * (column - 2)
    return np.uint64(out_low), np.uint64(out_high)


if HAS_INSTRUCTIONS:
    _round = _instruction("llvm.x86.aesni.aesenc")
    _last_round = _instruction("llvm.x86.aesni.aesenclast")
else:

    @compiled
    def _round(low: Any, high: Any) -> Any:
        return _round_by_table(low, high, True)

    @compiled
    def _last_round(low: Any, high: Any) -> Any:
        return _round_by_table(low, high, False)


@compiled
def encrypt(keys: Words, which: int, low: Any, high: Any) -> Any:
    """Under the round keys `keys[which]`."""
    for number in range(9):
        low, high = _round(low ^ keys[which, number, 0], high ^ keys[which, number, 1])
    low, high = _last_round(low ^ keys[which, 9, 0], high ^ keys[which, 9, 1])
    return low ^ keys[which, 10, 0], high ^ keys[which, 10, 1]
