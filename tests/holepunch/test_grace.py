"""The grace period, and undelete."""

import pytest

from holepunch.stores import PASSWORD, create, reopen
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.disk import MemoryDisk
from pinfold.holepunch.filesystem import FileSystem, Medium
from pinfold.holepunch.inode import ROOT
from pinfold.holepunch.settings import Settings


@pytest.fixture
def volume(tmp_path):
    with create(tmp_path, grace_seconds=3600) as volume:
        volume.mkdir("a")
        volume.mkdir("a/b")
        volume.write_bytes("a/b/file", b"first")
        volume.write_bytes("a/other", b"other")
        yield volume


def remove_all(volume):
    volume.unlink("a/b/file")
    volume.unlink("a/other")
    volume.rmdir("a/b")
    volume.rmdir("a")


def test_a_folder_comes_back_whole_even_after_a_restart(volume, tmp_path):
    remove_all(volume)
    volume.close()
    with reopen(tmp_path) as volume:
        assert [item.path for item in volume.deleted()] == ["a/b/file", "a/other", "a/b", "a"]
        assert volume.undelete("a") == 4
        assert (volume.read_bytes("a/b/file"), volume.read_bytes("a/other")) == (b"first", b"other")
        assert (volume.deleted(), volume.check().problems) == ([], [])


def test_one_file_brings_back_only_the_folders_above_it(volume):
    remove_all(volume)
    assert volume.undelete("a/b/file") == 3
    assert (volume.listdir("a"), [item.path for item in volume.deleted()]) == (["b"], ["a/other"])
    assert volume.check().clean


def test_a_replaced_file_comes_back_beside_its_successor(volume):
    for version in (b"second", b"third"):
        volume.write_bytes("draft", version)
        volume.rename("draft", "a/b/file")
    with pytest.raises(FileExistsError):
        volume.undelete("a/b/file")
    for version in ("second", "first"):
        volume.undelete("a/b/file", to=version)
        assert volume.read_bytes(version) == version.encode()
    with pytest.raises(FileNotFoundError):
        volume.undelete("a/b/file", to="none")


def test_a_deleted_file_follows_its_folder(volume):
    volume.unlink("a/b/file")
    volume.rename("a", "moved")
    assert volume.undelete("moved/b/file") == 1


def test_a_sync_keeps_the_grace_unless_told(volume):
    remove_all(volume)
    volume.sync()
    assert (volume.status().in_grace, volume.status().pending_deletions) == (4, 0)
    volume.sync(end_grace=True)
    assert (volume.status().in_grace, volume.status().files, volume.check().clean) == (0, 0, True)


def test_it_ends_on_time_even_while_the_store_is_closed():
    now = [0]
    settings = Settings(grace_seconds=10, password_memory_kib=32)
    medium = Medium(MemoryDisk(), MemoryAnchor(), bytes(16), settings, clock=lambda: now[0] * 10**9)
    system = FileSystem.create(medium, PASSWORD)
    for now[0], name in ((0, b"early"), (5, b"late")):
        system.names.make(ROOT, name, 0o100644, (0, 0))
        system.names.remove(ROOT, name, directory=False)
    system.close()
    for now[0], left in ((9, [b"early", b"late"]), (10, [b"late"]), (15, [])):
        system = FileSystem.open(medium, PASSWORD)
        assert [path[-1] for path, _ in system.grace.listing()] == left
        assert system.storage.inodes.count == 2 + len(left)
        system.close()
