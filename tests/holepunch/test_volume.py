"""The corners of the Python API."""

import os

import pytest

from holepunch.stores import create, reopen
from pinfold.holepunch.status import status_on_disk


@pytest.fixture
def volume(tmp_path):
    with create(tmp_path) as volume:
        volume.write_bytes("file", b"kept")
        volume.mkdir("folder")
        yield volume


@pytest.mark.parametrize(
    ("method", "paths"),
    [
        ("unlink", ["file/"]),
        ("stat", ["file/."]),
        ("rmdir", ["folder/."]),
        ("rename", ["file", "new/"]),
        ("rename", ["folder/.", "new"]),
    ],
)
def test_a_path_that_must_be_a_folder(volume, tmp_path, method, paths):
    (tmp_path / "file").touch()
    (tmp_path / "folder").mkdir()
    for system, prefix in ((os, f"{tmp_path}/"), (volume, "")):
        with pytest.raises(OSError, match=r"Not a directory|Invalid argument|busy"):
            getattr(system, method)(*(prefix + path for path in paths))
    assert volume.listdir() == ["file", "folder"]


@pytest.mark.parametrize(
    "options",
    [{"mode": "wb", "encoding": "utf8"}, {"mode": "w", "encoding": "runes"}, {"mode": "wz"}],
)
def test_an_open_that_is_refused_truncates_nothing(volume, options):
    with pytest.raises((ValueError, LookupError)):
        volume.open("file", **options)
    assert volume.read_bytes("file") == b"kept"


def test_closing_the_volume_writes_what_its_files_have_buffered(volume, tmp_path):
    file = volume.open("text", "w")
    file.write("buffered")
    volume.close()
    with reopen(tmp_path) as volume:
        assert (file.closed, volume.read_bytes("text")) == (True, b"buffered")


def test_another_program_is_not_told_that_nothing_waits(volume, tmp_path):
    volume.close()
    with reopen(tmp_path) as volume:
        volume.unlink("file")
        seen = status_on_disk(tmp_path / "store")
        assert (seen.state, seen.pending_deletions) == ("open", None)
    seen = status_on_disk(tmp_path / "store")
    assert (seen.state, seen.pending_deletions) == ("closed", 0)
