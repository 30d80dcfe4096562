"""One contract for each seam, run over each of its implementations."""

import sqlite3
from contextlib import closing

import pytest

from pinfold.errors import DeviceUnavailable, InputError, NewerFormat, StoreDamaged
from pinfold.hardware.blob_store import FolderBlobs, MemoryBlobs
from pinfold.hardware.block_store import MemoryStore, SqliteStore
from pinfold.hardware.registry import find_backend
from pinfold.hardware.vault import FolderVault, MemoryVault
from pinfold_backends.sim import FileAnchor, SimBackend


@pytest.fixture(params=["memory", "disk"])
def on_disk(request):
    return request.param == "disk"


def test_a_block_store_applies_a_batch_whole_or_not_at_all(on_disk, tmp_path):
    store = SqliteStore(tmp_path / "store", create=True) if on_disk else MemoryStore()
    store.write({"a/2": b"two", "a/1": b"", "a/'; --": b"text", "b": b"other", "a/\U0010ffff": b""})
    store.write({"a/2": None, "b": b"new", "never there": None})
    assert store.keys("a/") == ["a/'; --", "a/1", "a/\U0010ffff"]
    assert [store.get(key) for key in ("a/1", "a/2", "b")] == [b"", None, b"new"]
    if on_disk:
        with pytest.raises(TypeError):
            store.write({"b": None, "c": b"fine", "d": 5})
        assert (store.get("b"), store.get("c")) == (b"new", None)
        store.close()


def test_a_blob_store_keeps_nothing_of_a_failed_upload(on_disk, tmp_path):
    def broken():
        yield b"half"
        raise OSError("the source went away")

    blobs = FolderBlobs(tmp_path) if on_disk else MemoryBlobs()
    blobs.put("name", [b"one ", b"two"])
    with pytest.raises(OSError, match="went away"):
        blobs.put("name", broken())
    assert (b"".join(blobs.get("name")), blobs.size("name")) == (b"one two", 7)
    blobs.remove("name")
    blobs.remove("name")
    assert blobs.size("name") is None
    assert not list(tmp_path.iterdir())


def test_a_vault_erases(on_disk, tmp_path):
    vault = FolderVault(tmp_path / "vault") if on_disk else MemoryVault()
    vault.erase("key")
    vault.write("key", b"secret")
    assert vault.read("key") == b"secret"
    vault.erase("key")
    assert vault.read("key") is None


def test_a_vaults_file_is_private_and_is_overwritten_before_it_goes(tmp_path):
    vault = FolderVault(tmp_path)
    vault.write("key", b"secret")
    assert (tmp_path / "key").stat().st_mode & 0o077 == 0
    (tmp_path / "same file").hardlink_to(tmp_path / "key")
    vault.erase("key")
    assert (tmp_path / "same file").read_bytes() == bytes(6 + 4)


def test_a_damaged_secret_is_named(tmp_path):
    (tmp_path / "key").write_text("junk\n")
    with pytest.raises(StoreDamaged, match="key is damaged"):
        FolderVault(tmp_path).read("key")


@pytest.mark.parametrize(
    ("written", "expected"), [(0, b"old key"), (12, b"old key"), (4096, b"new key")]
)
def test_a_torn_anchor_write_leaves_one_value_and_no_trace_of_the_other(
    tmp_path, written, expected
):
    path = tmp_path / "anchor"
    anchor = FileAnchor.create(path)
    anchor.write("root", b"old key")
    before = path.read_bytes()
    anchor.write("root", b"new key")
    assert b"old key" not in path.read_bytes()
    path.write_bytes(path.read_bytes()[:written] + before[written:])
    assert anchor.read("root") == expected
    assert path.read_bytes().count(b" key") == 1


def test_a_missing_or_damaged_anchor_is_an_unavailable_device(tmp_path):
    (tmp_path / "damaged").write_bytes(b"\7" * 8192)
    for name in ("missing", "damaged"):
        with pytest.raises(DeviceUnavailable, match=name):
            FileAnchor(tmp_path / name).read("root")


def test_sqlite_damage_and_newer_versions_are_told_apart(tmp_path):
    path = tmp_path / "store"
    with closing(SqliteStore(path, create=True)) as store:
        store.write({"key": b"some value"})
    path.write_bytes(path.read_bytes().replace(b"some value", b"same value"))
    with closing(SqliteStore(path)) as store, pytest.raises(StoreDamaged, match="checksum"):
        store.get("key")
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 2")
    with pytest.raises(NewerFormat):
        SqliteStore(path)
    path.write_bytes(b"not a database" * 100)
    with pytest.raises(StoreDamaged):
        SqliteStore(path)


def test_backends_are_found_through_entry_points():
    assert find_backend("sim") is SimBackend
    with pytest.raises(InputError, match=r"installed: .*sim"):
        find_backend("abacus")
