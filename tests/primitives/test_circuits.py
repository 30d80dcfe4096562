import hashlib
import hmac
from itertools import product

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from hypothesis import example, given
from hypothesis import strategies as st

from pinfold.errors import InputError
from pinfold.primitives.circuits.aes import counter_mode, substitute
from pinfold.primitives.circuits.builder import Builder, choose, divide
from pinfold.primitives.circuits.chacha import chacha20
from pinfold.primitives.circuits.sha import SHA1, SHA256

HASHES = {"sha1": SHA1, "sha256": SHA256}


def built(function, *widths):
    builder = Builder(**{f"x{i}": width for i, width in enumerate(widths)})
    return builder.circuit(out=function(*builder.inputs.values()))


def through_gates(function, *values):
    circuit = built(function, *(8 * len(value) for value in values))
    return circuit(**dict(zip(circuit.inputs, values, strict=True)))["out"]


def folded(function, *values):
    return function(*map(Builder().constant, values)).value()


def aes_ctr(key, nonce, message):
    return Cipher(algorithms.AES(key), modes.CTR(nonce + bytes(4))).encryptor().update(message)


def openssl_chacha(key, nonce, message):
    return Cipher(algorithms.ChaCha20(key, bytes(4) + nonce), None).encryptor().update(message)


OPERATIONS = {
    "xor": (lambda a, b: a ^ b, lambda a, b: a ^ b),
    "and": (lambda a, b: a & b, lambda a, b: a & b),
    "not": (lambda a, b: ~a, lambda a, b: ~a),
    "add": (lambda a, b: a + b, lambda a, b: a + b),
    "add itself": (lambda a, b: a + a, lambda a, b: 2 * a),
    "add a number": (lambda a, b: a + 0x1234, lambda a, b: a + 0x1234),
    "subtract": (lambda a, b: a - b, lambda a, b: a - b),
    "shift": (lambda a, b: a >> 3, lambda a, b: a >> 3),
    "left": (lambda a, b: a.rotated_left(3), lambda a, b: a << 3 | a >> 13),
    "right": (lambda a, b: a.rotated_right(3), lambda a, b: a >> 3 | a << 13),
    "swap": (lambda a, b: a.swapped(), lambda a, b: a >> 8 | a << 8),
    "equals": (lambda a, b: a.equals(b), lambda a, b: a == b),
    "choose": (lambda a, b: choose(a[0], a, b), lambda a, b: a if a % 2 else b),
}


@given(st.integers(0, 2**16 - 1), st.integers(0, 2**16 - 1))
@example(0xFFFF, 1)
@example(0x8000, 0x8000)
@example(0x8000, 0)
def test_words_behave_like_numbers(a, b):
    values = a.to_bytes(2, "little"), b.to_bytes(2, "little")
    for name, (on_words, on_numbers) in OPERATIONS.items():
        result = through_gates(on_words, *values)
        assert int.from_bytes(result, "little") == on_numbers(a, b) % 2**16, name
        assert folded(on_words, *values) == result, name


