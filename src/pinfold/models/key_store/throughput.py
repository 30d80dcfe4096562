"""Operations a second at the enclave's interface, beside a bare loop of their arithmetic."""

import os
import time
from collections.abc import Mapping
from statistics import median
from typing import NamedTuple, TypeVar

from cryptography.hazmat.primitives.asymmetric import ec

from pinfold.cks.channel import CURVE, ECDH
from pinfold.cks.limits import MAX_BATCH
from pinfold.models.key_store.load import ECDSA, Load, Work, pieces, signing
from pinfold.models.timing import Rate

BATCHES = 1, 2, 8, 32, 128, MAX_BATCH

K = TypeVar("K")


class Case(NamedTuple):
    load: Load
    batch: int = MAX_BATCH
    work: Work = signing


def bare_seconds(count: int) -> float:
    """One ECDH and one signature for each request. Every key and point is parsed beforehand."""
    own, signer = ec.generate_private_key(CURVE), ec.generate_private_key(CURVE)
    requests = [(ec.generate_private_key(CURVE).public_key(), os.urandom(32)) for _ in range(count)]
    start = time.perf_counter()
    for point, digest in requests:
        own.exchange(ECDH, point)
        signer.sign(digest, ECDSA)
    return time.perf_counter() - start


def side_by_side(cases: Mapping[K, Case], operations: int, runs: int) -> tuple[Rate, dict[K, Rate]]:
    """The bare loop's rate, and each case's. They take turns, so that noise falls on all alike."""
    bare, taken = [0.0] * runs, {name: [0.0] * runs for name in cases}
    for run in range(runs):
        for size in pieces(operations):
            bare[run] += bare_seconds(size)
            for name, (load, batch, work) in cases.items():
                taken[name][run] += sum(load.times(size, batch, work))
    return _rate(operations, bare), {name: _rate(operations, each) for name, each in taken.items()}


def by_batch(load: Load, runs: int, batches: int = 8) -> dict[int, Rate]:
    """Signatures a second, by the size of a batch. A run is that many `batches` of each."""
    taken = {size: list[float]() for size in BATCHES}
    for _ in range(runs):
        for size, times in taken.items():
            times.append(sum(load.times(batches * size, size)))
    return {size: _rate(batches * size, times) for size, times in taken.items()}


def _rate(operations: int, seconds: list[float]) -> Rate:
    rates = [operations / each for each in seconds]
    return Rate(median(rates), min(rates), max(rates))
