"""The loops over a circuit's gates. Each has its reference in the primitive that uses it.

A wire lives in a slot, which is used again after the wire's last reader, so that all the live
wires stay in the processor's cache.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pinfold.engines.aes_kernel import encrypt, round_keys
from pinfold.engines.circuit import Bits, Circuit, Wires
from pinfold.engines.compiling import compiled

Words = NDArray[np.uint64]
_LEFT, _RIGHT, _OUT, _IS_AND = range(4)
_LANE_WORDS = 3  # enough for ZKBoo's repetitions, as its test checks


@lru_cache(maxsize=8)
def _program(circuit: Circuit) -> tuple[NDArray[np.uint32], Wires, int]:
    """The gates and the results in terms of slots, and how many slots there are."""
    program, results, slots = _allocate(
        circuit.left, circuit.right, circuit.is_and, circuit.results, circuit.sources
    )
    return program, results, slots


@compiled
def _allocate(left: Wires, right: Wires, is_and: Any, results: Wires, sources: int) -> Any:
    gates = len(left)
    last_read = np.empty(sources + gates, np.int32)
    slot = np.empty(sources + gates, np.int32)
    for wire in range(sources + gates):
        last_read[wire], slot[wire] = -1, wire
    for gate in range(gates):
        last_read[left[gate]] = last_read[right[gate]] = gate
    for wire in results:
        last_read[wire] = gates
    program = np.empty((gates, 4), np.uint32)
    free, spare, slots = np.empty(sources + gates, np.int32), 0, sources
    for gate in range(gates):
        if spare:
            spare -= 1
            slot[sources + gate] = free[spare]
        else:
            slot[sources + gate] = slots
            slots += 1
        program[gate, _LEFT], program[gate, _RIGHT] = slot[left[gate]], slot[right[gate]]
        program[gate, _OUT], program[gate, _IS_AND] = slot[sources + gate], is_and[gate]
        for wire in (left[gate], right[gate]):
            if last_read[wire] == gate:
                last_read[wire], free[spare] = -1, slot[wire]
                spare += 1
    result_slots = np.empty(len(results), np.int32)
    for i in range(len(results)):
        result_slots[i] = slot[results[i]]
    return program, result_slots, slots


def _slots(sources: NDArray[Any], count: int) -> NDArray[Any]:
    wires = np.empty((count, *sources.shape[1:]), sources.dtype)
    wires[: len(sources)] = sources
    return wires


def simulate(
    circuit: Circuit, sources: Words, tapes: Words, given: Words | None, views: Words
) -> Words:
    program, results, slots = _program(circuit)
    wires = _slots(sources, slots)
    flat = (array.reshape(len(array), -1) for array in (wires, tapes, views))
    if given is None:
        _three_parties(program, *flat)
    else:
        _two_parties(program, given, *flat)
    return wires[results]


@compiled
def _three_parties(program: Any, wires: Words, tapes: Words, views: Words) -> None:
    width, done = 3 * _LANE_WORDS, 0
    for gate in range(len(program)):
        a, b, out = program[gate, _LEFT], program[gate, _RIGHT], program[gate, _OUT]
        if program[gate, _IS_AND]:
            for i in range(width):
                j = (i + _LANE_WORDS) % width
                z = (wires[a, i] ^ wires[a, j]) & wires[b, i] ^ wires[a, i] & wires[b, j]
                wires[out, i] = views[done, i] = z ^ tapes[done, i] ^ tapes[done, j]
            done += 1
        else:
            for i in range(width):
                wires[out, i] = wires[a, i] ^ wires[b, i]


@compiled
def _two_parties(program: Any, given: Words, wires: Words, tapes: Words, views: Words) -> None:
    done = 0
    for gate in range(len(program)):
        a, b, out = program[gate, _LEFT], program[gate, _RIGHT], program[gate, _OUT]
        if program[gate, _IS_AND]:
            for i in range(_LANE_WORDS):
                j = i + _LANE_WORDS
                z = (wires[a, i] ^ wires[a, j]) & wires[b, i] ^ wires[a, i] & wires[b, j]
                wires[out, i] = views[done, i] = z ^ tapes[done, i] ^ tapes[done, j]
                wires[out, j] = views[done, j] = given[done, i]
            done += 1
        else:
            for i in range(2 * _LANE_WORDS):
                wires[out, i] = wires[a, i] ^ wires[b, i]


def spread(circuit: Circuit, sources: Words, fresh: Words, left: Words, right: Words) -> Words:
    program, results, slots = _program(circuit)
    wires = _slots(sources, slots)
    _spread(program, wires, fresh, left, right)
    return wires[results]


@compiled
def _spread(program: Any, wires: Words, fresh: Words, left: Words, right: Words) -> None:
    done = 0
    for gate in range(len(program)):
        a, b, out = program[gate, _LEFT], program[gate, _RIGHT], program[gate, _OUT]
        if program[gate, _IS_AND]:
            for i in range(2):
                left[done, i], right[done, i] = wires[a, i], wires[b, i]
                wires[out, i] = fresh[done, i]
            done += 1
        else:
            for i in range(2):
                wires[out, i] = wires[a, i] ^ wires[b, i]


def ungarble(
    circuit: Circuit,
    values: Bits,
    labels: Words,
    table: tuple[Words, Words],
    keys: Sequence[bytes],
    one: int,
    tag_mask: int,
) -> Bits | None:
    program, results, slots = _program(circuit)
    values, schedules = _slots(values, slots), np.stack([round_keys(key) for key in keys])
    by_garbler = np.stack([_slots(own, slots) for own in labels])
    sound = _ungarble(
        program, values, by_garbler, *table, schedules, np.uint64(one), np.uint64(tag_mask)
    )
    return values[results] if sound else None


@compiled
def _double(low: Any, high: Any) -> Any:
    one, top = np.uint64(1), np.uint64(63)
    return low << one ^ (high >> top) * np.uint64(0x87), high << one | low >> top


@compiled
def _ungarble(
    program: Any,
    values: Bits,
    labels: Words,
    tags: Words,
    rows: Words,
    schedules: Words,
    one: Any,
    tag_mask: Any,
) -> bool:
    garblers, done = len(labels), 0
    for gate in range(len(program)):
        a, b, out = program[gate, _LEFT], program[gate, _RIGHT], program[gate, _OUT]
        if not program[gate, _IS_AND]:
            values[out] = values[a] ^ values[b]
            for i in range(garblers):
                labels[i, out, 0] = labels[i, a, 0] ^ labels[i, b, 0]
                labels[i, out, 1] = labels[i, a, 1] ^ labels[i, b, 1]
            continue
        row = 2 * values[a] + values[b]
        tag = tags[row, done]
        for j in range(garblers):
            labels[j, out, 0], labels[j, out, 1] = rows[row, j, done, 0], rows[row, j, done, 1]
        for i in range(garblers):
            low, high = _double(labels[i, b, 0], labels[i, b, 1])
            low, high = _double(low ^ labels[i, a, 0], high ^ labels[i, a, 1])
            low ^= np.uint64(done)
            for part in range(garblers + 1):
                tweaked = high ^ np.uint64(4 * part + row)
                pad_low, pad_high = encrypt(schedules, i, low, tweaked)
                if part:
                    labels[part - 1, out, 0] ^= pad_low ^ low
                    labels[part - 1, out, 1] ^= pad_high ^ tweaked
                else:
                    tag ^= pad_low ^ low
        tag &= tag_mask
        if tag != (tag & np.uint64(1)) * one:
            return False
        values[out] = tag & np.uint64(1)
        done += 1
    return True
