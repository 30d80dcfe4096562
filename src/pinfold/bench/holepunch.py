"""Holepunch on real mounts: beside gocryptfs, beside ERASER's keys, and as it grows."""

import os
import random
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from statistics import median

from pinfold.bench.figure import Figure
from pinfold.bench.file_systems import Gocryptfs, Holepunch, Subject
from pinfold.common.temporary import temporary_folder
from pinfold.errors import PinfoldError
from pinfold.holepunch.fuse.control import Mounted
from pinfold.holepunch.settings import Settings
from pinfold.primitives.pprf import NODE_SIZE, most_growth

Steps = dict[str, Callable[[str], object]]

_MIB = 2**20
_SMALL = bytes(384)  # the paper's files have 256 to 512 bytes
_AGAIN = "stat again"  # on a new mount too, but the host has just read the same blocks
_TARGETS = {"write": 0.7, "read": 0.7, "create": 0.5, "stat": 0.5, "delete": 0.5}


def beside_gocryptfs(mib: int = 1024, files: int = 20_000, rounds: int = 3) -> Iterator[Figure]:
    """Medians of interleaved rounds."""
    runs: dict[Callable[[Path], Subject], list[dict[str, float]]] = {Holepunch: [], Gocryptfs: []}
    for _ in range(rounds):
        for kind, rates in runs.items():
            with temporary_folder() as folder:
                subject = kind(folder)
                rates.append(_large_file(subject, mib) | _small_files(subject, files))
    for what, target in _TARGETS.items():
        ours, theirs = (median(run[what] for run in rates) for rates in runs.values())
        unit = "MB/s" if what in ("write", "read") else "files a second"
        yield Figure(what, ours, unit)
        yield Figure(f"baseline: gocryptfs, {what}", theirs, unit)
        yield Figure(f"{what} over gocryptfs", ours / theirs, "times").at_least(target)


def random_deletion(files: int = 100_000, rounds: int = 3) -> Iterator[Figure]:
    """Every file of one folder, in an order that has nothing to do with their keys' places."""
    runs: dict[str, list[float]] = {"holepunch": [], "eraser": []}
    for seed in range(rounds):
        order = random.Random(seed).sample(range(files), files)
        for scheme, rates in runs.items():
            with temporary_folder() as folder:
                subject = Holepunch(folder, scheme)
                _fill(subject, range(files))
                with subject.mounted():
                    rates.append(_rate(subject, os.unlink, order))
    ours, theirs = map(median, runs.values())
    yield Figure(f"random deletion of {files:,} files", ours, "files a second")
    yield Figure("baseline: ERASER's keys, with no journal", theirs, "files a second")
    yield Figure("slower than ERASER by", 100 * (1 - ours / theirs), "%").at_most(12.7)


def growth(
    sizes: tuple[int, ...] = (10**4, 10**5, 10**6), sample: int = 2_000, rounds: int = 3
) -> Iterator[Figure]:
    """One folder grows. At each size, each operation is timed on random files of a new mount."""
    rng, times = random.Random(0), dict[str, list[float]]()
    with temporary_folder() as folder:
        subject = Holepunch(folder)
        for before, size in zip((0, *sizes), sizes, strict=False):
            _fill(subject, range(before, size))
            runs = [_each_once(subject, rng.sample(range(size), sample)) for _ in range(rounds)]
            for what in runs[0]:
                times.setdefault(what, []).append(1e6 / median(run[what] for run in runs))
                yield Figure(f"{what} among {size:,} files", times[what][-1], "µs")
            yield from _key_memory(subject, size)
    for what, (first, *_, last) in times.items():
        ratio = Figure(f"{what}: the last time over the first", last / first, "times")
        yield ratio if what == _AGAIN else ratio.at_most(2)


def _large_file(subject: Subject, mib: int) -> dict[str, float]:
    path, piece = subject.point / "large", os.urandom(_MIB)

    def write() -> None:
        with path.open("wb", buffering=0) as file:
            file.writelines([piece] * mib)
            os.fsync(file)

    def read() -> None:
        with path.open("rb", buffering=0) as file:
            if not all(file.read(_MIB) == piece for _ in range(mib)):
                raise PinfoldError("a file did not read back as it was written")

    rates = {}
    for work in (write, read):
        with subject.mounted():
            rates[work.__name__] = mib * _MIB / 1e6 / subject.timed(work)
    return rates


def _small_files(subject: Subject, files: int) -> dict[str, float]:
    steps: Steps = {"create": _create, "stat": os.stat, "delete": os.unlink}
    return _on_new_mounts(subject, steps, list(range(files)))


def _each_once(subject: Subject, numbers: list[int]) -> dict[str, float]:
    """It leaves as many files as it found."""
    looks: Steps = {"stat": os.stat, _AGAIN: os.stat, "read": _read}
    return _on_new_mounts(subject, looks | {"delete": os.unlink, "create": _create}, numbers)


def _on_new_mounts(subject: Subject, steps: Steps, numbers: list[int]) -> dict[str, float]:
    rates = {}
    for what, operation in steps.items():
        with subject.mounted():
            rates[what] = _rate(subject, operation, numbers)
    return rates


def _key_memory(subject: Holepunch, size: int) -> Iterator[Figure]:
    """Against section 6.2's worst case, which is two nodes a level for each puncture."""
    with subject.mounted() as point:
        state = Mounted(point).status()
    assert state.key_bytes
    assert state.punctures is not None
    bound = NODE_SIZE + state.punctures * most_growth(Settings().depth)
    yield Figure(f"keys in memory, after {state.punctures:,} punctures", state.key_bytes, "bytes")
    what = f"those over the paper's bound, among {size:,} files"
    yield Figure(what, state.key_bytes / bound, "times").at_most(1)


def _rate(subject: Subject, operation: Callable[[str], object], numbers: list[int]) -> float:
    paths = [f"{subject.point}/{_name(number)}" for number in numbers]
    return len(paths) / subject.timed(partial(list, map(operation, paths)))


def _fill(subject: Holepunch, numbers: Iterable[int]) -> None:
    with subject.opened() as volume:
        for number in numbers:
            volume.write_bytes(_name(number), _SMALL)


def _name(number: int) -> str:
    return f"file-{number:07}"


def _create(path: str) -> None:
    file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644)
    os.write(file, _SMALL)
    os.close(file)


def _read(path: str) -> None:
    file = os.open(path, os.O_RDONLY)
    os.read(file, len(_SMALL))
    os.close(file)