def test_every_small_division():
    circuit = built(divide, 6, 3)
    for a, b in product(range(64), range(1, 8)):
        assert circuit(x0=bytes([a]), x1=bytes([b])) == {"out": bytes([a // b])}


def test_constants_and_unused_gates_cost_nothing():
    builder = Builder(a=8, b=8)
    a, b = builder.inputs.values()
    unused = a + b
    circuit = builder.circuit(same=(a & 0xFF) ^ (b & 0) ^ (unused ^ unused), one=a.equals(a))
    assert len(circuit.left) == 0
    assert circuit(a=b"\x5a", b=b"\x33") == {"same": b"\x5a", "one": b"\1"}


def test_the_gate_counts_that_the_manual_gives():
    costs = [
        (31, lambda a, b: a + b, 32, 32),
        (36, substitute, 8),
        (11_215, SHA1.compress, 160, 512),
        (22_573, SHA256.compress, 256, 512),
        (7_200, counter_mode, 128, 96, 128),
        (10_369, chacha20, 256, 96, 512),
    ]
    assert [built(*rest).ands for _, *rest in costs] == [ands for ands, *_ in costs]


def test_circuits_that_differ_have_different_digests():
    functions = [lambda a, b: a ^ b, lambda a, b: a & b, lambda a, b: a, lambda a, b: b]
    assert len({built(function, 4, 4).digest for function in functions * 2}) == len(functions)


def test_misuse_of_a_word_is_named():
    a, b = Builder(a=8, b=4).inputs.values()
    with pytest.raises(ValueError, match="8 bits meets one of 4"):
        a ^ b
    with pytest.raises(ValueError, match="depends on an input"):
        a.value()


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"x0": b"secret"}, "the input 'x0' takes 2 bytes"),
        ({}, "the circuit's inputs are x0"),
        ({"x0": b"ab", "y": b"secret"}, "the circuit's inputs are x0"),
    ],
)
def test_wrong_inputs_are_named_and_not_shown(values, message):
    with pytest.raises(InputError) as raised:
        built(lambda a: a, 16)(**values)
    assert str(raised.value) == message


def test_assigning_an_unknown_input_is_an_input_error():
    with pytest.raises(InputError, match="inputs are x0"):
        built(lambda a: a, 8).assign({"y": b"\0"})


@pytest.mark.parametrize("name", HASHES)
def test_hashes_match_hashlib(name, rng):
    for size in (0, 1, 55, 56, 63, 64, 119, 120):
        message = rng(size)
        assert folded(HASHES[name], message) == hashlib.new(name, message).digest()
    message = rng(56)
    assert through_gates(HASHES[name], message) == hashlib.new(name, message).digest()


@pytest.mark.parametrize("name", HASHES)
def test_hmac_matches_the_standard_library(name, rng):
    for sizes in [(0, 0), (63, 55), (64, 56), (65, 8)]:
        key, message = map(rng, sizes)
        assert folded(HASHES[name].hmac, key, message) == hmac.digest(key, message, name)
    key, message = rng(20), rng(8)
    assert through_gates(HASHES[name].hmac, key, message) == hmac.digest(key, message, name)


@pytest.mark.parametrize(
    ("cipher", "openssl", "key_size", "block"),
    [(counter_mode, aes_ctr, 16, 16), (chacha20, openssl_chacha, 32, 64)],
    ids=["aes", "chacha"],
)
def test_ciphers_match_openssl(cipher, openssl, key_size, block, rng):
    for size in (0, 1, block - 1, block, block + 1):
        values = rng(key_size), rng(12), rng(size)
        assert folded(cipher, *values) == openssl(*values)
    assert through_gates(cipher, *values) == openssl(*values)


@pytest.mark.parametrize(
    ("cipher", "widths"),
    [(counter_mode, (256, 96)), (counter_mode, (128, 128)), (chacha20, (128, 96))],
)
def test_ciphers_refuse_other_sizes_of_key_and_nonce(cipher, widths):
    with pytest.raises(ValueError, match="nonce of 12"):
        built(cipher, *widths, 8)


def test_the_s_box_is_the_affine_map_of_the_inverse():
    def times(a, b):
        return 0 if b == 0 else a * (b & 1) ^ times(a << 1 ^ 0x11B * (a >> 7), b >> 1)

    circuit, power, inverse = built(substitute, 8), 1, 1
    assert circuit(x0=b"\0") == {"out": b"\x63"}
    for _ in range(255):
        power, inverse = times(power, 3), times(inverse, 0xF6)  # 3 generates; 3 * 0xF6 = 1
        spread = inverse ^ inverse << 1 ^ inverse << 2 ^ inverse << 3 ^ inverse << 4
        assert circuit(x0=bytes([power]))["out"][0] == (spread ^ spread >> 8 ^ 0x63) & 0xFF
