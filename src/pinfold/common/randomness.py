"""Randomness is an argument everywhere, so that any run replays from a seed."""

import hashlib
import os
from collections.abc import Callable
from itertools import count

Random = Callable[[int], bytes]
"""Returns as many random bytes as it is asked for."""

system: Random = os.urandom


def seeded(seed: int, name: str = "") -> Random:
    """A repeatable generator. Each name gives an independent stream.

    Whoever knows the seed knows every key drawn from it, erased or not.
    """
    calls = count()
    return lambda size: hashlib.shake_256(
        f"pinfold/seeded/{seed}/{next(calls)}/{name}".encode()
    ).digest(size)


def below(limit: int, rng: Random) -> int:
    """A uniform integer from 0 to limit - 1."""
    bits = (limit - 1).bit_length()
    while True:
        candidate = int.from_bytes(rng((bits + 7) // 8)) >> (-bits % 8)
        if candidate < limit:
            return candidate
