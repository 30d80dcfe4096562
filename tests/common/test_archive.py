import io
import os
import tarfile
import tracemalloc

import pytest

from pinfold.common.archive import unpack
from pinfold.common.destination import Destination
from pinfold.common.packer import Packer
from pinfold.errors import InputError, Refused
from support import describe, make_folder

DIR, FILE, LINK = tarfile.DIRTYPE, tarfile.REGTYPE, tarfile.SYMTYPE


def _archive(*entries):
    def header(name, kind, target=""):
        entry = tarfile.TarInfo(name)
        entry.type, entry.linkname, entry.mode = kind, target, 0o4755
        return entry.tobuf()

    return [header(*entry) for entry in entries] + [bytes(1024)]


def test_a_folder_comes_back_whole(tmp_path):
    source = make_folder(tmp_path / "source")
    packer = Packer(source)
    assert unpack(packer, tmp_path / "copy") == (packer.files, packer.size)
    assert describe(tmp_path / "copy") == describe(source)


def test_the_stream_is_an_ordinary_tar(tmp_path):
    stream = b"".join(Packer(make_folder(tmp_path / "source")))
    with tarfile.open(fileobj=io.BytesIO(stream)) as archive:
        assert archive.extractfile("backup/script").read() == b"#!/bin/sh\n"


def test_a_link_at_the_top_is_followed(tmp_path):
    (tmp_path / "file").write_text("contents")
    (tmp_path / "link").symlink_to("file")
    unpack(Packer(tmp_path / "link"), tmp_path / "copy")
    assert describe(tmp_path / "copy") == describe(tmp_path / "file")


def test_a_pipe_is_skipped_and_reported(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    packer = Packer(tmp_path)
    list(packer)
    assert packer.skipped == [tmp_path / "pipe"]
    with pytest.raises(InputError, match="neither"):
        Packer(tmp_path / "pipe")


@pytest.mark.parametrize("contents", [b"s", b"much longer"])
def test_a_file_that_changes_size_fails_the_backup(tmp_path, contents):
    (tmp_path / "file").write_bytes(b"before")
    chunks = iter(Packer(tmp_path / "file"))
    next(chunks)
    (tmp_path / "file").write_bytes(contents)
    with pytest.raises(InputError, match="changed size"):
        list(chunks)


def test_memory_does_not_grow_with_the_data(tmp_path):
    with (tmp_path / "large").open("wb") as file:
        file.truncate(2**25)
    tracemalloc.start()
    unpack(Packer(tmp_path / "large"), tmp_path / "copy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**22


@pytest.mark.parametrize(
    "entries",
    [
        [("../escaped", FILE)],
        [("backup", LINK, "..")],
        [("backup", DIR), ("backup/../escaped", FILE)],
        [("backup", DIR), ("backup/..", DIR), ("backup/../escaped", FILE)],
        [("backup", DIR), ("{outside}/escaped", FILE)],
        [("backup", DIR), ("backup/link", LINK, "{outside}"), ("backup/link/escaped", FILE)],
        [("backup", DIR), ("backup/link", LINK, "{outside}/escaped"), ("backup/link", FILE)],
        [("backup", DIR), ("backup/link", LINK, ".."), ("backup/link", DIR)],
        [("backup", DIR), ("backup/hard", tarfile.LNKTYPE, "../escaped")],
        [("backup", DIR), ("backup/device", tarfile.CHRTYPE)],
        [("backup", FILE), ("backup", FILE)],
        [],
    ],
)
def test_no_entry_escapes_the_output(tmp_path, entries):
    filled = [[f.format(outside=tmp_path) if isinstance(f, str) else f for f in e] for e in entries]
    with pytest.raises((Refused, FileExistsError)):
        unpack(_archive(*filled), tmp_path / "out")
    assert set(os.listdir(tmp_path)) <= {"out"}


def test_set_id_bits_are_dropped(tmp_path):
    unpack(_archive(("backup", FILE)), tmp_path / "out")
    assert (tmp_path / "out").stat().st_mode & 0o7777 == 0o755


def test_a_destination_replaces_nothing_and_clears_its_own_litter(tmp_path):
    destination = Destination(tmp_path / "out")
    make_folder(destination.staging)
    destination.check()
    assert not os.listdir(tmp_path)
    with pytest.raises(Refused, match="are free"):
        destination.check(2**62)
    destination.staging.write_text("ours")
    (tmp_path / "out").symlink_to("dangling")
    with pytest.raises(InputError, match="already exists"):
        destination.publish()
