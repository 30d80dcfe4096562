"""A real mount, as programs use it."""

import ctypes
import errno
import mmap
import os
import random
import signal
import sqlite3
import stat
import subprocess
from contextlib import ExitStack, closing
from itertools import count
from shutil import which

import pytest

from holepunch.mounts import answer, holepunch, shell, site_in
from holepunch.stores import PASSWORD
from pinfold.errors import Refused
from pinfold.holepunch import Volume
from pinfold.holepunch.fuse.control import Mounted
from support import describe, make_folder, needs
from support.devices import needs_backend

MIB = 2**20


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    needs_backend("swtpm")
    folder = tmp_path_factory.mktemp("shared")
    with site_in(folder, anchor="swtpm", batch_seconds=0.2) as site, site.mounted():
        yield site
        assert Mounted(site.point).check().problems == []


@pytest.fixture
def here(shared, request):
    folder = shared.point / request.node.name
    folder.mkdir()
    return folder


@pytest.fixture
def new_site(tmp_path):
    with ExitStack() as stack:
        yield lambda **settings: stack.enter_context(site_in(tmp_path, **settings))


def uncached(path):
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return file.read()


def test_writes_cuts_and_mappings_agree_with_a_bytearray(here):
    rng, model, path = random.Random(1), bytearray(), here / "file"
    with path.open("w+b", buffering=0) as file:
        for step in range(300):
            at, data = rng.randrange(3 * MIB), rng.randbytes(rng.choice([1, 5000, 200_000]))
            if step % 7 == 6:
                file.truncate(at)
                model = model[:at].ljust(at, b"\0")
                continue
            if step % 3 == 0 and at + len(data) <= len(model):
                with mmap.mmap(file.fileno(), 0) as mapped:
                    mapped[at : at + len(data)] = data
            else:
                os.pwrite(file.fileno(), data, at)
            model = model.ljust(at, b"\0")
            model[at : at + len(data)] = data
            if step % 20 == 0:
                assert uncached(path) == model
    assert uncached(path) == model


def test_a_sparse_file_has_holes(here):
    with (here / "sparse").open("wb", buffering=0) as file:
        os.pwrite(file.fileno(), b"far", 2**40)
        assert os.fstat(file.fileno()).st_blocks == 8
        assert file.seek(0, os.SEEK_DATA) == 2**40
        assert file.seek(2**40, os.SEEK_HOLE) == 2**40 + 3


def test_an_unlinked_file_lives_until_it_is_closed(shared, here):
    with (here / "gone").open("w+b", buffering=0) as file:
        (here / "gone").unlink()
        file.write(b"still here")
        os.fchmod(file.fileno(), 0o600)
        info = os.fstat(file.fileno())
        assert (info.st_nlink, info.st_size, info.st_mode) == (0, 10, stat.S_IFREG | 0o600)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        assert os.pread(file.fileno(), 99, 0) == b"still here"
        assert list(here.iterdir()) == []
        assert Mounted(shared.point).status().open_after_unlink == 1
    assert Mounted(shared.point).status().open_after_unlink == 0


@pytest.mark.parametrize(("make", "remove"), [(os.mkdir, os.rmdir), (os.mkfifo, os.unlink)])
def test_what_is_removed_while_in_use_keeps_its_attributes(here, make, remove):
    make(here / "gone", 0o700)
    held = os.open(here / "gone", os.O_RDONLY | os.O_NONBLOCK)
    remove(here / "gone")
    info = os.fstat(held)
    os.close(held)
    assert (info.st_nlink, stat.S_IMODE(info.st_mode)) == (0, 0o700)


def test_hard_links_are_one_file(here):
    (here / "one").write_text("first")
    os.link(here / "one", here / "two")
    (here / "two").write_text("second, and longer")
    assert (here / "one").read_text() == "second, and longer"
    assert (here / "one").stat() == (here / "two").stat()
    assert (here / "one").stat().st_nlink == 2


def test_names_can_be_exchanged(here):
    (here / "file").write_text("text")
    (here / "folder").mkdir()
    names, libc = (bytes(here / "file"), bytes(here / "folder")), ctypes.CDLL(None)
    assert libc.renameat2(0, names[0], 0, names[1], 2) == 0
    assert {entry.name: entry.is_dir() for entry in os.scandir(here)} == {
        "file": True,
        "folder": False,
    }


def test_a_listing_misses_nothing_while_its_names_are_removed(here):
    names = {f"{number}-{'x' * (number % 200)}" for number in range(1500)}
    for name in names:
        (here / name).touch()
    listed = []
    for entry in os.scandir(here):
        listed.append(entry.name)
        (here / entry.name).unlink()
    assert sorted(listed) == sorted(names)
    here.rmdir()


def test_permissions_hold_for_other_users(here):
    if os.getuid():
        pytest.skip("only root can be another user")
    shell("echo open > open; echo shut > shut; chmod 600 shut; mkdir -m 1777 common", here)
    script = "cat open; cat shut; touch new common/theirs"
    done = subprocess.run(
        ["sh", "-c", script], cwd=here, user=65534, group=65534, capture_output=True, check=False
    )
    assert (done.stdout, done.stderr.count(b"Permission denied")) == (b"open\n", 2)
    assert (here / "common/theirs").stat().st_uid == 65534


