"""Builds a circuit from expressions on words.

Constants fold as they meet gates, so a function that is given only constants computes its value
and adds no gate. Gates that no output needs are dropped.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from pinfold.engines.circuit import ONE, ZERO, Circuit, size_of


class Builder:
    def __init__(self, /, **widths: int) -> None:
        """Names the inputs, with their widths in bits."""
        self.inputs: dict[str, Word] = {}
        self._sources = 2
        for name, width in widths.items():
            self.inputs[name] = Word(self, range(self._sources, self._sources + width))
            self._sources += width
        self._gates: list[int] = []  # left, right and whether it is an AND, for each in turn
        self._last = self._sources - 1

    def xor(self, a: int, b: int) -> int:
        if a == b:
            return ZERO
        if a == ZERO or b == ZERO:
            return a or b
        self._gates += a, b, False
        self._last += 1
        return self._last

    def and_(self, a: int, b: int) -> int:
        if a == ZERO or b == ZERO:
            return ZERO
        if a in (ONE, b) or b == ONE:
            return max(a, b)
        self._gates += a, b, True
        self._last += 1
        return self._last

    def number(self, value: int, width: int) -> "Word":
        return Word(self, (value >> i & 1 for i in range(width)))

    def constant(self, data: bytes) -> "Word":
        return self.number(int.from_bytes(data, "little"), 8 * len(data))

    def circuit(self, /, **outputs: "Word") -> Circuit:
        gates, first = self._gates, self._sources
        needed = bytearray(b"\1" * first + bytes(len(gates) // 3))
        for word in outputs.values():
            for wire in word.wires:
                needed[wire] = True
        for wire, b, a in zip(range(self._last, 0, -1), gates[-2::-3], gates[-3::-3], strict=False):
            if needed[wire]:
                needed[a] = needed[b] = True
        kept = np.frombuffer(needed, np.bool_)
        renamed = np.cumsum(kept, dtype=np.int32) - 1
        left, right, is_and = np.array(gates, np.int32).reshape(-1, 3)[kept[first:]].T
        return Circuit(
            {name: renamed[word.wires] for name, word in self.inputs.items()},
            {name: renamed[word.wires] for name, word in outputs.items()},
            renamed[left],
            renamed[right],
            is_and.astype(np.bool_),
        )


class Word:
    """Wires, lowest bit first. As bytes it is little-endian, like inputs and outputs."""

    def __init__(self, builder: Builder, wires: Iterable[int]) -> None:
        self.builder, self.wires = builder, list(wires)

    def __len__(self) -> int:
        return len(self.wires)

    def __getitem__(self, part: slice | int) -> "Word":
        return Word(
            self.builder, self.wires[part] if isinstance(part, slice) else [self.wires[part]]
        )

    def __xor__(self, other: "Word | int") -> "Word":
        return Word(self.builder, map(self.builder.xor, self.wires, self._like(other)))

    def __and__(self, other: "Word | int") -> "Word":
        return Word(self.builder, map(self.builder.and_, self.wires, self._like(other)))

    def __invert__(self) -> "Word":
        return self ^ -1

    def __add__(self, other: "Word | int") -> "Word":
        """Modulo the width, with one AND a bit: the carry is the majority of a, b and the last."""
        xor, and_, carry, total = self.builder.xor, self.builder.and_, ZERO, []
        for a, b in zip(self.wires, self._like(other), strict=True):
            differs = xor(a, carry)
            total.append(xor(differs, b))
            carry = xor(carry, and_(differs, xor(b, carry)))
        return Word(self.builder, total)

    def __sub__(self, other: "Word") -> "Word":
        return ~(~self + other)

    def __rshift__(self, count: int) -> "Word":
        return self[count:].widened(len(self))

    def rotated_right(self, count: int) -> "Word":
        return join([self[count:], self[:count]])

    def rotated_left(self, count: int) -> "Word":
        return self.rotated_right(len(self) - count)

    def widened(self, width: int) -> "Word":
        return Word(self.builder, self.wires + [ZERO] * (width - len(self)))

    def split(self, width: int) -> list["Word"]:
        return [self[start : start + width] for start in range(0, len(self), width)]

    def swapped(self) -> "Word":
        """With its bytes in the other order: to or from big-endian."""
        return join(self.split(8)[::-1])

    def equals(self, other: "Word") -> "Word":
        """One bit."""
        same = ONE
        for wire in (~(self ^ other)).wires:
            same = self.builder.and_(same, wire)
        return Word(self.builder, [same])

    def value(self) -> bytes:
        """Of a word that is all constants."""
        if max(self.wires, default=ZERO) > ONE:
            raise ValueError("the word depends on an input")
        number = sum(bit << i for i, bit in enumerate(self.wires))
        return number.to_bytes(size_of(len(self)), "little")

    def _like(self, other: "Word | int") -> list[int]:
        """A number is a constant, and a single bit is repeated."""
        if isinstance(other, int):
            return self.builder.number(other, len(self)).wires
        if len(other) not in (1, len(self)):
            raise ValueError(f"a word of {len(self)} bits meets one of {len(other)}")
        return other.wires * len(self) if len(other) == 1 else other.wires


def join(words: Sequence[Word]) -> Word:
    return Word(words[0].builder, (wire for word in words for wire in word.wires))


def choose(condition: Word, if_one: Word, if_zero: Word) -> Word:
    """By one bit, or bit by bit."""
    return if_zero ^ ((if_one ^ if_zero) & condition)


def divide(dividend: Word, divisor: Word) -> Word:
    """The quotient, by long division. The divisor must not be zero."""
    remainder, quotient = divisor.builder.number(0, len(divisor)), []
    for bit in reversed(dividend.split(1)):
        remainder = join([bit, remainder]).widened(len(divisor) + 2)
        less = remainder - divisor.widened(len(remainder))
        quotient.append(~less[-1])
        remainder = choose(less[-1], remainder, less)[: len(divisor)]
    return join(quotient[::-1])
