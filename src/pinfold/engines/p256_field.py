"""The field of P-256 for numba kernels, written with LLVM's wide integers.

An element is four 64-bit limbs, least significant first, in Montgomery form: x is held as
x * 2^256 mod P. No instruction here is specific to one processor.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

from pinfold.engines.compiling import compiled
from pinfold.engines.p256 import P

Limbs = NDArray[np.uint64]

_INVERSE_EXPONENT = np.array([bit == "1" for bit in f"{P - 2:b}"])
_LIMB = ir.IntType(64)
_ELEMENT = types.UniTuple(types.uint64, 4)


def to_limbs(value: int) -> list[int]:
    """A Python integer as a field element."""
    montgomery = (value << 256) % P
    return [montgomery >> shift & (2**64 - 1) for shift in range(0, 256, 64)]


def _join(builder: Any, limbs: Any, wide: Any) -> Any:
    value = wide(0)
    for i in range(4):
        limb = builder.zext(builder.extract_value(limbs, i), wide)
        value = builder.or_(value, builder.shl(limb, wide(64 * i)))
    return value


def _operation(bits: int, emit: Callable[[Any, Any, Any], Any]) -> Any:
    """A compiled operation, from `emit`, which computes a congruent value below 2P."""

    def generate(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        a, b = (_join(builder, limbs, ir.IntType(bits)) for limbs in arguments)
        value = emit(builder, a, b)
        wide = value.type
        reduced = builder.sub(value, wide(P))
        value = builder.select(builder.icmp_signed("<", reduced, wide(0)), value, reduced)
        limbs = [builder.trunc(builder.lshr(value, wide(64 * i)), _LIMB) for i in range(4)]
        return context.make_tuple(builder, _ELEMENT, limbs)

    def declare(_typing_context: Any, a: Any, b: Any) -> Any:
        return _ELEMENT(_ELEMENT, _ELEMENT), generate

    return intrinsic(declare)


def _emit_add(builder: Any, a: Any, b: Any) -> Any:
    return builder.add(a, b)


def _emit_subtract(builder: Any, a: Any, b: Any) -> Any:
    return builder.sub(builder.add(a, a.type(P)), b)


def _emit_multiply(builder: Any, a: Any, b: Any) -> Any:
    product = builder.mul(a, b)
    wide = ir.IntType(320)
    high = builder.trunc(builder.lshr(product, a.type(256)), wide)
    low = builder.zext(builder.trunc(product, ir.IntType(256)), wide)
    # P = -1 mod 2^64, so adding (lowest limb) * P clears the lowest limb, which is dropped.
    for _ in range(4):
        limb = builder.zext(builder.trunc(low, _LIMB), wide)
        low = builder.add(builder.lshr(low, wide(64)), builder.mul(limb, wide((P + 1) >> 64)))
    return builder.add(high, low)


add = _operation(320, _emit_add)
subtract = _operation(320, _emit_subtract)
multiply = _operation(512, _emit_multiply)
ONE = tuple(map(np.uint64, to_limbs(1)))


@compiled
def invert(value: Any) -> Any:
    result = ONE
    for bit in _INVERSE_EXPONENT:
        result = multiply(result, result)
        if bit:
            result = multiply(result, value)
    return result


@compiled
def load(rows: Limbs, i: int, at: int) -> Any:
    return rows[i, at], rows[i, at + 1], rows[i, at + 2], rows[i, at + 3]


@compiled
def store(rows: Limbs, i: int, at: int, value: Any) -> None:
    rows[i, at], rows[i, at + 1], rows[i, at + 2], rows[i, at + 3] = value
