"""A store of each scheme with its anchor, and one that lost power before its deletion was final."""

import hashlib
import shutil
import stat
from functools import partial
from unittest import mock

from pinfold.hardware.registry import missing_for
from pinfold.holepunch import Volume, forensics, original
from pinfold.holepunch import folder as store_folder
from stored.sample import OLD, Sample, scratch

PASSWORD = "correct horse"
FAR = 2**33  # an offset that takes indirect nodes
LETTER = b"Dear Ada,\n" * 500


def opened(folder):
    return Volume(folder / "store", PASSWORD, anchor_dir=folder / "anchor")


def _created(folder, **options):
    settings = {"size": 2**22, "batch_seconds": 3600, "password_memory_kib": 32} | options
    return Volume.create(folder / "store", PASSWORD, anchor_dir=folder / "anchor", **settings)


def _forget_the_place(folder):
    with mock.patch.object(type(folder), "resolve", return_value=type(folder)(OLD, "store")):
        original.note_place(folder / "store", folder / "anchor")


def _files(volume, path="/"):
    """By path: the attributes, and a link's target or the hash of a file's two ends."""
    found = volume.stat(path, follow_symlinks=False)
    facts = [*found[:2], *found[3:7], found.st_mtime_ns, found.st_ctime_ns]
    if stat.S_ISDIR(found.st_mode):
        below = (_files(volume, f"{path.rstrip('/')}/{name}") for name in volume.listdir(path))
        return [[path, *facts], *(file for files in below for file in files)]
    if stat.S_ISLNK(found.st_mode):
        return [[path, *facts, volume.readlink(path)]]
    with volume.open(path, "rb") as file:
        start = file.read(2**16)
        file.seek(max(0, found.st_size - 2**16))
        return [[path, *facts, hashlib.sha256(start + file.read()).hexdigest()[:16]]]


def look(folder):
    with opened(folder) as volume:
        assert volume.check().clean
        assert volume.read_bytes("letter") == LETTER
        return {"files": _files(volume), "scheme": volume.status().scheme}


def files_come_and_go(folder):
    with opened(folder) as volume:
        volume.write_bytes("reply", b"Dear Charles,")
        volume.unlink("letter")
        volume.change_password("another")
    with Volume(folder / "store", "another", anchor_dir=folder / "anchor") as volume:
        assert (volume.read_bytes("reply"), volume.exists("letter")) == (b"Dear Charles,", False)
        assert volume.check().clean


def make(folder):
    with _created(folder, grace_seconds=86_400, size=2**40) as volume:
        volume.write_bytes("letter", LETTER)
        volume.mkdir("many", 0o750)
        volume.write_bytes("small", b"small")
        for number in range(24):  # more than one node of a directory holds
            volume.link("small", f"many/{number} {'naïve ' * 30}")
        volume.symlink("many/../letter", "link")
        with volume.open("sparse", "wb") as file:
            file.write(b"near")
            file.seek(FAR)
            file.write(b"far")
        volume.chown("sparse", 1000, 100)
        volume.chmod("sparse", 0o4711)
        volume.utime("sparse", ns=(1, 2))
        volume.write_bytes("gone", b"gone")
        volume.unlink("gone")
        volume.sync(end_grace=True)
        volume.write_bytes("many/draft", b"a draft")
        volume.unlink("many/draft")
    _forget_the_place(folder)


def a_grace_period_ends_while_the_store_is_closed(folder):
    with opened(folder) as volume:
        volume.sync()
        assert (volume.deleted(), volume.status().in_grace) == ([], 0)


def a_file_comes_back_within_its_grace_period(folder):
    then = partial(store_folder.Medium, clock=lambda: 1_600_003_600 * 10**9)
    with mock.patch.object(store_folder, "Medium", then), opened(folder) as volume:
        assert [each.path for each in volume.deleted()] == ["many/draft"]
        volume.undelete("many/draft")
        assert volume.read_bytes("many/draft") == b"a draft"


def make_interrupted(folder):
    with scratch() as live, _created(live) as volume:
        volume.write_bytes("letter", LETTER)
        volume.write_bytes("secret", b"secret")
        volume.fsync()
        volume.unlink("secret")
        volume.fsync()
        assert volume.status().pending_deletions
        shutil.copytree(live, folder, dirs_exist_ok=True)
        header = folder / "store" / store_folder.HEADER
        header.write_text(header.read_text().replace(str(live), OLD))
    _forget_the_place(folder)


def _make_baseline(folder, **options):
    with _created(folder, **options) as volume:
        volume.write_bytes("letter", LETTER)
        volume.write_bytes("secret", b"secret")
        volume.fsync()
        volume.unlink("secret")
    _forget_the_place(folder)


def the_history_gives_up_a_deleted_file(folder):
    found = forensics(folder / "store", PASSWORD, anchor_dir=folder / "anchor")
    assert found.history == "complete"
    assert b"secret" in [file.contents for file in found.files_that_are("deleted")]


SAMPLES = (
    Sample(
        "holepunch",
        make,
        look,
        (
            files_come_and_go,
            a_grace_period_ends_while_the_store_is_closed,
            a_file_comes_back_within_its_grace_period,
        ),
    ),
    Sample("holepunch-interrupted", make_interrupted, look, (files_come_and_go,)),
    Sample(
        "holepunch-eraser",
        partial(_make_baseline, scheme="eraser", anchor="swtpm"),
        look,
        (files_come_and_go,),
        partial(missing_for, "swtpm"),
    ),
    Sample(
        "holepunch-plain",
        partial(_make_baseline, scheme="plain", keep_history=True),
        look,
        (files_come_and_go, the_history_gives_up_a_deleted_file),
    ),
)
