"""Bonnie++'s tests of small files, through the Python API."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from random import Random
from time import perf_counter

from pinfold.holepunch import Volume
from pinfold.holepunch.settings import MAX_BATCH_SECONDS
from pinfold.models.timing import seconds

PASSWORD = "password"
SMALLEST, LARGEST = 256, 512
_TURN = 32  # files

Stores = dict[str, Path]  # by scheme
Run = dict[str, dict[str, float]]  # by test, and then by scheme
Step = Callable[[Volume, str], object]


def new_store(folder: Path, scheme: str) -> Path:
    store, anchor = folder / "store", folder / "anchor"
    Volume.create(store, PASSWORD, anchor_dir=anchor, scheme=scheme, password_memory_kib=32).close()
    return store


def through_the_api(stores: Stores, files: int, seed: int) -> Run:
    rng, run = Random(seed), Run()
    contents = {f"{n:07}": rng.randbytes(rng.randint(SMALLEST, LARGEST)) for n in range(files)}
    steps: dict[str, Step] = {
        "create": lambda volume, name: volume.write_bytes(name, contents[name]),
        "stat": lambda volume, name: (volume.stat(name), volume.read_bytes(name)),
        "delete": Volume.unlink,
    }
    for order in ("Sequential", "Random"):
        for action, step in steps.items():
            names = rng.sample(list(contents), files) if order == "Random" else list(contents)
            run[f"{order} {action}"] = _rates(stores, step, names)
    return run


def _rates(stores: Stores, step: Step, names: list[str]) -> dict[str, float]:
    """Files a second, from empty caches to the end of one batch.

    The schemes take short turns, so that a busy spell of the machine slows them alike.
    """
    with ExitStack() as stack:
        volumes = {
            scheme: stack.enter_context(Volume(store, PASSWORD, batch_seconds=MAX_BATCH_SECONDS))
            for scheme, store in stores.items()
        }
        spent = dict.fromkeys(stores, 0.0)
        for first in range(0, len(names), _TURN):
            for scheme, volume in volumes.items():
                start = perf_counter()
                for name in names[first : first + _TURN]:
                    step(volume, name)
                spent[scheme] += perf_counter() - start
        return {s: len(names) / (spent[s] + seconds(volumes[s].sync)) for s in stores}
