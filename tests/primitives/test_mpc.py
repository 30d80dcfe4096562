"""The layers under garbling: transfers, shares and triples."""

from fractions import Fraction
from functools import cache, reduce
from itertools import combinations, permutations
from operator import xor

import numpy as np
import pytest

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.engines.circuit import to_bits
from pinfold.primitives.mpc import base_ot, ot_extension, triples
from pinfold.primitives.mpc.party import Cheating, Party, run_together
from pinfold.primitives.mpc.shares import KEYS, MACS, Shares, open_to_all, open_to_each
from support import flip

PRODUCTS = 50
SHARES = 2 * PRODUCTS + 3 * triples.leaky_needed(PRODUCTS)
BAD_POINTS = [bytes(33), b"\2" + (1).to_bytes(32), b"\xff" * 33, b"\2"]


def parties(count, seed=0):
    return [Party(new_engine(), i, count, seeded(seed, str(i))) for i in range(count)]


@cache
def _dealt(count):
    return run_together([ot_extension.random_shares(party, SHARES) for party in parties(count)])


def dealt(count):
    return [Shares(p, s.blocks.copy()) for p, s in zip(parties(count), _dealt(count), strict=True)]


def value(shares):
    """The shared bits, once the MAC between every pair is checked."""
    for holder, checker in permutations(shares, 2):
        macs = holder.blocks[MACS, holder.party.peers.index(checker.party.index)]
        keys = checker.blocks[KEYS, checker.party.peers.index(holder.party.index)]
        assert np.array_equal(macs, keys ^ holder.bits[:, None] * checker.party.delta)
    return reduce(xor, (share.bits for share in shares))


def altering(round_, change):
    """What party 1 sends to party 0."""
    return lambda *heard: change(bytes(heard[3])) if heard[:3] == (round_, 1, 0) else heard[3]


def test_a_base_transfer_gives_the_chosen_key_alike_on_both_engines():
    results, choices = [], [0, 1, 1]
    for engine in (new_engine("reference"), new_engine("fast")):
        sender = base_ot.Sender(engine, b"context", seeded(1))
        receiver = base_ot.Receiver(engine, b"context", choices, seeded(2))
        pairs, chosen = sender.keys(receiver.message), receiver.keys(sender.message)
        assert chosen == [pair[choice] for pair, choice in zip(pairs, choices, strict=True)]
        assert len({key for pair in pairs for key in pair}) == 6
        results.append((sender.message, receiver.message, pairs, engine.meter.take()))
    assert results[0] == results[1]


def test_a_repeated_point_does_not_repeat_the_keys(engine, rng):
    point = base_ot.Receiver(engine, b"", [0], rng).message
    opposite = (base_ot._whole(engine, b"") - engine.point(point)).encode()
    pairs = base_ot.Sender(engine, b"", rng).keys(point + point + opposite)
    assert len({key for pair in pairs for key in pair}) == 6


def test_a_base_transfer_refuses_malformed_points(each_engine, rng):
    sender = base_ot.Sender(each_engine, b"", rng)
    receiver = base_ot.Receiver(each_engine, b"", [1], rng)
    leaves_infinity = base_ot._whole(each_engine, b"").encode()
    for point in [*BAD_POINTS, leaves_infinity]:
        with pytest.raises(Cheating, match="malformed point"):
            sender.keys(point)
    for point in BAD_POINTS:
        with pytest.raises(Cheating, match="malformed point"):
            receiver.keys(point)


@pytest.mark.parametrize("count", [2, 3, 4])
def test_extension_gives_random_bits_with_macs(count):
    shares = dealt(count)
    for bits in (value(shares), *(share.bits for share in shares)):
        assert len(bits) == SHARES
        assert bits.mean() == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("size", [1, 128, 129])
def test_extension_at_the_edge_of_a_block(size):
    assert (
        len(value(run_together([ot_extension.random_shares(p, size) for p in parties(2)]))) == size
    )


