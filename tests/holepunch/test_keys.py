"""The journal, the key tree, and the keys' life from puncture to refresh."""

from random import Random
from stat import S_IFDIR, S_IFREG

import pytest

from pinfold.common.randomness import seeded
from pinfold.errors import DeviceUnavailable, StoreDamaged
from pinfold.hardware.disk import BLOCK, EMPTY_BLOCK, MemoryDisk
from pinfold.holepunch.evidence.actor import PASSWORD, Actor
from pinfold.holepunch.evidence.rig import AnchorUpdate, Rig
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import ROOT
from pinfold.holepunch.journal import MIN_BLOCKS, Journal
from pinfold.holepunch.keys import holepunch
from pinfold.holepunch.keys.key_tree import CHUNK_SIZE, FAN_OUT, KeyTree, branch_at, chunk_at
from pinfold.holepunch.keys.root import BOTH
from pinfold.holepunch.layout import DATA, GROUP, JOURNAL, STATE
from pinfold.holepunch.master import Master
from pinfold.holepunch.settings import MIN_SIZE, Settings
from support import flip

NEW, NEXT_KEY = b"n" * BLOCK, b"k" * 32


def rig_with(**settings):
    return Rig(Settings(password_memory_kib=32, **settings), seed=1)


def reopened(rig):
    return FileSystem.open(rig.medium, PASSWORD)


@pytest.fixture
def small_journal(monkeypatch):
    """As on a full disk, it cannot grow."""
    monkeypatch.setattr("pinfold.holepunch.journal.MAX_BLOCKS", MIN_BLOCKS)


@pytest.fixture
def journal():
    medium = rig_with().medium
    master = Master(medium.anchor, medium.store, medium.settings, medium.rng)
    master.create(PASSWORD)
    journal = Journal(medium.disk, master, medium.rng)
    assert journal.grow()
    assert medium.disk.reserve(DATA, 0, MIN_BLOCKS)
    return journal


def record_only(journal, blocks, next_key=None):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(journal, "apply", lambda *_: None)
        journal.commit(blocks, next_key)


def test_a_whole_record_is_redone_once(journal):
    record_only(journal, {(DATA, 3): NEW}, NEXT_KEY)
    for _ in range(2):
        journal.recover()
        assert journal.disk.read(DATA, 3) == NEW
        assert (journal.master.key, journal.master.generation) == (NEXT_KEY, 1)


@pytest.mark.parametrize("at", [0, 32, 35, 36, BLOCK, 2 * BLOCK + 50])
def test_a_record_with_one_wrong_bit_is_no_record(journal, at):
    record_only(journal, {(DATA, 3): NEW, (DATA, 9): NEW}, NEXT_KEY)
    journal.disk.write(JOURNAL, 0, flip(journal.disk.read(JOURNAL, 0, 3), at))
    journal.recover()
    assert (journal.disk.read(DATA, 3), journal.master.generation) == (EMPTY_BLOCK, 0)


def test_a_commit_of_the_journals_capacity_fits_with_the_longest_addresses(journal):
    blocks = {("table-copy", 2**31 + at): NEW for at in range(journal.capacity)}
    record_only(journal, blocks, NEXT_KEY)
    assert journal.disk.writes[-1].count <= MIN_BLOCKS


def test_the_anchor_changes_only_after_the_record_and_the_blocks_are_synced(journal):
    journal.commit({})
    start = len(journal.disk.events)
    journal.commit({(DATA, 3): NEW, (DATA, 4): NEW}, NEXT_KEY)
    assert list(map(str, journal.disk.events[start:])) == [
        *("sync", "write journal 0-2", "sync", "write data 3-4", "sync", "update the anchor")
    ]


def test_recovery_makes_the_anchor_durable_before_it_overwrites_the_journal():
    actor = Actor(rig := rig_with())
    actor.rotate()
    start = len(rig.steps)
    reopened(rig)
    assert isinstance(rig.steps[start], AnchorUpdate)


@pytest.fixture
def tree():
    """Of three branches, the last with two chunks."""
    disk, rng = MemoryDisk(), seeded(1)
    tree, nodes = KeyTree(disk, rng), bytearray(rng((2 * FAN_OUT + 2) * CHUNK_SIZE - 33))
    assert tree.reserve(len(nodes))
    disk.blocks |= tree.rewrite(nodes, range(2 * FAN_OUT + 2))
    return disk, tree, nodes


def load(disk, branch_keys, nodes):
    return KeyTree(disk, seeded(2)).load(b"".join(branch_keys), len(nodes))


def test_a_change_to_a_chunk_renews_its_path_and_nothing_else(tree):
    disk, tree, nodes = tree
    old_keys, chunk = list(tree.branch_keys), FAN_OUT + 5
    nodes[chunk * CHUNK_SIZE] ^= 1
    blocks = tree.rewrite(nodes, [chunk])
    assert set(blocks) == {(r, at) for r in BOTH for at in (chunk_at(chunk), branch_at(1))}
    assert [a == b for a, b in zip(old_keys, tree.branch_keys, strict=True)] == [True, False, True]
    disk.blocks |= blocks
    assert load(disk, tree.branch_keys, nodes) == nodes
    with pytest.raises(StoreDamaged):
        load(disk, old_keys, nodes)


@pytest.mark.parametrize("number", [branch_at(2), chunk_at(FAN_OUT)])
def test_the_key_tree_outlives_the_loss_of_one_copy(tree, number):
    disk, tree, nodes = tree
    disk.write(BOTH[0], number, EMPTY_BLOCK)
    assert load(disk, tree.branch_keys, nodes) == nodes
    disk.write(BOTH[1], number, EMPTY_BLOCK)
    with pytest.raises(StoreDamaged, match=f"both copies of block {number}"):
        load(disk, tree.branch_keys, nodes)


