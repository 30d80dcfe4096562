from random import Random

import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from pinfold.primitives.pprf import NODE_SIZE, Kind, Pprf, Punctured, most_growth

SEED = bytes(range(32))


def ggm(bits, seed=SEED):
    """Straight from section 5.1, and in counter mode where the code uses ECB."""
    for bit in bits:
        stream = Cipher(algorithms.AES(seed), modes.CTR(bytes(16))).encryptor().update(bytes(64))
        seed = stream[32:] if bit == "1" else stream[:32]
    return seed


@pytest.mark.parametrize("depth", [1, 2, 5, 6, 8])
def test_each_puncture_forgets_one_point_and_keeps_the_rest(depth):
    pprf, left = Pprf.from_seed(depth, SEED), list(range(2**depth))
    values = [ggm(f"{x:0{depth}b}") for x in left]
    Random(depth).shuffle(left)
    while left:
        assert [pprf(x) for x in left] == [values[x] for x in left]
        pprf.puncture(gone := left.pop())
        for call in (pprf, pprf.puncture):
            with pytest.raises(Punctured):
                call(gone)
    assert Kind.SEED not in {kind for _, _, kind, _ in pprf.walk()}


def test_figure_4():
    pprf = Pprf.from_seed(2, SEED)
    pprf.puncture(2)
    seeds = {(level, prefix): s for level, prefix, kind, s in pprf.walk() if kind == Kind.SEED}
    assert seeds == {(1, 0b0): ggm("0"), (2, 0b11): ggm("11")}


def test_no_seed_above_a_punctured_point_stays_in_the_key_or_its_cache():
    pprf, bits = Pprf.from_seed(21, SEED), "101100111000111100001"
    above = [ggm(bits[:level]) for level in range(22)]
    assert pprf(int(bits, 2)) == above[-1]
    assert above[0] in pprf.nodes
    pprf.puncture(int(bits, 2))
    cached = b"".join(seed + b"".join(children) for seed, children in pprf._recent.items())
    assert not [seed for seed in above if seed in pprf.nodes + cached]


def test_a_puncture_changes_one_node_and_grows_within_the_bound():
    pprf, growths = Pprf.from_seed(21, SEED), []
    for x in Random(1).sample(range(2**21), 200):
        before = bytes(pprf.nodes)
        changed = pprf.puncture(x) * NODE_SIZE
        differing = {at for at in range(0, len(before), NODE_SIZE) if _differ(before, pprf, at)}
        assert differing == {changed}
        growths.append(len(pprf.nodes) - len(before))
    assert max(growths) == growths[0] == most_growth(21) == 2 * 21 * 33
    assert Pprf(21, pprf.nodes)(12345) == ggm(f"{12345:021b}")


@pytest.mark.parametrize("x", [-1, 8])
def test_a_point_outside_the_domain_is_refused(x):
    with pytest.raises(ValueError, match="outside a domain of 3 bits"):
        Pprf.from_seed(3, SEED)(x)


def _differ(before, pprf, at):
    return before[at : at + NODE_SIZE] != pprf.nodes[at : at + NODE_SIZE]
