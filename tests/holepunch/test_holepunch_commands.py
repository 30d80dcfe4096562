"""`pinfold holepunch`, on stores that are mounted and stores that are not."""

import json
import os

import pytest

from holepunch.mounts import answer, holepunch, shell, site_in
from holepunch.stores import PASSWORD, create
from pinfold.common.display import amount
from pinfold.common.numbers import read_bytes
from pinfold.errors import InputError, Refused
from pinfold.holepunch import StoreInUse, Volume, WrongAnchor, WrongPassword
from pinfold.holepunch.fuse import mounting, mounts
from pinfold.holepunch.fuse.control import Mounted
from support.devices import needs_backend


def refusal(*arguments, typed=None):
    done = holepunch(*arguments, typed=typed)
    assert done.stderr.count("\n") == 1, done.stderr
    return done.returncode, done.stderr


def test_init_keeps_its_settings_and_states_the_caveat(tmp_path):
    options = "--size", "1.5G", "--batch", "250ms", "--grace", "1h", "--json"
    places = tmp_path / "store", "--anchor-dir", tmp_path / "anchor"
    done = holepunch("init", *places, *options, typed=PASSWORD)
    state = json.loads(done.stdout)
    assert (state["size_bytes"], state["batch_seconds"]) == (3 * 2**29, 0.25)
    assert (state["grace_seconds"], state["state"]) == (3600, "closed")
    assert "only as final as" in done.stderr
    assert answer("fsck", tmp_path / "store", typed=PASSWORD)["clean"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--size=lots", "not a size"), ("--anchor=solokey", "an anchor is one of")],
)
def test_init_refuses_before_it_asks_or_writes(tmp_path, option, cause):
    status, message = refusal("init", tmp_path / "s", "--anchor-dir", tmp_path / "a", option)
    assert (status, cause in message, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize(
    ("text", "size"),
    [("4096", 4096), ("10G", 10 * 2**30), ("1.5 MiB", 3 * 2**19), ("G", None), ("1e308T", None)],
)
def test_sizes_are_read_as_they_are_shown(text, size):
    assert read_bytes(text) == size
    assert size is None or read_bytes(amount(size)) == size


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("missing", "not a folder that exists"),
        ("full", "not empty"),
        ("store/inner", "and the store must not"),
        ("anchor/inner", "and the anchor must not"),
        (".", "and the store must not"),
    ],
)
def test_a_bad_mountpoint_is_refused(tmp_path, place, cause):
    with site_in(tmp_path) as site:
        shell("mkdir -p full/something store/inner anchor/inner", tmp_path)
        with pytest.raises(InputError, match=cause):
            mounting.prepare(site.store, tmp_path / place)


def test_a_missing_fusermount_names_its_package(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"apt install fuse3|Linux"):
        mounts.check_available()


def test_a_deletion_waits_until_sync_and_unmount_frees_the_store(tmp_path):
    with site_in(tmp_path) as site:
        assert refusal("mount", site.store, site.point, typed="no") == (
            1,
            "error: wrong password\n",
        )
        with site.mounted() as process:
            status, message = refusal("mount", site.store, tmp_path)
            assert (status, "already mounted at" in message) == (1, True)
            with pytest.raises(StoreInUse):
                Volume(site.store, PASSWORD)
            shell("echo secret > file; sync file; rm file", site.point)
            before = answer("status", site.store)
            assert (before["pending_deletions"], before["mountpoint"]) == (1, str(site.point))
            after = answer("sync", site.point)
            assert after["pending_deletions"] == 0
            assert after["master_generation"] == before["master_generation"] + 1
            with (site.point / "last").open("w"):
                assert "busy" in refusal("unmount", site.store)[1]
            answer("unmount", site.point)
            with Volume(site.store, PASSWORD) as volume:
                assert volume.listdir() == ["last"]
            assert process.wait() == 0
        assert refusal("unmount", site.store)[0] == 2


def test_undelete_on_a_mount_is_seen_at_once(tmp_path):
    names = [f"{number:0100}" for number in range(50)] + [os.fsdecode(b"\xff\x1b")]
    with site_in(tmp_path, grace_seconds=3600) as site, site.mounted():
        (site.point / "folder").mkdir()
        for name in names:
            (site.point / "folder" / name).write_text("text")
        shell("rm -r folder", site.point)
        assert site.point.stat().st_nlink == 2
        listed = {file["path"] for file in answer("undelete", site.store)}
        assert listed == {"folder", *(f"folder/{name}" for name in names)}
        assert "folder/\\udcff\\x1b\n" in holepunch("undelete", site.store).stdout
        assert answer("undelete", site.store, site.point / "folder") == {"restored": 52}
        assert site.point.stat().st_nlink == 3
        assert (site.point / "folder" / names[-1]).read_text() == "text"
        shell("rm -r folder", site.point)
        assert answer("sync", site.store, "--end-grace")["in_grace"] == 0
        with pytest.raises(FileNotFoundError, match="folder"):
            Mounted(site.point).undelete("folder")


def test_changing_the_password_needs_the_old_one_mounted_or_not(tmp_path):
    long = "long " * 100 + "\N{SNOWMAN}" * 100
    with site_in(tmp_path) as site:
        answer("change-password", site.store, typed=f"{PASSWORD}\nsecond")
        with site.mounted(password="second"):
            with pytest.raises(WrongPassword):
                Mounted(site.point).change_password("stolen", current=PASSWORD)
            answer("change-password", site.point, typed=f"second\n{long}")
        with pytest.raises(WrongPassword):
            Volume(site.store, "second")
        Volume(site.store, long).close()


def test_only_the_owner_commands_a_mount(tmp_path):
    if os.getuid():
        pytest.skip("only root can be another user")
    with site_in(tmp_path) as site, site.mounted():
        root = os.open(site.point, os.O_RDONLY)
        mount = Mounted(f"/proc/self/fd/{root}")  # as pytest's folders are closed to others
        assert mount.status().state == "open"
        os.seteuid(65534)
        try:
            with pytest.raises(Refused, match="Operation not permitted"):
                mount.status()
        finally:
            os.seteuid(0)
            os.close(root)


def test_fsck_names_the_files_of_a_damaged_key_block_and_repairs(tmp_path):
    with create(tmp_path) as volume:
        volume.write_bytes("one", b"1")
        volume.write_bytes("two", b"2")
    with (tmp_path / "store/table").open("r+b") as table:
        table.seek(4096 + 100)
        table.write(b"damage")
    done = holepunch("fsck", tmp_path / "store", "--json", typed=PASSWORD)
    named = {problem["path"] for problem in json.loads(done.stdout)["problems"]}
    assert (done.returncode, named) == (1, {"one", "two"})
    report = answer("fsck", tmp_path / "store", "--repair", typed=PASSWORD)
    assert {problem["path"] for problem in report["lost"]} == named


def test_release_destroys_only_its_own_anchor_and_only_when_told(tmp_path):
    needs_backend("pkcs11")
    for name in ("ours", "theirs"):
        create(tmp_path / name, anchor="pkcs11").close()
    store = tmp_path / "ours/store"
    assert "--yes" in refusal("release", store)[1]
    with pytest.raises(WrongAnchor, match="another store"):
        Volume.release(store, anchor_dir=tmp_path / "theirs/anchor")
    assert answer("release", store, "--yes") == {"released": True}
    assert refusal("fsck", store, typed=PASSWORD)[0] == 1
    Volume(tmp_path / "theirs/store", PASSWORD).close()
