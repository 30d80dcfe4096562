from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pinfold.errors import InputError
from pinfold.primitives.circuits import bristol
from pinfold.primitives.circuits.aes import substitute
from pinfold.primitives.circuits.builder import Builder

# Adds two numbers of two bits, with every kind of gate. The second output is the constant 1.
ADDER = """\
10 15
2 2 2
2 3 1

4 2 0 1 2 3 4 5 MAND
2 1 1 3 6 XOR
2 1 4 6 7 AND
1 1 7 8 INV
2 1 5 8 9 XOR
2 1 0 2 10 XOR
1 1 10 11 EQW
2 1 6 4 12 XOR
1 1 9 13 INV
1 1 1 14 EQ
"""
HEADER = "1 3\n2 1 1\n1 1\n\n"


@pytest.mark.parametrize(
    "text",
    [
        ADDER,
        "\ufeff" + ADDER.replace("\n", "\r\n"),
        ADDER.replace(" ", " \t").replace("\n", " \n\n"),
        ADDER.replace("\n\n", "\n").strip(),
        ADDER.lower().replace("inv", "NOT"),
    ],
    ids=["plain", "windows", "spaced", "tight", "spelling"],
)
def test_a_file_written_without_the_builder(text):
    circuit = bristol.loads(text)
    assert circuit.ands == 3
    for a, b in product(range(4), repeat=2):
        assert circuit(in0=bytes([a]), in1=bytes([b])) == {"out0": bytes([a + b]), "out1": b"\1"}


def test_the_text_of_a_small_circuit():
    builder = Builder(a=1, b=1)
    a, b = builder.inputs.values()
    assert bristol.dumps(builder.circuit(nand=~(a & b))).splitlines() == [
        "5 7",
        "2 1 1",
        "1 1",
        "",
        "2 1 0 0 2 XOR",
        "1 1 2 3 INV",
        "2 1 0 1 4 AND",
        "1 1 4 5 INV",
        "2 1 5 2 6 XOR",
    ]


def test_a_round_trip_keeps_every_gate(rng):
    builder = Builder(a=8, b=8, unused=3)
    a, b, _ = builder.inputs.values()
    total = substitute(a) - b
    circuit = builder.circuit(total=total, again=total, input=b, constant=builder.number(5, 3))
    read = bristol.loads(bristol.dumps(circuit))
    assert (read.ands, len(read.left)) == (circuit.ands, len(circuit.left))
    for _ in range(20):
        x, y = rng(1), rng(1)
        expected = circuit(a=x, b=y, unused=b"\0")
        assert list(read(in0=x, in1=y, in2=b"\0").values()) == list(expected.values())


def test_what_the_format_cannot_hold_is_not_written():
    constants, hollow = Builder(), Builder(a=1, nothing=0)
    for circuit in (
        constants.circuit(one=constants.number(1, 1)),
        hollow.circuit(out=hollow.inputs["a"]),
        Builder(a=1).circuit(),
    ):
        with pytest.raises(InputError, match="needs inputs and outputs"):
            bristol.dumps(circuit)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "ends before"),
        ("99999999999 3\n2 1 1\n1 1\n2 1 0 1 2 AND", "ends before"),
        ("1\n2 1 1\n1 1\n", "count its gates and its wires"),
        ("gates wires\n", "line 1 .*whole numbers"),
        ("1 " + "9" * 5000, "line 1 .*whole numbers"),
        ("1 3\n1 1 1\n\n2 1 0 1 2 AND\n", "line 2 .*count of values"),  # the older format
        ("1 3\n2 1 0\n1 1\n", "line 2 .*count of values"),
        ("1 3\n2 1 1\n0\n", "line 3 .*count of values"),
        ("1 1\n2 1 1\n1 1\n", "cover the inputs"),
        ("1 99999999999\n2 1 1\n1 1\n", "up to 8,388,608"),
        ("0 8000000\n1 8000000\n1 1\n", "limit of 1,048,576 bits"),
        (HEADER + "2 1 0 -1 2 AND", "line 5 .*whole numbers"),
        (HEADER + "2 1 0 1 2 NAND", "line 5 .*'NAND'"),
        (HEADER + "2 1 0 1 2 " + "X" * 5000, "line 5 .*not a gate"),
        (HEADER + "1 1 0 2 AND", "not a gate"),
        (HEADER + "1 1 2 2 EQ", "not a gate"),
        (HEADER + "4 2 0 1 2 MAND", "not a gate"),
        (HEADER + "2 1 0 2 2 AND", "wire 2 is read before"),
        (HEADER + "2 1 0 1 1 AND", "wire 1 is set twice"),
        (HEADER + "2 1 0 1 3 AND", "wire 3 .*does not exist"),
        (HEADER + "2 1 0 1 2 AND\n" * 2, "line 6 .*more gates"),
        ("1 4\n2 1 1\n1 1\n2 1 0 1 2 AND", "never sets its output wire 3"),
    ],
    ids=range(23),
)
def test_a_bad_file_is_explained_in_one_line(text, message):
    with pytest.raises(InputError, match=message) as raised:
        bristol.loads(text)
    assert str(raised.value).isprintable()
    assert len(str(raised.value)) < 120


def test_an_oversized_text_is_refused(monkeypatch):
    monkeypatch.setattr(bristol, "MAX_TEXT", len(ADDER) - 1)
    with pytest.raises(InputError, match="over the limit"):
        bristol.loads(ADDER)


@settings(max_examples=200)
@given(st.integers(0, len(ADDER)), st.integers(0, 3), st.text("0123 \n-A\0²٣", max_size=3))
def test_a_damaged_file_is_refused_or_is_still_a_circuit(at, cut, inserted):
    try:
        circuit = bristol.loads(ADDER[:at] + inserted + ADDER[at + cut :])
    except InputError:
        return
    assert circuit(**dict.fromkeys(circuit.inputs, b"\0")).keys() == circuit.outputs.keys()
