"""What many tests share."""

import functools
import hashlib
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from pinfold.safetypin import Parameters
from support import forks

ROOT = Path(__file__).parents[2]
SLOW = bool(os.environ.get("PINFOLD_SLOW"))

cached_pbkdf2 = functools.cache(hashlib.pbkdf2_hmac)


def tiny(**changes):
    """Parameters that are quick, and still leave room for outages and errors."""
    fields = {"hsms": 24, "cluster": 8, "slots": 64, "guesses": 3, "pin_memory_kib": 32}
    return Parameters.preset("small", **fields | changes)


def slow(*values):
    """A case of a test that runs only with PINFOLD_SLOW=1."""
    return pytest.param(*values, marks=pytest.mark.slow)


def vectors(name):
    folder = Path(os.environ.get("PINFOLD_VECTORS", ROOT.parent / "shared" / "vectors"))
    if not (folder / name).exists():
        pytest.skip(f"the outside vectors {name} are not here")
    return json.loads((folder / name).read_text())


def needs(present, what):
    """Skips a test whose system package is missing. In CI, that is a failure."""
    if not present:
        stop = pytest.fail if os.environ.get("PINFOLD_EVERY_BACKEND") else pytest.skip
        stop(f"{what} is missing; `make system-deps` installs it")


def flip(data, at=-1):
    changed = bytearray(data)
    changed[at] ^= 1
    return bytes(changed)


def pinfold(*arguments, pin=None, cwd=None, fresh=False):
    """Runs the command in a process of its own. A `fresh` one starts Python anew."""
    typed = b"" if pin is None else pin if isinstance(pin, bytes) else f"{pin}\n".encode()
    words = list(map(str, arguments))
    if fresh or "PYTHONPATH" in os.environ:
        command = [sys.executable, "-m", "pinfold", *words]
        done = subprocess.run(command, input=typed, capture_output=True, cwd=cwd, check=False)
    else:
        done = forks.run(words, typed, cwd)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def make_folder(root):
    """A folder with one of each awkward thing."""
    (root / "empty folder").mkdir(parents=True)
    (root / "a/b/c").mkdir(parents=True)
    (root / "a/b/c/deep.bin").write_bytes(bytes(range(256)) * 2500)
    (root / "a/b.txt").write_bytes(b"after a folder of nearly the same name\r\n")
    (root / "empty file").touch()
    (root / ("long " * 45)).write_bytes(b"\0" * 512)
    (root / "naïve 文字\nline\\slash").write_text("text")
    (root / "script").write_text("#!/bin/sh\n")
    (root / "script").chmod(0o751)
    (root / "inside").symlink_to("a/b")
    (root / "outside").symlink_to("/nowhere/at/all")
    os.utime(root / "script", (0, 1_000_000_000))
    (root / "a/b").chmod(0o555)
    return root


def describe(root):
    """Everything that a backup promises to keep."""
    found = {}
    for path in [root, *root.rglob("*")]:
        info = path.lstat()
        if stat.S_ISLNK(info.st_mode):
            found[path.relative_to(root)] = (os.readlink(path), info.st_mtime_ns // 10**9)
        else:
            contents = path.read_bytes() if path.is_file() else None
            found[path.relative_to(root)] = (info.st_mode, info.st_mtime_ns // 10**9, contents)
    return found
