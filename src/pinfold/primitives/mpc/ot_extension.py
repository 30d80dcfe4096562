"""Any number of random bits with MACs, from 127 base transfers each way between two parties.

Ishai, Kilian, Nissim and Petrank, "Extending Oblivious Transfers Efficiently", make the
correlation MAC = key + bit * delta, one column for each bit of delta. The holder of the bits could
use different ones in each column, and so learn delta. The check of Keller, Orsini and Scholl,
"Actively Secure OT Extension with Optimal Overhead", stops that. It is made here column by column,
the form that Roy proves in "SoftSpokenOT".

Column 0 needs no transfer, as bit 0 of every delta is 1: it is the bits themselves.
"""

import numpy as np

from pinfold.engines.circuit import to_bits
from pinfold.primitives.blocks import (
    BLOCK,
    Words,
    blocks_in,
    linear_hashes,
    raw,
    stretch,
    transpose,
)
from pinfold.primitives.mpc import base_ot
from pinfold.primitives.mpc.party import Cheating, Message, Party, Protocol
from pinfold.primitives.mpc.shares import KEYS, MACS, Shares

_COLUMNS = 128


def random_shares(party: Party, count: int) -> Protocol[Shares]:
    engine, peers, rng = party.engine, party.peers, party.rng
    delta = to_bits(party.delta.tobytes(), _COLUMNS)
    width = 2 * (-(-count // 128) + 1)  # in words; the last block only masks the check
    bits = stretch(engine, rng(16), width)

    senders = {p: base_ot.Sender(engine, bytes([party.index, p]), rng) for p in peers}
    choices = delta[1:].tolist()
    receivers = {p: base_ot.Receiver(engine, bytes([p, party.index]), choices, rng) for p in peers}
    points = yield from party.exchange(
        {p: senders[p].message + receivers[p].message for p in peers}, _COLUMNS * base_ot.POINT
    )

    macs, corrections = {}, {}
    for peer in peers:
        bits[-2:] = blocks_in(rng(BLOCK))  # each peer's check has a mask of its own
        pairs = senders[peer].keys(bytes(points[peer][base_ot.POINT :]))
        macs[peer], corrections[peer] = _mac_columns(party, bits, pairs)
    received = yield from party.exchange(corrections, (_COLUMNS - 1) * 8 * width)
    keys = {}
    for peer in peers:
        seeds = receivers[peer].keys(bytes(points[peer][: base_ot.POINT]))
        keys[peer] = _key_columns(party, choices, seeds, received[peer])
    del corrections, received

    challenges = {peer: rng(16) for peer in peers}
    asked = yield from party.exchange(challenges, 16)
    answers = {p: raw(linear_hashes(engine, bytes(asked[p]), macs[p])) for p in peers}
    answered = yield from party.exchange(answers, _COLUMNS * BLOCK)
    blocks = np.empty((2, len(peers), 64 * width, 2), np.uint64)
    for slot, peer in enumerate(peers):
        of_macs = blocks_in(answered[peer])
        of_keys = linear_hashes(engine, challenges[peer], keys[peer])
        if not np.array_equal(of_macs, of_keys ^ delta[:, None] * of_macs[0]):
            raise Cheating("the extended oblivious transfers are not consistent")
        transpose(engine, macs.pop(peer), blocks[MACS, slot])
        transpose(engine, keys.pop(peer), blocks[KEYS, slot])
    return Shares(party, blocks[:, :, :count])


def _mac_columns(
    party: Party, bits: Words, pairs: list[tuple[bytes, bytes]]
) -> tuple[Words, Message]:
    """The columns t = G(k0), and the corrections u = t + G(k1) + bits."""
    t, u = np.empty((_COLUMNS, len(bits)), np.uint64), np.empty((len(pairs), len(bits)), np.uint64)
    t[0] = bits
    for column, correction, (zero, one) in zip(t[1:], u, pairs, strict=True):
        party.engine.keystream(zero, raw(column))
        party.engine.keystream(one, raw(correction))
        correction ^= column
        correction ^= bits
    return t, raw(u)


def _key_columns(party: Party, choices: list[int], seeds: list[bytes], received: Message) -> Words:
    """The columns q = G(k_choice) + choice * u, which is t + choice * bits."""
    u = np.frombuffer(received, np.uint64).reshape(len(seeds), -1)
    q = np.zeros((_COLUMNS, u.shape[1]), np.uint64)
    for column, correction, choice, seed in zip(q[1:], u, choices, seeds, strict=True):
        party.engine.keystream(seed, raw(column))
        if choice:
            column ^= correction
    return q
