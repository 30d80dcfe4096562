"""AES-128-GCM on a key tree's inner nodes. The references are in `primitives/key_tree.py`.

Each node has a key of its own and 32 bytes under it, so calling a library for it costs several
times what the cipher does. A row is a byte of flags, which is the context, then two keys, and in a
block then the tag.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinfold.engines.aes_kernel import Words, encrypt, expand_key
from pinfold.engines.compiling import compiled
from pinfold.engines.engine import TAG_SIZE, Engine

Rows = NDArray[np.uint8]
Nodes = NDArray[np.int64]

_HELD = 33
_BLOCK = _HELD + TAG_SIZE
_ZERO, _ONE, _REDUCTION = np.uint64(0), np.uint64(1), np.uint64(0xE1 << 56)


def open_nodes(
    engine: Engine, nodes: Sequence[int], owner: bytes, blocks: Mapping[int, bytes]
) -> dict[int, bytes] | None:
    """None if a block is not authentic."""
    sealed, numbers = [blocks.get(node, b"") for node in nodes], (0, *nodes)
    if set(map(len, sealed)) != {_BLOCK}:
        return None
    held = np.empty((len(numbers), _HELD), np.uint8)
    held[0] = np.frombuffer(owner, np.uint8)
    if not _open(np.array(numbers), _rows(sealed, _BLOCK), held):
        return None
    engine.count_gcm(_HELD - 1, 1, times=len(nodes))
    return _by_node(numbers, held)


def seal_nodes(engine: Engine, nodes: Sequence[int], held: Mapping[int, bytes]) -> dict[int, bytes]:
    engine.count_gcm(_HELD - 1, 1, times=len(nodes))
    rows = _rows(list(held.values()), _HELD)
    return _by_node(nodes, _seal(np.array(nodes), np.array(list(held)), rows))


def _rows(values: Sequence[bytes], size: int) -> Rows:
    return np.frombuffer(b"".join(values), np.uint8).reshape(len(values), size)


def _by_node(nodes: Sequence[int], rows: Rows) -> dict[int, bytes]:
    return dict(zip(nodes, rows.view(f"V{rows.shape[1]}").ravel().tolist(), strict=True))


@compiled
def _open(numbers: Nodes, blocks: Rows, held: Rows) -> bool:
    """Fills `held` from its first row down. It has a row for each of `numbers`."""
    keys, multiples = _scratch()
    for i in range(len(blocks)):
        node, block = numbers[i + 1], blocks[i]
        _take_key(keys, numbers, held, node)
        low, high = _tag(keys, multiples, node, block)
        if low ^ _word(block, _HELD) | high ^ _word(block, _HELD + 8):
            return False
        _crypt(keys, node, block, held[i + 1])
    return True


@compiled
def _seal(nodes: Nodes, numbers: Nodes, held: Rows) -> Rows:
    keys, multiples = _scratch()
    blocks = np.empty((len(nodes), _BLOCK), np.uint8)
    for i, node in enumerate(nodes):
        _take_key(keys, numbers, held, node)
        _crypt(keys, node, held[np.searchsorted(numbers, node)], blocks[i])
        low, high = _tag(keys, multiples, node, blocks[i])
        _put(blocks[i], _HELD, low)
        _put(blocks[i], _HELD + 8, high)
    return blocks


@compiled
def _scratch() -> tuple[Words, Words]:
    """Room for one node's round keys, and for the multiples of its GHASH key."""
    return np.empty((1, 11, 2), np.uint64), np.empty((2, 128), np.uint64)


@compiled
def _take_key(keys: Words, numbers: Nodes, held: Rows, node: int) -> None:
    parent, at = held[np.searchsorted(numbers, node // 2)], 1 + 16 * (node % 2)
    expand_key(keys, 0, _word(parent, at), _word(parent, at + 8))


@compiled
def _pad(keys: Words, node: int, counter: int) -> Any:
    """The node's number is the nonce."""
    return encrypt(keys, 0, _ZERO, _swap(np.uint64(node << 32 | counter)))


@compiled
def _crypt(keys: Words, node: int, source: Rows, target: Rows) -> None:
    target[0] = source[0]
    for counter, at in ((2, 1), (3, 17)):
        low, high = _pad(keys, node, counter)
        _put(target, at, _word(source, at) ^ low)
        _put(target, at + 8, _word(source, at + 8) ^ high)


@compiled
def _tag(keys: Words, multiples: Words, node: int, block: Rows) -> Any:
    """GHASH of the flags, the ciphertext and their lengths in bits, under a pad."""
    low, high = encrypt(keys, 0, _ZERO, _ZERO)
    _fill_multiples(multiples, _swap(low), _swap(high))
    first, second = _multiply(np.uint64(block[0]) << 56, _ZERO, multiples)
    for at in (1, 17):
        first ^= _swap(_word(block, at))
        first, second = _multiply(first, second ^ _swap(_word(block, at + 8)), multiples)
    first, second = _multiply(first ^ np.uint64(8), second ^ np.uint64(256), multiples)
    low, high = _pad(keys, node, 1)
    return _swap(first) ^ low, _swap(second) ^ high


@compiled
def _fill_multiples(multiples: Words, first: Any, second: Any) -> None:
    """The V_i of algorithm 1 in NIST SP 800-38D. An element is two big-endian words."""
    for i in range(128):
        multiples[0, i], multiples[1, i] = first, second
        carry = _REDUCTION & _mask(second)
        first, second = first >> 1 ^ carry, second >> 1 | first << 63


@compiled
def _multiply(first: Any, second: Any, multiples: Words) -> Any:
    """The Z_128 of that algorithm."""
    z0 = z1 = _ZERO
    for i in range(64):
        early, late = _mask(first >> 63 - i), _mask(second >> 63 - i)
        z0 ^= multiples[0, i] & early ^ multiples[0, 64 + i] & late
        z1 ^= multiples[1, i] & early ^ multiples[1, 64 + i] & late
    return z0, z1


@compiled
def _mask(word: Any) -> Any:
    """The lowest bit, in every place."""
    return _ZERO - (word & _ONE)


@compiled
def _word(row: Rows, at: int) -> Any:
    word = _ZERO
    for byte in range(8):
        word |= np.uint64(row[at + byte]) << 8 * byte
    return word


@compiled
def _put(row: Rows, at: int, word: Any) -> None:
    for byte in range(8):
        row[at + byte] = word >> 8 * byte


@compiled
def _swap(word: Any) -> Any:
    swapped = _ZERO
    for byte in range(8):
        swapped = swapped << 8 | word >> 8 * byte & np.uint64(0xFF)
    return swapped
