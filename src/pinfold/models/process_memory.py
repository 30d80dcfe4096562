"""A running process's memory, as Linux reports it. Elsewhere each reading is None."""

from contextlib import suppress
from pathlib import Path


def resident_bytes(pid: int) -> int | None:
    return _reading(pid, "VmRSS")


def peak_bytes(pid: int) -> int | None:
    """The most that was ever resident. Unlike a child's rusage, it leaves out the parent's."""
    return _reading(pid, "VmHWM")


def _reading(pid: int, name: str) -> int | None:
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(name):
                return 1024 * int(line.split()[1])
    return None
