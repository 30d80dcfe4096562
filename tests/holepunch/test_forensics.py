"""What the adversary finds in each scheme, and that it notices any step that is left out."""

import json
import os
from contextlib import suppress
from dataclasses import replace
from random import Random
from stat import S_IFDIR, S_IFLNK, S_IFREG

import pytest

from holepunch.stores import PASSWORD, create
from pinfold.hardware.disk import BLOCK, MemoryDisk
from pinfold.holepunch import paths
from pinfold.holepunch.check import check
from pinfold.holepunch.evidence import actor as acting
from pinfold.holepunch.evidence.actor import Actor
from pinfold.holepunch.evidence.export import export
from pinfold.holepunch.evidence.findings import Findings, FoundFile
from pinfold.holepunch.evidence.forensics import examine, forensics
from pinfold.holepunch.evidence.rig import Rig
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode_table import InodeTable
from pinfold.holepunch.journal import Journal
from pinfold.holepunch.keys.holepunch import HolepunchKeys
from pinfold.holepunch.keys.key_tree import KeyTree
from pinfold.holepunch.layout import JOURNAL
from pinfold.holepunch.nodes import CHUNK
from pinfold.holepunch.settings import Settings
from pinfold.holepunch.storage import Storage
from pinfold.holepunch.undelete import undelete
from pinfold.primitives.pprf import Pprf
from support import pinfold

LARGE = bytes(range(251)) * 900
GONE_NAMES = {"secret", "link", "folder", "folder/inner", "old name", "replacement"}
GONE_CONTENTS = {b"a secret", b"a target", LARGE[::-1], b"was replaced", b"head and tail"}


def start(**settings):
    return Actor(Rig(Settings(password_memory_kib=32, **settings), seed=1))


def break_in(actor, *, history=True):
    return examine(actor.rig.medium, acting.PASSWORD, actor.rig.history if history else ())


def contents(findings, *standings):
    return {f.contents for s in standings for f in findings.files_that_are(s)} - {b""}


def names(findings, standing):
    return set(map(paths.join, findings.names_that_are(standing)))


def live_through_deletions(**settings):
    """Of every kind. The last file takes over the number and the blocks of a deleted one."""
    actor = start(**settings)
    actor.mkdir("kept")
    actor.mkdir("folder")
    actor.symlink("link", b"a target")
    for path, data in {
        "kept/large": LARGE,
        "secret": b"a secret",
        "folder/inner": LARGE[::-1],
        "old name": b"renamed",
        "replaced": b"was replaced",
        "replacement": b"replaces",
        "cut": b"head and tail",
    }.items():
        actor.create(path, data)
    actor.sync()
    for path in ("secret", "link", "folder/inner", "folder"):
        actor.remove(path)
    actor.rename("old name", "new name")
    actor.rename("replacement", "replaced")
    actor.truncate("cut", 4)
    actor.sync()
    actor.create("newcomer", b"x" * CHUNK)
    actor.sync()
    return actor


@pytest.mark.parametrize("history", [True, False])
@pytest.mark.parametrize("scheme", ["holepunch", "eraser", "plain"])
def test_every_live_file_is_recovered_with_its_name(scheme, history):
    actor = live_through_deletions(scheme=scheme)
    live = break_in(actor, history=history).files_that_are("live")
    assert {paths.join(*file.paths): file.contents for file in live} == {
        path: entry.contents for path, entry in actor.model.tree.items()
    }


@pytest.mark.parametrize("refresh_every", [0, 1])
def test_holepunch_leaves_nothing_but_what_is_live(refresh_every):
    actor = live_through_deletions(refresh_every=refresh_every)
    findings = break_in(actor)
    assert actor.system.storage.keys.refreshes == refresh_every
    assert {found.standing for found in findings.files + findings.names} == {"live"}


def test_plain_encryption_leaves_everything_under_its_own_name():
    findings = break_in(live_through_deletions(scheme="plain"))
    assert contents(findings, "deleted", "overwritten") == GONE_CONTENTS
    assert names(findings, "deleted") == GONE_NAMES
    deleted = {paths.join(*f.paths): f.contents for f in findings.files_that_are("deleted")}
    assert (deleted["secret"], deleted["link"]) == (b"a secret", b"a target")


def test_eraser_leaves_names_and_no_contents():
    findings = break_in(live_through_deletions(scheme="eraser"))
    assert names(findings, "deleted") == GONE_NAMES - {"folder/inner"}
    assert {file.standing for file in findings.files} == {"live"}


def no_puncture(patch):
    patch.setattr(Pprf, "puncture", lambda *_: 0)


def no_rotation(patch):
    commit = HolepunchKeys._commit
    patch.setattr(HolepunchKeys, "_commit", lambda k, b, rotate: commit(k, b, rotate=False))


def no_rotation_after_a_refresh(patch):
    commit = HolepunchKeys._commit
    patch.setattr(
        HolepunchKeys, "_commit", lambda k, b, rotate: commit(k, b, rotate=rotate and bool(b))
    )
    return {"refresh_every": 1}


