"""The exercises on Bloom-filter encryption and the key tree."""

from bisect import bisect_left
from functools import partial

from pinfold.safetypin import odds
from pinfold.teaching.bloom import PuncturableKey
from pinfold.teaching.checking import Wrong, call, exercise, expect_near
from pinfold.teaching.indices import indices
from pinfold.teaching.tree import KeyTree


@exercise("collateral")
def _collateral(answer: object) -> str:
    for slots, per_tag, victim in ((64, 3, "bob"), (256, 5, "carol")):
        tags = call(answer, PuncturableKey(slots, per_tag), victim)
        if not isinstance(tags, list | tuple | set):
            raise Wrong("return a list of tags")
        if victim in tags or len(tags) > per_tag:
            raise Wrong(f"you may use at most k = {per_tag} tags, and not {victim!r} itself")
        key = PuncturableKey(slots, per_tag)
        ciphertext = key.encrypt(victim, b"data")
        for tag in tags:
            key.puncture(tag)
        if key.decrypt(victim, ciphertext):
            left = sorted(set(key.slots_of(victim)) - key.deleted)
            raise Wrong(f"with M = {slots}, the message to {victim!r} still opens, by slots {left}")
    return "Whoever can choose tags freely, and have them punctured, can aim the damage."


@exercise("key-life")
def _key_life(answer: object) -> str:
    for slots, k in ((4096, 2), (4096, 8), (2**21, 5)):
        truth = bisect_left(range(slots), 0.01, key=partial(_lost, slots, k))
        hint = "Some punctures hit slots that are gone already; and a tag needs only one slot."
        where = f"for M = {slots:,} and k = {k}"
        expect_near(call(answer, slots, k), truth, 0.03 * truth, where, hint)
    return "A key's life is in proportion to its size, which is why it cannot stay in the HSM."


def _lost(slots: int, k: int, punctures: int) -> float:
    return odds.false_positive_rate(odds.deleted_fraction(punctures, slots, k), k)


@exercise("rewritten")
def _rewritten(answer: object) -> str:
    for depth, items in ((3, [2]), (3, [4, 5]), (5, [0, 13, 14, 31]), (7, [3, 64, 70, 71, 100])):
        given = set(indices(call(answer, depth, list(items)), 2 ** (depth + 1), "the nodes"))
        tree = KeyTree([b"item"] * 2**depth)
        before = dict(tree.blocks)
        tree.delete(*items)
        truth = {node for node, block in tree.blocks.items() if block != before[node]}
        where = f"at depth {depth}, deleting {items}"
        if extra := given - truth:
            raise Wrong(f"{where} leaves the block of node {max(extra)} as it was. Why can it?")
        if missing := truth - given:
            raise Wrong(f"{where} rewrites more blocks: you lack {len(missing)}")
    return "The work grows with the tree's depth, and paths that meet share it."