def replace_and_commit(keys, groups):
    """Only the replaced keys may change."""
    numbers = [group * GROUP + at for group in groups for at in (100, 101)]
    before = list(map(keys.key_of, numbers))
    for number in numbers[::2]:
        keys.replace(number)
    keys.commit({})
    kept = [key == keys.key_of(number) for key, number in zip(before, numbers, strict=True)]
    assert kept == [False, True] * len(groups)


def assert_reloads(rig, keys):
    loaded, numbers = reopened(rig).storage.keys, range(100, keys.groups * GROUP, GROUP)
    assert loaded.pprf.nodes == keys.pprf.nodes
    assert list(map(loaded.key_of, numbers)) == list(map(keys.key_of, numbers))


def with_groups(rig, count):
    actor = Actor(rig)
    actor.give_back(actor.take_numbers(count - 1))
    actor.rotate()
    return actor.system.storage.keys


def test_a_key_that_grows_over_several_branches_is_loaded_again():
    keys = with_groups(rig := rig_with(), 100)
    while len(keys.pprf.nodes) <= (FAN_OUT + 1) * CHUNK_SIZE:
        replace_and_commit(keys, range(100))
    assert keys.refreshes == 0
    assert_reloads(rig, keys)


@pytest.mark.parametrize(
    ("settings", "most_bytes", "punctures"),
    [
        ({"size": MIN_SIZE}, 2**20, [1, 2, 3, 4, 0, 1, 2, 3, 4, 0]),
        ({"refresh_every": 2}, 2**20, [1, 2, 0, 1, 2, 0]),
        ({}, 2000, [1, 0, 1, 0]),
    ],
    ids=["tags", "interval", "size"],
)
def test_what_calls_for_a_refresh(settings, most_bytes, punctures, monkeypatch):
    monkeypatch.setattr(holepunch, "MAX_KEY_BYTES", most_bytes)
    keys = with_groups(rig := rig_with(**settings), 3)
    for expected in punctures:
        generation = keys._master.generation
        replace_and_commit(keys, [1])
        assert (keys.punctures, keys._master.generation) == (expected, generation + 1)
    assert (keys.refreshes, len(keys.pprf)) == (2, 1)
    assert_reloads(rig, keys)


def test_a_refresh_of_a_large_table_takes_several_records(small_journal):
    keys = with_groups(rig := rig_with(refresh_every=1), 260)
    before, start = [keys.key_of(g * GROUP) for g in range(260)], len(rig.history)
    replace_and_commit(keys, [7, 200])
    assert sum(w.region == JOURNAL and w.count > 9 for w in rig.history[start:]) == 3
    assert [keys.key_of(g * GROUP) for g in range(260)] == before
    assert_reloads(rig, keys)


@pytest.mark.parametrize("directories", [0, 3, 30])
def test_the_bound_holds_for_real_commits_and_is_close(directories, monkeypatch):
    keys, rng, sizes, slack = Actor(rig_with()).system.storage.keys, Random(1), [], []
    commit = keys._journal.commit
    monkeypatch.setattr(
        keys._journal, "commit", lambda b, *k: sizes.append(len(b)) or commit(b, *k)
    )
    for group in range(1, 50):
        keys.add_group(for_directories=group <= directories)
    for count in [0, 1, 50, *rng.choices(range(1, 51), k=40), 1, 0]:
        bound = keys.blocks_for(count, 1 + directories)
        replace_and_commit(keys, rng.sample(range(50), count))
        slack.append(bound - sizes[-1])
    assert 0 <= min(slack) <= 2


@pytest.fixture
def cramped(small_journal):
    """330 files, each alone in its group."""
    actor, names, taken = Actor(rig_with()), [b"%d" % at for at in range(330)], []
    for at, name in enumerate(names):
        is_directory = at % 3 == 0
        actor.system.names.make(ROOT, name, S_IFDIR if is_directory else S_IFREG, (0, 0))
        inodes = actor.system.storage.inodes
        taken += [inodes.take_number(directory=is_directory) for _ in range(GROUP - 2)]
    actor.give_back(taken)
    actor.sync()
    return actor, names


def test_scattered_deletions_fill_the_smallest_journal_and_never_overflow_it(cramped):
    actor, names = cramped
    start = len(actor.rig.history)
    for name in Random(1).sample(names, len(names)):
        actor.system.names.remove(ROOT, name, directory=int(name) % 3 == 0)
    actor.sync()
    records = [w.count for w in actor.rig.history[start:] if w.region == JOURNAL]
    assert len(records) > 2
    assert MIN_BLOCKS / 4 < max(records) <= MIN_BLOCKS


def test_a_recovery_that_takes_several_commits_can_be_cut_short(small_journal):
    """With the state lost, any file may have been waiting, so every key is replaced."""
    keys = with_groups(rig := rig_with(), 40)
    last, commit = 39 * GROUP, Journal.commit
    old_key = keys.key_of(last)
    rig.disk.write(STATE, 0, EMPTY_BLOCK)
    rig.disk.write(JOURNAL, 0, EMPTY_BLOCK)

    def commit_and_fail(*arguments):
        commit(*arguments)
        raise DeviceUnavailable("the power fails")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Journal, "commit", commit_and_fail)
        with pytest.raises(DeviceUnavailable):
            reopened(rig)
    assert reopened(rig).storage.keys.key_of(last) != old_key
