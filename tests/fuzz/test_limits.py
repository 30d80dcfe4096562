"""A file that is too large, or a length that is only claimed, takes no memory."""

import os
import tracemalloc
import zlib
from contextlib import contextmanager

import pytest

from pinfold.common.encoding import Format, Malformed
from pinfold.errors import PinfoldError
from pinfold.hardware import history
from pinfold.hardware.device_files import load_device_file
from pinfold.hardware.vault import FolderVault
from pinfold.holepunch import original
from pinfold.models.sweep.journal import Journal
from pinfold.safetypin.folder import FORMAT, Folder

_MANIFEST = f'{{"format": {FORMAT}, "system": "safetypin", "backend": "sim", "roster_sha256": ""}}'
FILES = {
    "device": lambda at: (at / "0", lambda: load_device_file(Format("device", int), at / "0")),
    "history": lambda at: (at / "history", lambda: history.read_history(at / "history")),
    "manifest": lambda at: (Folder(at)._manifest, Folder(at).layout),
    "place": lambda at: (at / original._NOTE, lambda: original._noted(at)),
    "roster": lambda at: (Folder(at)._roster, Folder(at).load),
    "sweep": lambda at: (at / "journal", lambda: Journal(at / "journal")),
    "vault": lambda at: (at / "secret", lambda: FolderVault(at).read("secret")),
}


@contextmanager
def in_little_memory():
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("name", FILES)
def test_a_huge_file_is_refused_unread(name, tmp_path):
    Folder(tmp_path)._manifest.write_text(_MANIFEST)
    path, read = FILES[name](tmp_path)
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.truncate(path, 2**40)  # all a hole
    try:
        with in_little_memory(), pytest.raises(PinfoldError, match=r"over the limit|is damaged"):
            read()
    finally:
        path.unlink()


@pytest.mark.parametrize(
    ("kind", "head"),
    [(list[int], b"\xdd"), (tuple[int, ...], b"\xdd"), (dict[int, int], b"\xdf"), (bytes, b"\xc6")],
)
def test_a_claimed_length_is_checked_against_the_message(kind, head):
    with in_little_memory(), pytest.raises(Malformed):
        Format("message", kind).decode(b"\1" + head + (2**24).to_bytes(4) + bytes(100))


def test_a_write_that_claims_more_blocks_than_follow_is_a_gap(tmp_path):
    history.start_history(path := tmp_path / "history")
    body = history._PLACE.pack(b"data", 0, 1) + b"less than a block"
    path.write_bytes(
        path.read_bytes() + history._ENTRY.pack(history._MARK, zlib.crc32(body)) + body
    )
    assert history.read_history(path) == ([], True)
