"""A full archive and its increments restore the folder as it last was."""

import os
import tarfile
from itertools import chain

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pinfold.common.archive import unpack
from pinfold.common.files import remove_tree
from pinfold.common.packer import Packer
from pinfold.errors import Refused
from support import describe, make_folder

PATHS = st.sampled_from(["a", "b", "a/a", "a/b", "a/a/a", "b/a"])
EDITS = st.tuples(
    PATHS, st.sampled_from(["folder", "file", "other file", "link", "remove", "chmod"])
)


def _pack(source, earlier=None):
    packer = Packer(source, listing=True, earlier=earlier and earlier.manifest())
    return packer, b"".join(packer)


def _edit(path, how):
    if how == "chmod":
        if path.is_file():
            path.chmod(0o400)
    elif path.parent.is_dir():
        remove_tree(path)
        if how == "folder":
            path.mkdir()
        elif how == "link":
            path.symlink_to("/nowhere")
        elif how != "remove":
            path.write_text(how)


@given(st.lists(st.lists(EDITS, max_size=5), min_size=2, max_size=4))
def test_any_changes_come_back(tmp_path_factory, rounds):
    work, packer, streams = tmp_path_factory.mktemp("increments"), None, []
    (source := work / "source").mkdir()
    for edits in rounds:
        for name, how in edits:
            _edit(source / name, how)
        packer, stream = _pack(source, packer)
        streams.append(stream)
    whole = _pack(source)[0]
    assert unpack(streams, work / "copy") == (whole.files, whole.size)
    assert describe(work / "copy") == describe(source)


def test_an_increment_holds_only_what_changed_though_its_size_and_time_did_not(tmp_path):
    source = make_folder(tmp_path / "source")
    first, full = _pack(source)
    second, nothing = _pack(source, first)
    (source / "script").write_text("#!/bin/SH\n")
    os.utime(source / "script", (0, 1_000_000_000))
    third, increment = _pack(source, second)
    assert (len(nothing), third.files, len(increment)) == (1024, 1, 5 * 512)
    unpack([full, nothing, increment], tmp_path / "copy")
    assert describe(tmp_path / "copy") == describe(source)


def test_a_file_can_take_the_place_of_the_whole_folder(tmp_path):
    first, full = _pack(make_folder(tmp_path / "source"))
    unpack([full, _pack(tmp_path / "source/script", first)[1]], tmp_path / "copy")
    assert (tmp_path / "copy").read_text() == "#!/bin/sh\n"


def test_an_increment_does_not_write_through_an_earlier_link(tmp_path):
    (source := tmp_path / "source").mkdir()
    (outside := tmp_path / "outside").mkdir()
    (source / "link").symlink_to(outside)
    top, folder = tarfile.TarInfo("backup"), tarfile.TarInfo("backup/link")
    top.type = folder.type = tarfile.DIRTYPE
    top.mode = folder.mode = 0o700
    file, end = tarfile.TarInfo("backup/link/file").tobuf(), bytes(1024)
    unpack(chain(Packer(source), [top.tobuf(), folder.tobuf(), file, end]), tmp_path / "one")
    with pytest.raises(Refused, match="outside"):
        unpack(chain(Packer(source), [top.tobuf(), file, end]), tmp_path / "two")
    assert not list(outside.iterdir())