def test_git_and_an_editor_replace_files(here):
    needs(which("git"), "git")
    script = """
        git init -q .; git config user.name A; git config user.email a@example.org
        for n in 1 2 3; do seq $n 999 > $n; git add .; git commit -qm $n; done
        sed -i s/999/last/ 3; git commit -qam edited; git gc -q; git fsck --strict
        git checkout -q HEAD~; tail -n1 3; git checkout -q -; tail -n1 3; git status --short
    """
    assert shell(script, here) == "999\nlast\n"


@pytest.mark.parametrize("journal", ["delete", "truncate", "wal"])
def test_sqlite_keeps_a_database(here, journal):
    with closing(sqlite3.connect(here / "db", isolation_level=None)) as db:
        db.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE t (n, filler)")
        db.executemany("INSERT INTO t VALUES (?, zeroblob(9000))", [(n,) for n in range(20)])
        db.executescript("DELETE FROM t WHERE n % 2; VACUUM")
    uncached(here / "db")
    with closing(sqlite3.connect(here / "db")) as db:
        assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert db.execute("SELECT sum(n) FROM t").fetchall() == [(90,)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_closes_the_store_even_while_it_is_busy(new_site, stop):
    site = new_site()
    with site.mounted() as process:
        before = describe(make_folder(site.point / "tree"))
        held = os.open(site.point, os.O_RDONLY)
        process.send_signal(stop)
        assert process.wait() == 0
        os.close(held)
    assert list(site.point.iterdir()) == []
    with site.mounted():
        assert describe(site.point / "tree") == before


def test_after_a_kill_it_mounts_again_with_all_that_was_synced(new_site):
    needs_backend("swtpm")
    site = new_site(anchor="swtpm", batch_seconds=0.02)
    churn = "while mkdir -p d && seq 9999 > d/a && mv d/a d/b && echo && rm -r d; do :; done"
    for round_ in range(2):
        with site.mounted() as process:
            shell(f"echo {round_} > kept-{round_}; sync kept-{round_}", site.point)
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(["sh", "-c", churn], cwd=site.point, **pipes) as writer:
                assert writer.stdout.read(20) == b"\n" * 20
                process.kill()
                process.wait()
    assert answer("status", site.point)["state"] == "interrupted"
    assert "process had died" in holepunch("unmount", site.store).stderr
    with Volume(site.store, PASSWORD) as volume:
        assert volume.check().problems == []
        assert [volume.read_bytes(f"kept-{n}") for n in range(2)] == [b"0\n", b"1\n"]


def fill_and_empty(site):
    data = random.Random(2).randbytes(100_000)
    with site.mounted():
        with pytest.raises(OSError, match="No space"):  # noqa: PT012
            for written in count():
                (site.point / str(written)).write_bytes(data)
        assert written > 20
        assert os.statvfs(site.point).f_bavail < 200
        for number in range(1, written):
            (site.point / str(number)).unlink()
        (site.point / "again").write_bytes(data * 20)
    with Volume(site.store, PASSWORD) as volume:
        assert volume.check().problems == []
        assert (volume.read_bytes("0"), volume.read_bytes("again")) == (data, data * 20)


def test_a_full_store_can_be_emptied(new_site):
    fill_and_empty(new_site(size=8 * MIB))


def test_a_full_disk_can_be_emptied(tmp_path):
    if os.getuid():
        pytest.skip("only root can mount a small disk")
    needs_backend("swtpm")
    shell("mkdir disk; mount -t tmpfs -o size=8m small disk", tmp_path)
    try:
        with site_in(tmp_path / "disk", anchor="swtpm") as site:  # the anchor shares the disk
            fill_and_empty(site)
    finally:
        shell("umount --lazy disk", tmp_path)


def test_damaged_data_is_an_error_for_its_file_alone(new_site):
    site = new_site()
    with Volume(site.store, PASSWORD) as volume:
        volume.write_bytes("large\x1b[2J", bytes(MIB))
        volume.write_bytes("small", b"sound")
    with (site.store / "data").open("r+b") as data:
        data.seek(MIB // 2)
        data.write(b"damage")
    with site.mounted():
        with pytest.raises(OSError, match=os.strerror(errno.EIO)):
            (site.point / "large\x1b[2J").read_bytes()
        assert (site.point / "small").read_bytes() == b"sound"
        done = holepunch("fsck", site.point)
        assert done.returncode == 1
        assert done.stdout.startswith("damaged: large\\x1b[2J: ")
        (site.point / "large\x1b[2J").unlink()
        assert Mounted(site.point).check().clean


def test_a_store_whose_anchor_fails_stops_and_says_why(new_site, tmp_path):
    site = new_site()
    with site.mounted() as process:
        shell("echo 1 > kept; echo 2 > gone; sync gone; rm gone", site.point)
        (tmp_path / "anchor").rename(tmp_path / "moved")
        with pytest.raises(Refused):
            Mounted(site.point).sync()
        with pytest.raises(OSError, match=os.strerror(errno.EIO)):
            (site.point / "new").touch()
        with pytest.raises(Refused, match="has stopped"):
            Mounted(site.point).status()
        assert "did not close cleanly" in holepunch("unmount", site.store).stderr
        assert process.wait() == 1
        assert process.stderr.readlines()[-1].startswith("error: ")
    with site.mounted("--anchor-dir", tmp_path / "moved"):
        assert [path.name for path in site.point.iterdir()] == ["kept"]