def reuse_in_the_key_tree(level):
    """A rewrite of one chunk draws its key, and then its branch's."""

    def sabotage(patch):
        rewrite = KeyTree.rewrite

        def with_an_old_key(tree, nodes, changed):
            rng, old = tree._rng, [*tree._chunk_keys, *tree.branch_keys]
            draws = iter([old[at] if at == level and old else rng(32) for at in (0, 1)])
            with pytest.MonkeyPatch.context() as inner:
                inner.setattr(tree, "_rng", lambda _: next(draws))
                return rewrite(tree, nodes, changed)

        patch.setattr(KeyTree, "rewrite", with_an_old_key)

    return sabotage


def no_new_file_key(patch):
    patch.setattr(HolepunchKeys, "replace", lambda *_: None)


@pytest.mark.parametrize(
    "sabotage",
    [
        no_puncture,
        no_rotation,
        no_rotation_after_a_refresh,
        no_new_file_key,
        pytest.param(reuse_in_the_key_tree(0), id="a chunk's key reused"),
        pytest.param(reuse_in_the_key_tree(1), id="a branch's key reused"),
    ],
)
def test_without_any_one_step_everything_comes_back(sabotage, monkeypatch):
    findings = break_in(live_through_deletions(**sabotage(monkeypatch) or {}))
    assert contents(findings, "deleted", "overwritten") == GONE_CONTENTS
    assert names(findings, "deleted") == GONE_NAMES


def test_without_a_new_key_for_the_directory_names_come_back(monkeypatch):
    monkeypatch.setattr(Storage, "forget_names", lambda *_: None)
    findings = break_in(live_through_deletions())
    assert names(findings, "deleted") == GONE_NAMES - {"folder/inner"}
    assert not contents(findings, "deleted", "overwritten")


def test_without_a_new_key_for_a_truncated_file_its_tail_comes_back(monkeypatch):
    forget = InodeTable.forget_past
    monkeypatch.setattr(InodeTable, "forget_past", lambda t, i: i.is_directory and forget(t, i))
    findings = break_in(live_through_deletions())
    assert contents(findings, "deleted", "overwritten") == {b"head and tail"}


@pytest.mark.parametrize(
    ("settings", "act", "standing", "end"),
    [
        ({}, lambda a: (a.remove("file"), a.fsync()), "deleted", Actor.sync),
        (
            {"grace_seconds": 60},
            lambda a: (a.remove("file"), a.sync()),
            "in-grace",
            lambda a: (a.wait(60), a.sync()),
        ),
        (
            {},
            lambda a: (a.open("file"), a.remove("file"), a.sync()),
            "unlinked",
            lambda a: (a.release_all(), a.sync()),
        ),
        (
            {},
            lambda a: (a.write("file", 0, b"new"), a.sync()),
            "overwritten",
            lambda a: (a.truncate("file", 7), a.sync()),
        ),
    ],
    ids=["in a batch", "in its grace period", "still open", "overwritten in place"],
)
def test_what_remains_for_a_time_is_shown(settings, act, standing, end):
    actor = start(**settings)
    actor.create("file", b"old text")
    actor.sync()
    act(actor)
    assert contents(break_in(actor), standing) == {b"old text"}
    end(actor)
    assert {file.standing for file in break_in(actor).files} <= {"live"}


def test_a_record_that_fails_its_check_gives_up_its_keys_and_blocks(monkeypatch):
    """The file's inode, the key that opens it and the next master key are only in the record."""
    actor = start()
    actor.create("earlier")
    actor.sync()
    actor.remove("earlier")
    actor.create("never committed", b"only in the journal")
    monkeypatch.setattr(Journal, "apply", lambda *_: None)
    actor.sync()
    record = bytearray(actor.rig.history[-1].data)
    for sector in range(BLOCK - 1024, len(record), BLOCK):  # so that no block passes its own check
        record[sector : sector + 512] = bytes(512)
    actor.rig.memory.write(JOURNAL, 0, bytes(record))
    findings = break_in(actor, history=False)
    found = [(f.paths, f.contents) for f in findings.files_that_are("deleted")]
    assert found == [(((b"never committed",),), b"only in the journal")]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run(folder, *arguments, password=PASSWORD):
    return pinfold("holepunch", "forensics", "store", *arguments, pin=password, cwd=folder)


def use(folder, **settings):
    with create(folder, **settings) as volume:
        volume.write_bytes("kept", b"still here")
        volume.write_bytes("secret\n", b"a secret")
        volume.sync()
        volume.unlink("secret\n")


