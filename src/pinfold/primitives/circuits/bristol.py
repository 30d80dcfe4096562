"""Circuits as text, in Bristol Fashion.

The format has no names, so a circuit that is read has the inputs `in0`, `in1`... and the outputs
`out0`, `out1`...
"""

from collections.abc import Iterator
from itertools import accumulate

from pinfold.engines.circuit import ONE, ZERO, Circuit
from pinfold.errors import InputError
from pinfold.primitives.circuits.builder import Builder, Word

MAX_WIRES = 2**23
MAX_INPUT_BITS = 2**20  # which cost memory, however short the text
MAX_TEXT = 2**28


def dumps(circuit: Circuit) -> str:
    """With XOR, AND and INV gates alone, which every reader knows."""
    inputs, lines = circuit.sources - 2, list[str]()
    widths = [list(map(len, words.values())) for words in (circuit.inputs, circuit.outputs)]
    if not all(row and all(row) for row in widths):
        raise InputError("Bristol Fashion needs inputs and outputs, each of a bit or more")

    def gate(name: str, *wires: int) -> int:
        out = inputs + len(lines)
        lines.append(f"{len(wires)} 1 {' '.join(map(str, wires))} {out} {name}")
        return out

    zero = gate("XOR", 0, 0)
    wires = [zero, gate("INV", zero), *range(inputs)]
    for a, b, is_and in circuit.gates():
        if ONE in (a, b):
            wires.append(gate("INV", wires[max(a, b)]))
        else:
            wires.append(gate("AND" if is_and else "XOR", wires[a], wires[b]))
    for result in circuit.results:  # the outputs must be the last wires
        gate("XOR", wires[result], zero)
    header = [[len(lines), inputs + len(lines)], *([len(row), *row] for row in widths)]
    return "\n".join([*(" ".join(map(str, row)) for row in header), "", *lines, ""])


def loads(text: str) -> Circuit:
    if len(text) > MAX_TEXT:
        raise InputError(f"a circuit's text is over the limit of {MAX_TEXT:,} characters")
    lines = _Lines(text)
    counts, inputs, outputs = lines.numbers(), lines.widths(), lines.widths()
    if len(counts) != 2:
        raise InputError("the circuit's first line must count its gates and its wires")
    gates, total = counts
    if not max(sum(inputs), sum(outputs)) <= total <= MAX_WIRES:
        raise lines.error(f"the wires must cover the inputs and outputs, up to {MAX_WIRES:,}")
    if sum(inputs) > MAX_INPUT_BITS:
        raise InputError(f"the circuit's inputs are over the limit of {MAX_INPUT_BITS:,} bits")
    builder = Builder(**{f"in{i}": width for i, width in enumerate(inputs)})
    wires = {number: 2 + number for number in range(sum(inputs))}
    for _ in range(gates):
        *fields, name = lines.next()
        try:
            for out, wire in _gate(builder, wires, name.upper(), lines.parse(fields)):
                if out in wires or out >= total:
                    raise lines.error(f"wire {out} is set twice, or does not exist")
                wires[out] = wire
        except KeyError as unset:
            raise lines.error(f"wire {unset} is read before it is set") from None
        except _UnknownGate:
            raise lines.error(f"{name!r:.20} with these counts of wires is not a gate") from None
    lines.finish()
    starts, words = accumulate(outputs, initial=total - sum(outputs)), {}
    try:
        for i, (start, width) in enumerate(zip(starts, outputs, strict=False)):
            words[f"out{i}"] = Word(builder, [wires[start + k] for k in range(width)])
    except KeyError as unset:
        raise InputError(f"the circuit never sets its output wire {unset}") from None
    return builder.circuit(**words)


class _UnknownGate(Exception):
    pass


def _gate(
    builder: Builder, wires: dict[int, int], name: str, numbers: list[int]
) -> list[tuple[int, int]]:
    """Each wire that it sets, with the builder's number for it."""
    match name, numbers:
        case "XOR", [2, 1, a, b, out]:
            return [(out, builder.xor(wires[a], wires[b]))]
        case "AND", [2, 1, a, b, out]:
            return [(out, builder.and_(wires[a], wires[b]))]
        case "INV" | "NOT", [1, 1, a, out]:
            return [(out, builder.xor(wires[a], ONE))]
        case "EQW", [1, 1, a, out]:
            return [(out, wires[a])]
        case "EQ", [1, 1, 0 | 1 as value, out]:
            return [(out, ONE if value else ZERO)]
        case "MAND", [reads, n, *rest] if reads == 2 * n and len(rest) == 3 * n:
            triples = zip(rest[:n], rest[n:reads], rest[reads:], strict=True)
            return [(out, builder.and_(wires[a], wires[b])) for a, b, out in triples]
    raise _UnknownGate


class _Lines:
    def __init__(self, text: str) -> None:
        self._number = 0
        self._rest = self._filled(text.removeprefix("\ufeff"))

    def _filled(self, text: str) -> Iterator[list[str]]:
        for line in text.splitlines():
            self._number += 1
            if fields := line.split():
                yield fields

    def next(self) -> list[str]:
        if fields := next(self._rest, None):
            return fields
        if not self._number:
            raise InputError("the circuit's text is empty")
        raise InputError("the circuit ends before its header and all its gates are given")

    def numbers(self) -> list[int]:
        return self.parse(self.next())

    def widths(self) -> list[int]:
        count, *widths = self.numbers()
        if count != len(widths) or not count or not all(widths):
            raise self.error("expected a count of values, then the width of each")
        return widths

    def parse(self, fields: list[str]) -> list[int]:
        if not all(field.isdecimal() and len(field) < 12 for field in fields):
            raise self.error("expected whole numbers")
        return list(map(int, fields))

    def finish(self) -> None:
        if next(self._rest, None):
            raise self.error("there are more gates than the first line says")

    def error(self, problem: str) -> InputError:
        return InputError(f"line {self._number} of the circuit: {problem}")
