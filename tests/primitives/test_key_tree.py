import pytest
from hypothesis import given
from hypothesis import strategies as st

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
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


def test_every_stale_moved_altered_or_missing_block_is_refused(engine, rng):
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
