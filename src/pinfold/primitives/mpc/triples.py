"""Products of shared bits, with no dealer.

Wang, Ranellucci and Katz, "Authenticated Garbling and Efficient Maliciously Secure Two-Party
Computation", section 5. Triples x * y = z are first made in a way that leaks: a cheat may guess a
share of x, and is caught if it is wrong. They are then dealt at random into buckets, each of which
combines into one triple that is safe unless all its members leaked.

The leaky triple is the cheaper one of Katz, Ranellucci, Rosulek and Wang, "Optimizing Authenticated
Garbling for Faster Secure Two-Party Computation", as Yang, Wang and Zhang give it for any number of
parties in "More Efficient MPC from Improved Triple Generation and Authenticated Garbling".
"""

from bisect import bisect_left
from fractions import Fraction
from functools import lru_cache, reduce
from math import comb

import numpy as np
from numpy.typing import NDArray

from pinfold.engines.circuit import to_bits, to_bytes
from pinfold.engines.engine import Engine
from pinfold.primitives.blocks import (
    BLOCK,
    Words,
    add_where,
    blocks_in,
    linear_hashes,
    permute,
    raw,
    stretch,
)
from pinfold.primitives.elgamal import xor
from pinfold.primitives.mpc.party import STATISTICAL_BITS, Cheating, Party, Protocol
from pinfold.primitives.mpc.shares import KEYS, MACS, Shares, open_to_all


def cheating_chance(leaky: int, buckets: int) -> Fraction:
    """That a cheat goes unseen and spoils a whole bucket, at its best number of guesses.

    The buckets differ in size by at most one, so that no more triples are made than are needed.
    """
    size, larger = divmod(leaky, buckets)
    kinds = [(size, buckets - larger)] + [(size + 1, larger)] * (larger > 0)
    return max(
        sum(Fraction(count * comb(guesses, k), comb(leaky, k) << guesses) for k, count in kinds)
        + Fraction(0)
        for guesses in range(min(leaky, 2 * size + 3) + 1)
    )


@lru_cache(maxsize=64)
def leaky_needed(products: int) -> int:
    if not products:
        return 0
    counts, limit = range(products, 64 * products + 1), Fraction(1, 2**STATISTICAL_BITS)
    first = bisect_left(counts, True, key=lambda leaky: cheating_chance(leaky, products) <= limit)
    return counts[first]


def multiply(a: Shares, b: Shares, random: Shares) -> Protocol[Shares]:
    """a * b, bit by bit. It spends `random`, which is 3 * leaky_needed(len(a)) random shares."""
    party, count, leaky = a.party, len(a), len(random) // 3
    if not count:
        return Shares.zeros(party, 0)
    x, y, z = random[:leaky], random[leaky : 2 * leaky], random[2 * leaky :]
    coin = yield from _make_leaky(party, x, y, z)

    # Bucket i has the triples order[i], order[count + i] and so on. Opening the differences of
    # their y's turns them into triples with one y, which add up. Beaver's e and f then move the
    # sum from x and y to a and b.
    order = _shuffled(party.engine, coin, leaky)
    x, y, z = x[order], y[order], z[order]
    layers = [slice(start, start + count) for start in range(count, leaky, count)]
    x_sum, y_first, product = x[:count], y[:count], z[:count]
    for layer in layers:
        size = len(x[layer])
        x_sum[:size].add(x[layer])
        product[:size].add(z[layer])
        y[layer].add(y_first[:size])
    hidden = np.concatenate([(a ^ x_sum).blocks, (b ^ y_first).blocks, y.blocks[:, :, count:]], 2)
    opened = yield from open_to_all(Shares(party, hidden))
    e, f, differences = opened[:count], opened[count : 2 * count], opened[count:]
    for layer in layers:
        product[: len(x[layer])].add(x[layer], where=differences[layer])
    product.add(y_first, where=e)
    product.add(x_sum, where=f)
    product.add_public(e & f)
    return product


def _make_leaky(party: Party, x: Shares, y: Shares, z: Shares) -> Protocol[bytes]:
    """Corrects the random z to x * y. Returns a coin that was tossed after the triples were fixed.

    With D for the sum of the deltas, the parties come to hold plain shares S of (x * y + z) * D.
    """
    engine, x_bits = party.engine, x.bits
    phi, s = y.scaled_by_all(), z.scaled_by_all()
    add_where(engine, s, x_bits, phi)

    # Each peer's share of x times this party's phi, by an oblivious transfer on that share's MAC.
    offers = {}
    for peer, keys in zip(party.peers, x.blocks[KEYS], strict=True):
        hash_key, other = party.rng(BLOCK), keys.copy()
        add_where(engine, other, np.ones_like(x_bits), party.delta)
        if_zero, offer = _hash(engine, hash_key, keys), _hash(engine, hash_key, other)
        s ^= if_zero
        offer ^= if_zero
        offer ^= phi
        offers[peer] = hash_key + raw(offer)
    offered = yield from party.exchange(offers, BLOCK * (1 + len(x)))
    for peer, macs in zip(party.peers, x.blocks[MACS], strict=True):
        s ^= _hash(engine, bytes(offered[peer][:BLOCK]), macs)
        add_where(engine, s, x_bits, blocks_in(offered[peer])[1:])

    # Bit 1 of D is set, so bit 1 of S is a share of the correction. Then S must cancel entirely.
    own = (s[:, 0].astype(np.uint8) >> 1 & 1).astype(np.uint8)
    announced = yield from party.announce_at_once(party.rng(32) + to_bytes(own))
    total = reduce(xor, announced)
    check_key, coin, correction = total[:16], total[16:32], to_bits(total[32:], len(x))
    add_where(engine, s, correction, party.delta)
    sums = yield from party.announce_at_once(linear_hashes(engine, check_key, s[None]).tobytes())
    if any(reduce(xor, sums)):
        raise Cheating("the AND triples fail their check")
    z.add_public(correction)
    return coin


def _hash(engine: Engine, key: bytes, blocks: Words) -> Words:
    """pi(pi(x) + i) + pi(x), which stays random even on inputs that an enemy relates.

    Guo, Katz, Wang and Yu, "Efficient and Secure Multiparty Computation from Fixed-Key Block
    Ciphers".
    """
    once, tweaks = permute(engine, key, blocks), np.arange(len(blocks), dtype=np.uint64)
    once[:, 0] ^= tweaks
    twice = permute(engine, key, once)
    twice ^= once
    twice[:, 0] ^= tweaks
    return twice


def _shuffled(engine: Engine, seed: bytes, count: int) -> NDArray[np.int64]:
    """Sorts the places by random words, whose low bits carry the place."""
    low = np.uint64(2 ** count.bit_length() - 1)
    ranked: Words = stretch(engine, seed, count) & ~low | np.arange(count, dtype=np.uint64)
    return (np.sort(ranked) & low).astype(np.int64)
