"""A sample is a folder that a user could have, packed, with the facts that were read from it."""

import hashlib
import io
import json
import os
import sys
import tarfile
import tempfile
import warnings
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import msgspec

from pinfold.safetypin import RosterChurn, WeakParameters
from support import ROOT, cached_pbkdf2
from support.scratch import short_place

HERE = Path(__file__).parent
CURRENT = HERE / ".".join(version("pinfold").split(".")[:2])
MAX_SIZE = 200_000  # bytes, packed
OLD, OLD_PYTHON = "/old-laptop", "/old-python"  # where a sample remembers having been

_SCRATCH = short_place() / "pinfold-"


class PowerCut(BaseException):
    pass


@dataclass(frozen=True)
class Sample:
    """Each function takes a fresh copy of the folder."""

    name: str
    make: Callable[[Path], None]
    look: Callable[[Path], object]  # returns all that can be listed, whatever the date
    uses: tuple[Callable[[Path], None], ...] = ()  # each asserts what it finds, and then writes
    missing: Callable[[], str | None] = lambda: None

    def archive(self, release):
        return release / f"{self.name}.tar.xz"

    def facts(self, release):
        return release / f"{self.name}.json"

    @contextmanager
    def unpacked(self, release):
        with scratch() as folder:
            with tarfile.open(self.archive(release)) as archive:
                archive.extraction_filter = getattr(tarfile, "data_filter", None)
                archive.extractall(folder)
            yield folder

    def seen_in(self, folder):
        """As JSON would give it back."""
        seen = json.dumps(json.loads(msgspec.json.encode(self.look(folder))))
        return json.loads(_placeless(seen.encode(), folder, self.name))


@contextmanager
def scratch():
    """Its path is short, as a socket's must be."""
    with (
        tempfile.TemporaryDirectory(prefix=_SCRATCH.name, dir=_SCRATCH.parent) as folder,
        mock.patch.object(hashlib, "pbkdf2_hmac", cached_pbkdf2),
        warnings.catch_warnings(),
    ):
        for expected in (WeakParameters, RosterChurn):
            warnings.simplefilter("ignore", expected)
        yield Path(folder).resolve()


def known_then(now, then):
    """`now`, without the fields that results have gained since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: known_then(now[key], then[key]) for key in then if key in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(known_then, now, then))
    return now


def put_back(folder, *names):
    """Has these text files name the new folder, as if it had never moved."""
    for path in (folder / name for name in names):
        text = path.read_text("utf-8")
        path.write_text(text.replace(OLD_PYTHON, sys.executable).replace(OLD, str(folder)), "utf-8")


def pack(folder, out):
    """With no owner, date or path of this machine. Sockets are left out."""
    with tarfile.open(out, "w:xz", preset=9) as archive:
        for path in sorted(folder.rglob("*")):
            entry = tarfile.TarInfo(path.relative_to(folder).as_posix())
            entry.mode = path.stat().st_mode & 0o777
            if path.is_dir():
                entry.type = tarfile.DIRTYPE
                archive.addfile(entry)
            elif path.is_file():
                entry.size = len(data := _placeless(path.read_bytes(), folder, path))
                archive.addfile(entry, io.BytesIO(data))
    assert out.stat().st_size <= MAX_SIZE, f"{out.name} is over {MAX_SIZE:,} bytes"


def _placeless(data, folder, source):
    if data.isascii() and b"\0" not in data:
        for here, old in ((sys.executable, OLD_PYTHON), (folder, OLD)):
            data = data.replace(os.fsencode(here), old.encode())
    for place in (_SCRATCH, ROOT / "src", ROOT / "tests", sys.executable):
        assert os.fsencode(place) not in data, f"{source} names {place}"
    return data