@pytest.mark.parametrize("guess", [0, 1])
def test_a_receiver_that_varies_its_bits_by_column_is_caught_unless_it_guesses_delta(guess):
    """Column i's correction is used only if bit i of delta is set, so a guess of 0 is a bet."""
    honest, cheat = parties(2)
    delta = to_bits(honest.delta.tobytes(), 128)
    column = 2 + delta[2:].tolist().index(guess)
    channel = altering(1, lambda sent: flip(sent, (column - 1) * len(sent) // 127))
    protocols = [ot_extension.random_shares(party, 100) for party in (honest, cheat)]
    if guess:
        with pytest.raises(Cheating, match="not consistent"):
            run_together(protocols, channel)
    else:
        assert len(value(run_together(protocols, channel))) == 100


def test_a_receiver_with_other_bits_in_every_column_is_caught(monkeypatch):
    honest_columns = ot_extension._mac_columns

    def columns(party, bits, pairs):
        macs, corrections = honest_columns(party, bits, pairs)
        if party.index == 1:
            np.frombuffer(corrections, np.uint64).reshape(127, -1)[:, 0] ^= np.arange(
                1, 128, dtype=np.uint64
            )
        return macs, corrections

    monkeypatch.setattr(ot_extension, "_mac_columns", columns)
    with pytest.raises(Cheating, match="not consistent"):
        run_together([ot_extension.random_shares(party, 100) for party in parties(2)])


def test_two_peers_that_ask_the_same_challenge_see_differently_masked_hashes():
    protocols = [ot_extension.random_shares(party, 100) for party in parties(3)]
    sent = list(map(next, protocols))
    for _ in range(2):
        posts = [{by: sent[by][to] for by in range(3) if by != to} for to in range(3)]
        sent = [protocol.send(post) for protocol, post in zip(protocols, posts, strict=True)]
    answers = protocols[0].send({1: bytes(16), 2: bytes(16)})
    assert answers[1][:16] != answers[2][:16]


@pytest.mark.parametrize("count", [2, 3])
def test_linear_operations_keep_the_macs(count, rng):
    shares, public = dealt(count), to_bits(rng(2), 10)
    a, b = [s[:10] for s in shares], [s[np.arange(19, 9, -1)] for s in shares]
    x, y = value(a), value(b)
    assert np.array_equal(y, value(shares)[19:9:-1])
    assert np.array_equal(value(list(map(xor, a, b))), x ^ y)
    for by, share in enumerate(shares):
        total = reduce(xor, (each.scaled(by) for each in a))
        assert np.array_equal(total, x[:, None] * share.party.delta)
    for mine, other in zip(a, b, strict=True):
        mine.add(other, where=public)
        mine.add_public(1 - public)
    assert np.array_equal(value(a), x ^ y & public ^ 1 - public)


def test_each_party_is_opened_its_own_bits():
    shares = dealt(3)
    parts = [slice(0, 9), slice(9, 9), slice(9, 30)]
    opened = run_together([open_to_each(s.party, [s[part] for part in parts]) for s in shares])
    assert [bits.tolist() for bits in opened] == [value(shares)[part].tolist() for part in parts]


@pytest.mark.parametrize("at", [0, 1, -1], ids=["share", "padding", "hash"])
def test_an_altered_opening_is_caught(at):
    def change(sent):
        return sent[:1] + bytes([sent[1] | 0x80]) + sent[2:] if at == 1 else flip(sent, at)

    with pytest.raises(Cheating, match="wrong MAC"):
        run_together([open_to_all(share[:9]) for share in dealt(3)], altering(0, change))


def test_a_party_cannot_answer_a_commitment_with_a_copy_of_it():
    protocol = parties(2)[0].announce_at_once(b"coin")
    opening = protocol.send(next(protocol))
    with pytest.raises(Cheating, match="does not open"):
        protocol.send(opening)


def test_a_missing_message_is_cheating():
    protocol = parties(3)[0].announce(b"hello")
    next(protocol)
    with pytest.raises(Cheating, match="missing"):
        protocol.send({1: b"hello"})


def multiplying(shares):
    n = PRODUCTS
    return [triples.multiply(s[:n], s[n : 2 * n], s[2 * n :]) for s in shares]


@pytest.mark.parametrize("count", [2, 3, 4])
def test_shared_bits_are_multiplied(count):
    shares = dealt(count)
    a, b = value(shares)[: 2 * PRODUCTS].reshape(2, -1)
    assert np.array_equal(value(run_together(multiplying(shares))), a & b)


def test_a_leaky_triple_lets_a_cheat_bet_on_one_share_of_x():
    outcomes = set()
    for i in range(6):
        shares = dealt(2)
        a, b = value(shares)[: 2 * PRODUCTS].reshape(2, -1)
        channel = altering(0, lambda sent, i=i: flip(sent, 16 * (1 + i) + 8))
        outcomes.add(x := shares[0].bits[2 * PRODUCTS + i])
        if x:
            with pytest.raises(Cheating, match="fail their check"):
                run_together(multiplying(shares), channel)
        else:
            assert np.array_equal(value(run_together(multiplying(shares), channel)), a & b)
    assert outcomes == {0, 1}


def test_a_party_that_commits_to_a_wrong_correction_is_caught():
    shares = dealt(2)
    announce = shares[1].party.announce_at_once
    shares[1].party.announce_at_once = lambda v: announce(flip(v, 32) if len(v) > 32 else v)
    with pytest.raises(Cheating, match="fail their check"):
        run_together(multiplying(shares))


@pytest.mark.parametrize(("leaky", "buckets"), [(6, 1), (8, 4), (9, 3), (10, 3), (11, 4)])
def test_the_bucket_bound_against_counting_every_case(leaky, buckets):
    members = [set(range(i, leaky, buckets)) for i in range(buckets)]
    exact = []
    for guesses in range(leaky + 1):
        places = list(map(set, combinations(range(leaky), guesses)))
        spoiled = sum(any(bucket <= chosen for bucket in members) for chosen in places)
        exact.append(Fraction(spoiled, len(places) << guesses))
    assert max(exact) <= triples.cheating_chance(leaky, buckets) < 1.5 * max(exact)


@pytest.mark.parametrize(("products", "bucket"), [(1, 40), (3100, 4), (280_000, 3)])
def test_buckets_are_as_small_as_40_bits_allow(products, bucket):
    leaky, limit = triples.leaky_needed(products), Fraction(1, 2**40)
    assert triples.cheating_chance(leaky, products) <= limit
    assert triples.cheating_chance(leaky - 1, products) > limit
    assert leaky / products == pytest.approx(bucket, abs=0.1)


def test_the_shuffle_is_a_permutation_that_the_coin_picks(engine, rng):
    orders = {tuple(triples._shuffled(engine, rng(16), 4)) for _ in range(200)}
    assert orders == set(permutations(range(4)))
