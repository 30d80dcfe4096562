"""Circuits in Bristol Fashion. One that is read, written and read again computes the same."""

from fuzz.target import Parser, text_of
from pinfold.engines.circuit import size_of
from pinfold.primitives.circuits import bristol
from pinfold.primitives.circuits.builder import Builder

_EVERY_GATE = b"""7 12
2 2 2
1 2

2 1 0 2 4 XOR
2 1 1 3 5 AND
1 1 4 6 INV
1 1 1 7 EQ
1 1 5 8 EQW
1 1 8 9 NOT
4 2 6 7 9 4 10 11 MAND
"""
_MOST_WIRES = 4096  # of a circuit that is also evaluated


def bristol_text(_):
    def feed(data):
        circuit = bristol.loads(text_of(data))
        if circuit.sources <= _MOST_WIRES:
            again = bristol.loads(bristol.dumps(circuit))
            sizes = {name: size_of(len(wires)) for name, wires in circuit.inputs.items()}
            values = {name: (data * size)[-size:] for name, size in sizes.items()}
            assert again(**values) == circuit(**values)

    builder = Builder(a=4, b=4)
    a, b = builder.inputs.values()
    return Parser(feed, [_EVERY_GATE, bristol.dumps(builder.circuit(sum=a + b)).encode()])


PARSERS = (bristol_text,)
