"""The encrypted file systems that are timed, each mounted by a process of its own."""

import os
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import which

from pinfold.errors import InputError, PinfoldError
from pinfold.holepunch import Volume
from pinfold.holepunch.fuse import mounts
from pinfold.holepunch.fuse.control import Mounted
from pinfold.models.timing import seconds

_PASSWORD = "only a benchmark"
_PATIENCE = 120  # seconds
_TYPED = f"{_PASSWORD}\n".encode()


class Subject(ABC):
    def __init__(self, folder: Path) -> None:
        mounts.check_available()
        self.store, self.point = folder / "store", folder / "mount"
        for path in (self.store, self.point):
            path.mkdir(parents=True)

    @abstractmethod
    def _command(self) -> list[str | Path]:
        """That mounts it, in the foreground."""

    @contextmanager
    def mounted(self) -> Iterator[Path]:
        """A new mount, so neither the kernel nor the process has any of its files cached."""
        quiet = subprocess.DEVNULL
        with subprocess.Popen(
            self._command(), stdin=subprocess.PIPE, stdout=quiet, stderr=quiet
        ) as process:
            try:
                assert process.stdin
                process.stdin.write(_TYPED)
                process.stdin.close()
                while not self.point.is_mount():
                    if process.poll() is not None:
                        raise PinfoldError(f"{type(self).__name__} could not mount {self.point}")
                    time.sleep(0.02)
                yield self.point
            finally:
                process.terminate()
                try:
                    process.wait(_PATIENCE)
                except subprocess.TimeoutExpired:
                    process.kill()
                    raise PinfoldError(f"{type(self).__name__} did not unmount") from None

    def timed(self, work: Callable[[], object]) -> float:
        """Until all that it did is on the disk."""
        os.sync()
        return seconds(work) + seconds(self._sync)

    def _sync(self) -> None:
        os.sync()


class Gocryptfs(Subject):
    def __init__(self, folder: Path) -> None:
        if not which("gocryptfs"):
            raise InputError("the baseline needs gocryptfs; on Debian: apt install gocryptfs")
        super().__init__(folder)
        init = ["gocryptfs", "-q", "-init", "-scryptn", "10", str(self.store)]
        subprocess.run(init, input=_TYPED, capture_output=True, check=True)

    def _command(self) -> list[str | Path]:
        return ["gocryptfs", "-q", "-fg", self.store, self.point]


class Holepunch(Subject):
    """With a simulated anchor, and the usual size, batch and cache."""

    def __init__(self, folder: Path, scheme: str = "holepunch") -> None:
        super().__init__(folder)
        anchor = folder / "anchor"
        Volume.create(
            self.store, _PASSWORD, anchor_dir=anchor, scheme=scheme, password_memory_kib=32
        ).close()

    def opened(self) -> Volume:
        return Volume(self.store, _PASSWORD)

    def _command(self) -> list[str | Path]:
        return [sys.executable, "-m", "pinfold", "holepunch", "mount", self.store, self.point]

    def _sync(self) -> None:
        """And until every deletion is irreversible."""
        Mounted(self.point).sync()
        super()._sync()
