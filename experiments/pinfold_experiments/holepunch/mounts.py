"""Table 1's tests as the paper ran them: bonnie++, cat and rm, on a mount."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pinfold.errors import DeviceUnavailable
from pinfold.holepunch.fuse import mounts as fuse
from pinfold.models.timing import seconds
from pinfold_experiments.holepunch.published import CAT, COMMAND_FILES, FILES_A_SECOND, RM
from pinfold_experiments.holepunch.small_files import LARGEST, PASSWORD, SMALLEST, Run, Stores

_HOLEPUNCH = [sys.executable, "-m", "pinfold", "holepunch"]
_RATES = slice(26, 38, 2)  # in a line of bonnie++'s format 1.98, where each has its CPU share next
_PATIENCE = 60  # seconds, for a mount to appear or to end


def lacking() -> str | None:
    """What this machine needs for these tests."""
    return fuse.lacking() or (None if _bonnie() else "bonnie++")


def on_mounts(stores: Stores, files: int, seed: int) -> Run:
    """Bonnie++ takes no seed. The times of cat and rm are scaled to the paper's 10,000 files."""
    results = {scheme: _on_a_mount(store, files) for scheme, store in stores.items()}
    tests = set.intersection(*map(set, results.values()))
    return {test: {scheme: results[scheme][test] for scheme in stores} for test in tests}


def _on_a_mount(store: Path, files: int) -> dict[str, float]:
    with _mounted(store) as folder:
        shape = f"{max(1, files // 1024)}:{LARGEST}:{SMALLEST}"
        user = ["-u", "root"] if os.getuid() == 0 else []
        line = _run(str(_bonnie()), "-q", "-s", "0", "-n", shape, "-d", str(folder), *user)
        count = min(files, COMMAND_FILES)
        for number in range(count):
            (folder / f"{number:05}").write_text("test")
        _run(*_HOLEPUNCH, "sync", str(store))
        return read_rates(line) | {
            test: _on_each_file(command, folder) * COMMAND_FILES / count
            for test, command in ((CAT, "cat"), (RM, "rm"))
        }


def read_rates(line: str) -> dict[str, float]:
    """Bonnie++ prints +++++ for a test that took under half a second, and that is left out."""
    cells = zip(FILES_A_SECOND, line.split(",")[_RATES], strict=True)
    return {test: float(cell) for test, cell in cells if cell.isdigit()}


def _on_each_file(command: str, folder: Path) -> float:
    script = f'for file in "$0"/*; do {command} "$file"; done'
    return seconds(lambda: _run("sh", "-ec", script, str(folder)))


@contextmanager
def _mounted(store: Path) -> Iterator[Path]:
    folder, log = store.with_name("mount"), store.with_name("log")
    folder.mkdir()
    command = [*_HOLEPUNCH, "mount", str(store), str(folder)]
    with log.open("w") as errors:
        server = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=errors, stderr=errors)
    try:
        assert server.stdin
        with server.stdin as typed:
            typed.write(f"{PASSWORD}\n".encode())
        deadline = time.monotonic() + _PATIENCE
        while not folder.is_mount():
            if server.poll() is not None or time.monotonic() > deadline:
                raise DeviceUnavailable(f"the store was not mounted: {log.read_text().strip()}")
            time.sleep(0.05)
        yield folder
    finally:
        server.terminate()  # on which it unmounts
        server.wait(_PATIENCE)


def _bonnie() -> str | None:
    return shutil.which("bonnie++") or shutil.which("bonnie++", path="/usr/sbin")


def _run(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise DeviceUnavailable(f"{Path(command[0]).name} failed: {done.stderr.strip()}")
    return done.stdout