@pytest.mark.parametrize(
    ("scheme", "deleted"), [("holepunch", {}), ("plain", {"deleted/secret\n": b"a secret"})]
)
def test_the_command_recovers_into_a_folder_and_changes_nothing(tmp_path, scheme, deleted):
    use(tmp_path, scheme=scheme, keep_history=True)
    before = snapshot(tmp_path)
    report = json.loads(run(tmp_path, "--out", "out", "--json").stdout)
    assert report["history"] == "complete"
    assert [file["standing"] for file in report["files"]] == ["live", *["deleted"] * len(deleted)]
    made = {tmp_path / "out" / p: d for p, d in ({"live/kept": b"still here"} | deleted).items()}
    assert snapshot(tmp_path) == before | made
    assert ("deleted name: secret\\n\n" in run(tmp_path).stdout) == bool(deleted)


def test_an_interrupted_store_is_not_recovered_first(tmp_path):
    volume = create(tmp_path, keep_history=True)
    volume.write_bytes("secret", b"a secret")
    volume.sync()
    volume.unlink("secret")
    volume.fsync()
    image = snapshot(tmp_path)
    volume.close()
    for path, data in image.items():
        path.write_bytes(data)
    assert contents(forensics(tmp_path / "store", PASSWORD), "deleted") == {b"a secret"}
    assert snapshot(tmp_path) == image


def test_a_missing_history_is_reported(tmp_path):
    use(tmp_path / "a")
    use(tmp_path / "b", keep_history=True)
    (tmp_path / "b/store/history").unlink()
    assert "keeps no history" in run(tmp_path / "a").stderr
    assert "missing some writes" in run(tmp_path / "b").stderr


def test_the_command_refuses_by_name(tmp_path):
    with create(tmp_path):
        refusals = [(run(tmp_path), 1, "already mounted")]
    refusals += [
        (run(tmp_path, password="not the password"), 1, "wrong password"),
        (run(tmp_path, "--out", "."), 2, "not a new or empty folder"),
        (run(tmp_path, "--out", "store/out"), 2, "must not change"),
    ]
    for done, status, words in refusals:
        (line,) = done.stderr.splitlines()
        assert (done.returncode, done.stdout, words in line) == (status, "", True)


def test_no_name_leads_out_of_the_folder_or_replaces_a_file(tmp_path):
    file = FoundFile("deleted", 9, (), S_IFREG | 0o4777, 0, 0, 0, 3, ((1, b"x"),), is_whole=True)
    named = [(b"..", b"..", b"up"), (b"/root",), (b"same",), (b"same",), (b"n" * 255,)]
    files = [replace(file, paths=(path,)) for path in [*named, named[-1], (b"d" * 255,) * 20]]
    files += [replace(file, paths=((b"same",),), mode=mode) for mode in (S_IFDIR, S_IFLNK)]
    export(Findings("plain", "none", 0, 0, [*files, file], []), tmp_path / "out")
    out = tmp_path / "out/deleted"
    assert os.listdir(tmp_path) == ["out"]
    assert set(os.listdir(out)) == {
        *("_..", "_root", "same", "same~2", "same~3", "same.symlink", "inode-9"),
        *("n" * 255, "n" * 240 + "~2", "d" * 255),
    }
    assert (out / "_../_../up").read_bytes() == b"\0x\0"
    assert (out / "same.symlink").lstat().st_mode == S_IFREG | 0o600


def any_operation(system, rng):
    """On a few names in a few directories. Many are refused."""
    names, files = system.names, system.files

    def place():
        path = "/".join(rng.choices("abcd", k=rng.choice([1, 1, 2])))
        return paths.locate(system, path, follow=False)

    (parent, name, inode), other = place(), place()[:2]
    if inode is None:
        return names.make(parent, name, rng.choice([S_IFREG, S_IFREG, S_IFDIR]), (0, 0))
    return rng.choice(
        [
            lambda: names.remove(parent, name, directory=inode.is_directory),
            lambda: names.rename(parent, name, *other),
            lambda: names.exchange(parent, name, *other),
            lambda: names.link(inode.id, *other),
            lambda: files.write(inode.id, inode.size, rng.randbytes(rng.choice([9, 4 * CHUNK]))),
            lambda: files.truncate(inode.id, inode.size // 2),
            lambda: files.open(inode.id),
            lambda: undelete(system, rng.choice("abcd")),
            system.fsync,
        ]
    )()


@pytest.mark.parametrize("seed", range(8))
def test_no_mix_of_operations_and_kills_leaves_anything_deleted(seed):
    settings = Settings(password_memory_kib=32, grace_seconds=seed % 2 * 20, refresh_every=9)
    rig, rng = Rig(settings, seed, disk=MemoryDisk(800 if seed & 2 else 2**20)), Random(seed)
    system = FileSystem.create(rig.medium, PASSWORD)
    for _ in range(8):
        for _ in range(40):
            rig.now += 10**9
            with suppress(OSError):
                any_operation(system, rng)
        if rng.random() < 0.5:
            system = FileSystem.open(rig.medium, PASSWORD)
        assert check(system).problems == []
        findings = examine(rig.medium, PASSWORD, rig.history)
        assert "deleted" not in {found.standing for found in findings.files + findings.names}
    assert system.storage.master.generation > 4
