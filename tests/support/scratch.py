"""Temporary files in memory, where the tests' many syncs do not wait for a disk."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

_MEMORY = Path("/dev/shm")
_ROOM = 4 * 2**30
_WANTS_A_DISK = "TMPDIR", "PINFOLD_CONFORMANCE", "PINFOLD_HARDSHIP"


def keep_in_memory(config):
    """They go when the run ends. TMPDIR or --basetemp names another place, where they stay."""
    if config.option.basetemp or any(map(os.environ.get, _WANTS_A_DISK)) or not _is_usable():
        return
    root = Path(tempfile.mkdtemp(dir=_MEMORY))
    root.chmod(0o1777)  # as /tmp is
    tempfile.tempdir = os.environ["TMPDIR"] = str(root)
    config.option.basetemp = root / "tests"
    config.add_cleanup(lambda: _remove(root))


def _is_usable():
    """A container's is often small, or runs no programs."""
    return (
        os.access(_MEMORY, os.W_OK)
        and shutil.disk_usage(_MEMORY).free > _ROOM
        and not os.statvfs(_MEMORY).f_flag & os.ST_NOEXEC
    )


def _remove(root):
    """Tests leave folders that are read-only, or too deep for Python."""
    for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
        subprocess.run([*command, root], capture_output=True, check=False)


def short_place():
    """For temporary folders that hold a socket, whose path has a limit."""
    usual = tempfile.gettempdir()
    return Path(usual if usual.startswith(f"{_MEMORY}/") else "/tmp")
