"""Random oracles onto ranges other than bytes. None of them is biased."""

from collections.abc import Iterator
from itertools import count

from pinfold.engines.engine import Engine
from pinfold.engines.p256 import ORDER


def hash_to_scalar(engine: Engine, label: str, seed: bytes) -> int:
    """A P-256 secret key."""
    counter = 0
    while not 0 < (scalar := int.from_bytes(engine.hash(label, seed, counter.to_bytes(4)))) < ORDER:
        counter += 1
    return scalar


def sample(engine: Engine, label: str, seed: bytes, population: int, size: int) -> tuple[int, ...]:
    """`size` different numbers below `population`, in the order drawn."""
    if not 0 <= size <= population <= 2**32:
        raise ValueError(f"cannot draw {size} different numbers below {population}")
    usable = 2**32 - 2**32 % population
    words = _words(engine, label, seed)
    chosen: dict[int, None] = {}
    while len(chosen) < size:
        if (word := next(words)) < usable:
            chosen[word % population] = None
    return tuple(chosen)


def _words(engine: Engine, label: str, seed: bytes) -> Iterator[int]:
    for counter in count():
        block = engine.hash(label, seed, counter.to_bytes(4))
        for start in range(0, 32, 4):
            yield int.from_bytes(block[start : start + 4])
