"""AES-128 (FIPS 197) in counter mode, as a circuit.

Only the S-box is not linear. It inverts a byte in a tower of fields, GF(2) < GF(4) < GF(16) <
GF(256), at a cost of 36 ANDs. An element of each field is low + high * Y over the one below,
where Y^2 = Y + N and N is that field's top bit.
"""

from collections.abc import Sequence
from functools import cache, reduce
from operator import xor

from pinfold.primitives.circuits.builder import Builder, Word, join

_POLYNOMIAL = 0x1B


def counter_mode(key: Word, nonce: Word, message: Word) -> Word:
    """The nonce is 12 bytes, and the counter that follows it starts at zero."""
    if (len(key), len(nonce)) != (128, 96):
        raise ValueError("AES-CTR takes a key of 16 bytes and a nonce of 12")
    if not message:
        return message
    keys = _round_keys(key)
    counters = [key.builder.constant(i.to_bytes(4)) for i in range(len(message.split(128)))]
    return message ^ join([_encrypt(keys, join([nonce, i])) for i in counters])[: len(message)]


def _encrypt(keys: Sequence[Word], block: Word) -> Word:
    for key in keys[:-1]:
        substituted = [substitute(byte) for byte in (block ^ key).split(8)]
        block = join([substituted[5 * i % 16] for i in range(16)])  # ShiftRows
        if key is not keys[-2]:
            block = join([_mix(column) for column in block.split(32)])
    return block ^ keys[-1]


def _mix(column: Word) -> Word:
    pairs = column ^ column.rotated_right(8)
    doubled = join([_twice(byte) for byte in pairs.split(8)])
    return doubled ^ column.rotated_right(8) ^ pairs.rotated_right(16)


def _twice(byte: Word) -> Word:
    return byte.rotated_left(1) ^ (byte.builder.number(_POLYNOMIAL - 1, 8) & byte[7])


def _round_keys(key: Word) -> list[Word]:
    words, constant = key.split(32), key.builder.number(1, 8)
    for i in range(4, 44):
        word = words[-1]
        if i % 4 == 0:
            word = join([substitute(byte) for byte in word.rotated_right(8).split(8)])
            word, constant = word ^ constant.widened(32), _twice(constant)
        words.append(words[-4] ^ word)
    return join(words).split(128)


def substitute(byte: Word) -> Word:
    into, out_of = _change_of_basis()
    inverse = _linear(out_of, _inverse(_linear(into, byte)))
    return reduce(xor, map(inverse.rotated_left, range(5))) ^ 0x63


def _linear(columns: Sequence[int], vector: Word) -> Word:
    terms = (vector.builder.number(column, 8) & vector[i] for i, column in enumerate(columns))
    return reduce(xor, terms)


@cache
def _change_of_basis() -> tuple[list[int], list[int]]:
    """To the tower and back. AES's x goes to a root, in the tower, of AES's polynomial."""
    elements = [Builder().number(value, 8) for value in range(256)]
    for root in elements:
        powers = [elements[1]]
        while len(powers) <= 8:
            powers.append(_product(powers[-1], root))
        *into, eighth = (power.value()[0] for power in powers)
        if _linear(into, elements[_POLYNOMIAL]).value()[0] == eighth:
            break
    images = [_linear(into, element).value()[0] for element in elements]
    return into, [images.index(1 << i) for i in range(8)]


def _times_n(a: Word) -> Word:
    return _product(a, a.builder.number(1 << len(a) - 1, len(a)))


def _product(a: Word, b: Word) -> Word:
    """Karatsuba's three products."""
    if len(a) == 1:
        return a & b
    (a0, a1), (b0, b1) = a.split(len(a) // 2), b.split(len(a) // 2)
    low = _product(a0, b0)
    high = _product(a1, b1)
    return join(
        [low ^ (high if len(high) == 1 else _times_n(high)), _product(a0 ^ a1, b0 ^ b1) ^ low]
    )


def _square(a: Word) -> Word:
    if len(a) == 1:
        return a
    low, high = map(_square, a.split(len(a) // 2))
    return join([low ^ _times_n(high), high])


def _inverse(a: Word) -> Word:
    """The conjugate, over the norm. Zero stays zero."""
    if len(a) == 2:
        return _square(a)
    low, high = a.split(len(a) // 2)
    scale = _inverse(_product(low, low ^ high) ^ _times_n(_square(high)))
    return join([_product(low ^ high, scale), _product(high, scale)])
