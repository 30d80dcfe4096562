"""A Boolean circuit of XOR and AND gates."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from pinfold.errors import InputError

ZERO, ONE = 0, 1  # the two constant wires; NOT is XOR with ONE

Wires = NDArray[np.int32]
Bits = NDArray[np.uint8]  # each 0 or 1


def to_bits(data: bytes, count: int) -> Bits:
    """Bytes go in order, each from its lowest bit."""
    return np.unpackbits(np.frombuffer(data, np.uint8), count=count, bitorder="little")


def to_bytes(bits: Bits) -> bytes:
    return np.packbits(bits, bitorder="little").tobytes()


def size_of(bits: int) -> int:
    return (bits + 7) // 8


@dataclass(frozen=True, eq=False)
class Circuit:
    """The wires are the two constants, then the inputs, then one for each gate, in order."""

    inputs: Mapping[str, Wires]
    outputs: Mapping[str, Wires]
    left: Wires
    right: Wires
    is_and: NDArray[np.bool_]

    @cached_property
    def sources(self) -> int:
        """How many wires no gate writes."""
        return 2 + sum(map(len, self.inputs.values()))

    @cached_property
    def ands(self) -> int:
        return int(self.is_and.sum())

    @cached_property
    def results(self) -> Wires:
        """All the outputs, end to end."""
        return np.concatenate(list(self.outputs.values()))

    @cached_property
    def digest(self) -> bytes:
        shape = np.array([self.sources, len(self.left), len(self.results)], "<i4")
        parts = shape, self.left, self.right, self.is_and, self.results
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).digest()

    def gates(self) -> "zip[tuple[int, int, bool]]":
        return zip(self.left.tolist(), self.right.tolist(), self.is_and.tolist(), strict=True)

    def assign(self, values: Mapping[str, bytes]) -> Bits:
        """A bit for each source. The inputs that are not named are 0."""
        if not values.keys() <= self.inputs.keys():
            raise self._other_inputs()
        bits = np.zeros(self.sources, np.uint8)
        bits[ONE] = 1
        for name, value in values.items():
            wires = self.inputs[name]
            if len(value) != size_of(len(wires)):
                raise InputError(f"the input {name!r} takes {size_of(len(wires))} bytes")
            bits[wires] = to_bits(value, len(wires))
        return bits

    def name(self, results: Bits) -> dict[str, bytes]:
        """The outputs, from a bit for each of `results`."""
        ends = np.cumsum([len(wires) for wires in self.outputs.values()])
        return dict(zip(self.outputs, map(to_bytes, np.split(results, ends)), strict=False))

    def __call__(self, **values: bytes) -> dict[str, bytes]:
        """Evaluates the circuit in the clear."""
        if values.keys() != self.inputs.keys():
            raise self._other_inputs()
        wires = self.assign(values).tolist()
        for a, b, is_and in self.gates():
            wires.append(wires[a] & wires[b] if is_and else wires[a] ^ wires[b])
        return self.name(np.array(wires, np.uint8)[self.results])

    def _other_inputs(self) -> InputError:
        return InputError(f"the circuit's inputs are {', '.join(self.inputs)}")
