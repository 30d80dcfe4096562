"""What one bad block costs, what fsck says of it, and what a repair leaves."""

import errno
import shutil

import pytest

from holepunch.stores import create, reopen, spoil
from pinfold.holepunch.layout import STATE
from pinfold.holepunch.state import State

FILES = {f"{folder}/{n}": f"{folder}{n}".encode() * 50 for folder in "ab" for n in range(150)}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    with create(folder) as volume:
        for name in ("a", "b", "a/inner"):
            volume.mkdir(name)
        for path, data in FILES.items():
            volume.write_bytes(path, data)
        volume.link("a/0", "a/inner/link")
        numbers = {path: volume.stat(path).st_ino for path in [*FILES, "a", "a/inner/link"]}
    return folder, numbers


@pytest.fixture
def home(original, tmp_path):
    return shutil.copytree(original[0], tmp_path / "copy")


def opened(home):
    return reopen(home, anchor_dir=home / "anchor")


def unreadable(volume):
    failed = set()
    for path, data in {**FILES, "a/inner/link": FILES["a/0"]}.items():
        try:
            assert volume.read_bytes(path) == data
        except OSError as error:
            failed.add((path, error.errno))
    assert {code for _, code in failed} <= {errno.EIO}
    return {path for path, _ in failed}


def named(report):
    return {problem.path for problem in report.problems if problem.path}


def test_a_data_block_costs_one_file_which_can_be_deleted(home):
    spoil(home, "data", 100, at=0)
    with opened(home) as volume:
        (path,) = unreadable(volume)
        assert named(volume.check()) == {path}
        volume.unlink(path)
        assert volume.check().clean


def test_the_rest_of_a_damaged_file_is_read_and_the_damage_can_be_overwritten(tmp_path):
    data = bytes(range(256)) * 1024
    with create(tmp_path) as volume:
        volume.write_bytes("file", data)
    spoil(tmp_path, "data", 20)
    with reopen(tmp_path) as volume:
        with pytest.raises(OSError, match="damaged"):
            volume.truncate("file", 2**16 + 1)
        with volume.open("file", "r+b") as file:
            file.seek(2**17)
            assert file.read() == data[2**17 :]
            file.seek(2**16)
            file.write(data[2**16 : 2**17])
        assert (volume.read_bytes("file"), volume.check().clean) == (data, True)


@pytest.mark.parametrize("group", [1, 2])
def test_a_key_block_costs_its_files_and_each_is_named(home, original, group):
    affected = {path for path, number in original[1].items() if number // 128 == group}
    spoil(home, "table", group)
    with opened(home) as volume:
        assert unreadable(volume) == named(volume.check()) == affected
        assert len(affected) >= 127
        volume.write_bytes("new", b"it gets a key that is sound")
        volume.repair()
        assert volume.check().problems == []
        assert {path for path in FILES if not volume.exists(path)} == affected - {"a/inner/link"}
        for number in range(200):
            volume.write_bytes(f"more {number}", b"")
    with opened(home) as volume:
        assert volume.check().problems == []


@pytest.mark.parametrize(
    ("region", "block"),
    [("table", 0), ("table-copy", 0), ("keys", 0), ("keys", 1), ("keys", 2), ("keys-copy", 2)],
)
def test_what_every_file_depends_on_is_kept_twice(home, region, block):
    spoil(home, region, block)
    with opened(home) as volume:
        assert not unreadable(volume)
        (problem,) = volume.check().problems
        assert problem.cause == f"block {block} of {region} is damaged, and its other copy is sound"
        volume.repair()
        assert volume.check().clean


@pytest.mark.parametrize("region", ["state", "maps", "journal"])
def test_what_can_be_worked_out_again_costs_nothing(home, region):
    spoil(home, region, 0, at=8)
    with opened(home) as volume:
        assert (unreadable(volume), volume.check().problems) == (set(), [])


def test_a_state_that_gives_its_maps_a_negative_size_costs_nothing(home):
    state = State(maps_size=-(2**40), maps_digest=bytes(32))
    (home / "store/state").write_bytes(state.blocks_to_write()[STATE, 0])
    with opened(home) as volume:
        assert (unreadable(volume), volume.check().problems) == (set(), [])


@pytest.mark.parametrize("region", ["state", "maps", "journal", "keys", "keys-copy", "table-copy"])
def test_an_empty_file_can_stand_in_for_one_that_is_missing(home, region):
    (home / "store" / region).write_bytes(b"")
    with opened(home) as volume:
        volume.repair()
        assert (unreadable(volume), volume.check().problems) == (set(), [])


def test_the_files_of_a_lost_directory_are_found_again(home, original):
    number = original[1]["a"]
    spoil(home, "inodes", number // 16, at=number % 16 * 256 + 50)
    with opened(home) as volume:
        report = volume.check()
        assert named(report) == {"a"}
        assert report.problems[-1].cause.startswith("151 files without a name")
        volume.repair()
        assert volume.check().problems == []
        assert volume.read_bytes(f"lost+found/{original[1]['a/7']}") == FILES["a/7"]


def test_no_damage_goes_unseen_and_all_is_mended(tmp_path):
    """Every block of a small store in turn, but for those of the root and the trash themselves."""
    with create(tmp_path / "base", grace_seconds=3600) as volume:
        volume.mkdir("folder")
        for number in range(24):
            volume.write_bytes(f"folder/{number}{'x' * 200}", b"x" * 10)
        volume.write_bytes("long", bytes(2**16 + 1))
        volume.write_bytes("trashed", b"x")
        volume.unlink("trashed")
        volume.sync()
        blocks = volume.status().used_bytes // 4096
    for block in range(blocks):
        home = shutil.copytree(tmp_path / "base", tmp_path / "copy")
        spoil(home, "data", block, at=0)
        with opened(home) as volume:
            assert not volume.check().clean, block
            volume.repair()
            for problem in volume.check().problems:
                assert "fail their check" in problem.cause, block
        shutil.rmtree(home)


@pytest.mark.parametrize("number", [1, 2])
def test_the_root_or_the_trash_is_made_anew(home, original, number):
    spoil(home, "inodes", 0, at=number * 256 + 50)
    with opened(home) as volume:
        assert not volume.check().clean
        volume.repair()
        assert volume.check().problems == []
        folder = "a" if number == 2 else f"lost+found/{original[1]['a']}"
        assert volume.read_bytes(f"{folder}/7") == FILES["a/7"]
