import pytest
from hypothesis import given
from hypothesis import strategies as st

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine, tree_kernel, twins
from pinfold.engines.engine import Inauthentic
from pinfold.engines.meter import Op
from pinfold.primitives import key_tree
from pinfold.primitives.key_tree import Paths
from support import flip

DEPTH = 4
ITEMS = {index: f"item {index}".encode() for index in range(2**DEPTH)}


def _tree(engine, rng):
    root = key_tree.new_root(rng)
    return root, Paths(engine, DEPTH, root, ITEMS, {}, derive=True).original_blocks(ITEMS)


@given(st.lists(st.sets(st.sampled_from(list(ITEMS)), min_size=1, max_size=5), max_size=5))
def test_the_tree_behaves_as_an_array(deletions):
    engine, rng = new_engine(), seeded(0)
    (root, blocks), model, rewritten = _tree(engine, rng), dict(ITEMS), {}
    for indices in deletions:
        root, changed = Paths(engine, DEPTH, root, indices, blocks).delete(rng)
        blocks, rewritten = blocks | changed, rewritten | changed
        model |= dict.fromkeys(indices)
    paths = Paths(engine, DEPTH, root, ITEMS, blocks)
    assert {index: paths.read(index) for index in ITEMS} == model
    assert all(key_tree.is_deleted(DEPTH, i, blocks) == (model[i] is None) for i in ITEMS)

    # Whatever was never rewritten can be derived again, and nothing that was deleted can.
    derived = Paths(engine, DEPTH, root, ITEMS, rewritten, derive=True).original_blocks(ITEMS)
    deleted = {2**DEPTH + index for index in ITEMS if model[index] is None}
    assert derived | rewritten == {n: block for n, block in blocks.items() if n not in deleted}


def _use_kernel(monkeypatch):
    monkeypatch.setattr(twins, "_PAYS_AFTER", 0)
    monkeypatch.setattr(twins, "_FEWEST_ITEMS", 1)


@pytest.mark.parametrize("kernel", [False, True])
def test_every_stale_moved_altered_or_missing_block_is_refused(engine, rng, monkeypatch, kernel):
    if kernel:
        _use_kernel(monkeypatch)
    root, old = _tree(engine, rng)
    root, changed = Paths(engine, DEPTH, root, [4], old).delete(rng)
    blocks = old | changed
    assert Paths(engine, DEPTH, root, [5], blocks).read(5) == ITEMS[5]
    for node in key_tree.path_nodes(DEPTH, [5]):
        wrong = [flip(blocks[node]), flip(blocks[node], 0), blocks[max(2, node ^ 1)], b""]
        for block in wrong + [old[node]] * (node in changed):
            with pytest.raises(Inauthentic):
                Paths(engine, DEPTH, root, [5], blocks | {node: block}).read(5)


def test_a_withheld_block_is_not_derived_afresh(engine, rng):
    root, blocks = _tree(engine, rng)
    root, _ = Paths(engine, DEPTH, root, [4], blocks).delete(rng)
    with pytest.raises(Inauthentic):
        Paths(engine, DEPTH, root, [4], {}, derive=True)


def test_shared_nodes_are_read_and_written_once(engine, rng):
    root, blocks = _tree(engine, rng)
    engine.meter.take()
    _, changed = Paths(engine, DEPTH, root, [0, 1, 2], blocks).delete(rng)
    assert list(changed) == [1, 2, 4, 8, 9]
    assert engine.meter.take()["other"][Op.AES_BLOCK] == 2 * 5 * 4


@pytest.mark.parametrize("depth", [1, 4, 21, 32])
def test_the_kernel_gives_the_same_bytes_and_counts(monkeypatch, depth):
    def observe(engine):
        rng, last = seeded(depth), 2**depth - 1
        root, read = key_tree.new_root(rng), []
        items = dict.fromkeys([0, last // 3, last // 2, last], b"item")
        blocks = Paths(engine, depth, root, items, {}, derive=True).original_blocks(items)
        for indices in ([0], [last, last // 3], [0, last // 2, last], []):
            paths = Paths(engine, depth, root, indices, blocks)
            read += map(paths.read, indices)
            root, changed = paths.delete(rng)
            blocks |= changed
        return root, blocks, read, engine.meter.take()

    def on_a_leaf(method):
        def checked(key, node, *rest):
            assert node >= 2**depth, "an inner node was left to the plain loop"
            return method(key, node, *rest)

        return checked

    _use_kernel(monkeypatch)
    fast = new_engine("fast")
    fast.seal, fast.open = on_a_leaf(fast.seal), on_a_leaf(fast.open)
    assert observe(fast) == observe(new_engine("reference"))


def test_the_kernel_opens_a_block_only_if_every_bit_is_right(engine, rng):
    owner, block = b"\2" + rng(32), b"\3"
    block += engine.seal(owner[17:], 1, pair := rng(32), block)
    assert tree_kernel.open_nodes(engine, [1], owner, {1: block}) == {0: owner, 1: b"\3" + pair}
    for bit in range(8 * len(block)):
        altered = (int.from_bytes(block) ^ 1 << bit).to_bytes(len(block))
        assert tree_kernel.open_nodes(engine, [1], owner, {1: altered}) is None


def test_the_kernel_is_used_for_long_walks_once_there_have_been_many(monkeypatch):
    monkeypatch.setattr(twins, "_PAYS_AFTER", 100)
    monkeypatch.setattr(tree_kernel, "walk", lambda *_: "twin", raising=False)

    @twins.has_late_twin("tree_kernel")
    def walk(engine, items):
        return "plain"

    fast, reference = new_engine("fast"), new_engine("reference")
    assert {walk(fast, range(8)) for _ in range(20)} == {"plain"}
    assert [walk(fast, range(40)) for _ in range(3)] == ["plain", "plain", "twin"]
    assert walk(fast, range(8)) == walk(reference, range(40)) == "plain"
