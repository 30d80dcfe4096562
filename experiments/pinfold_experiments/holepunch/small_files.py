"""Bonnie++'s tests of small files, through the Python API."""

from collections.abc import Callable
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from random import Random
from time import perf_counter

from pinfold.holepunch import Volume, folder
from pinfold.holepunch.settings import MAX_BATCH_SECONDS, Settings
from pinfold.models.timing import seconds

PASSWORD = "password"
SMALLEST, LARGEST = 256, 512
_TURN = 32  # files

Stores = dict[str, Path]  # by scheme
Run = dict[str, dict[str, float]]  # by test, and then by scheme
Step = Callable[[Volume, str], object]


def new_store(place: Path, scheme: str) -> Path:
    settings = Settings(scheme, password_memory_kib=32)
    folder.create(place / "store", place / "anchor", "sim", settings, PASSWORD)
    return place / "store"


def through_the_api(stores: Stores, files: int, seed: int) -> Run:
    rng, run = Random(seed), Run()
    contents = {f"{n:07}": rng.randbytes(rng.randint(SMALLEST, LARGEST)) for n in range(files)}
    steps: dict[str, Step] = {
        "create": lambda volume, name: volume.write_bytes(name, contents[name]),
        "stat": lambda volume, name: (volume.stat(name), volume.read_bytes(name)),
        "delete": Volume.unlink,
    }
    with ExitStack() as stack:
        volumes: dict[str, Volume] = {}
        for order, action in product(("Sequential", "Random"), steps):
            if action == "stat" or not volumes:  # with empty caches, every key must be fetched
                stack.close()
                volumes = {s: stack.enter_context(_open(store)) for s, store in stores.items()}
            names = rng.sample(list(contents), files) if order == "Random" else list(contents)
            run[f"{order} {action}"] = _rates(volumes, steps[action], names)
    return run


def _open(store: Path) -> Volume:
    return Volume(store, PASSWORD, batch_seconds=MAX_BATCH_SECONDS)


def _rates(volumes: dict[str, Volume], step: Step, names: list[str]) -> dict[str, float]:
    """Files a second, as one batch with its commit.

    The schemes take short turns, so that a busy spell of the machine slows them alike.
    """
    spent = dict.fromkeys(volumes, 0.0)
    for first in range(0, len(names), _TURN):
        for scheme, volume in volumes.items():
            start = perf_counter()
            for name in names[first : first + _TURN]:
                step(volume, name)
            spent[scheme] += perf_counter() - start
    return {s: len(names) / (spent[s] + seconds(volume.sync)) for s, volume in volumes.items()}
