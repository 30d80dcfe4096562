"""A Cloud Key Store's signatures: their rate, their latency, and both among many users."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from statistics import median

import numpy as np

from pinfold.bench.figure import Figure
from pinfold.cks import channel
from pinfold.cks.enclave import algorithms
from pinfold.cks.limits import MAX_BATCH
from pinfold.common.extras import require
from pinfold.errors import InputError
from pinfold.hardware.registry import missing_for
from pinfold.models.key_store import latency
from pinfold.models.key_store.crowd import http_rate
from pinfold.models.key_store.load import Load, loaded
from pinfold.models.key_store.throughput import Case, bare_seconds, by_batch, side_by_side
from pinfold.models.process_memory import peak_bytes, resident_bytes
from pinfold.models.timing import seconds

_PUBLISHED_RATE = 6000
_FLAT = 1.2  # times; about what the benchmarks' machine varies by
_TURN = 50  # lone requests to one store, before the next store has its turn


def signatures(users: int = 10_000, operations: int = 10_000, runs: int = 5) -> Iterator[Figure]:
    with loaded(1) as one, loaded(users) as many:
        cases = {"one user and key": Case(one), f"{users:,} users and keys": Case(many)}
        bare, rates = side_by_side(cases, operations, runs)
        for who, rate in rates.items():
            yield Figure(who, rate.median, "a second")
            yield Figure(f"{who}: of the baseline", rate.median / bare.median, "").at_least(0.5)
        yield Figure("baseline: a bare loop of ECDH and signing", bare.median, "a second")
        ratio = median(
            bare_seconds(MAX_BATCH) / _unparsed_seconds(MAX_BATCH) for _ in range(5 * runs)
        )
        yield Figure("floor: that loop, from the bytes of points and keys", ratio, "of its rate")
        yield Figure("baseline: the paper", _PUBLISHED_RATE, "a second", "published")
        for size, rate in by_batch(many, runs).items():
            yield Figure(f"{users:,} users, in batches of {size}", rate.median, "a second")


def _unparsed_seconds(count: int) -> float:
    """The library calls that a request cannot do without, if its key is not parsed yet."""
    own, keys = channel.new_key(os.urandom), [channel.new_key(os.urandom) for _ in range(count)]
    requests = [(channel.point_of(key), algorithms.pkcs8(key), os.urandom(32)) for key in keys]

    def loop() -> None:
        for point, secret, digest in requests:
            channel.agree(own, point)
            algorithms.sign("p256", secret, digest, "sha256")

    return seconds(loop)


def on_swtpm(users: int = 10_000, operations: int = 10_000, runs: int = 5) -> Iterator[Figure]:
    if hint := missing_for("swtpm"):
        raise InputError(hint)
    with loaded(users, anchor="swtpm") as tpm, loaded(users) as sim:
        loads = {"swtpm": tpm, "baseline: sim": sim}
        bare, rates = side_by_side({name: Case(loads[name]) for name in loads}, operations, runs)
        alone = _alone(list(loads.values()), 20 * runs)
    for (anchor, rate), times in zip(rates.items(), alone, strict=True):
        yield Figure(f"{anchor}, in full batches", rate.median, "a second")
        yield Figure(f"{anchor}, of the bare loop", rate.median / bare.median, "")
        yield Figure(f"{anchor}, a lone request", 1000 * median(times), "ms")


def over_http(users: int = 1000, operations: int = 10_000, runs: int = 100) -> Iterator[Figure]:
    """What the enclave's interface leaves out."""
    require("service")
    for connections in (8, 64):
        rate = http_rate(users, operations, connections)
        yield Figure(f"{connections} connections at once", rate, "a second")
    for way, times in latency.signature_seconds("p256", runs).items():
        prefix = "" if way == latency.HTTP else "baseline: "
        yield Figure(f"{prefix}one signature, by {way}", 1000 * median(times), "ms")
    yield Figure(latency.STRETCHING, 1000 * median(latency.stretching_seconds(5)), "ms")


def many_users(
    sizes: Sequence[int] = (10**3, 10**4, 10**5), alone: int = 10_000, batched: int = 200_000
) -> Iterator[Figure]:
    """A store of each size. The defaults are enough for the largest to take snapshots."""
    with ExitStack() as stack:
        loads = [stack.enter_context(loaded(0)) for _ in sizes]
        largest, most = loads[-1], f"{sizes[-1]:,} users"
        empty, _ = _megabytes(largest)
        for load, size in zip(loads, sizes, strict=True):
            load.grow(size)
        yield Figure(f"memory with {most}, once made", _megabytes(largest)[0], "MB").at_most(100)
        times = _alone(loads, alone)
        for size, each in zip(sizes, times, strict=True):
            yield from _spread(f"a lone request among {size:,}", each)
        growth = median(times[-1]) / median(times[0])
        yield Figure("growth of its median", growth, "times").at_most(_FLAT)
        batches = largest.times(batched)
        yield Figure(f"full batches with {most}", batched / sum(batches), "a second")
        yield from _spread(f"a batch of {MAX_BATCH} with {most}", batches)
        used, peak = _megabytes(largest)
        yield Figure("memory after all those signatures", used, "MB").at_most(100)
        yield Figure("memory at its peak", peak, "MB").at_most(100)
        yield Figure("memory for each user", 1e6 * (used - empty) / sizes[-1], "B")
        yield Figure("baseline: memory with no users", empty, "MB")
        for size, load in zip(sizes, loads, strict=True):
            load.host.close()
            yield Figure(f"a restart with {size:,} users", seconds(load.host.start), "s")
            load.times(1)
        yield Figure("memory at its peak in that restart", _megabytes(largest)[1], "MB").at_most(
            100
        )


def _alone(loads: Sequence[Load], count: int) -> list[list[float]]:
    """Each store's seconds for requests that come one at a time."""
    times = [list[float]() for _ in loads]
    for done in range(0, count, _TURN):
        for load, each in zip(loads, times, strict=True):
            each += load.times(min(_TURN, count - done), batch=1)
    return times


def _spread(what: str, times: Sequence[float]) -> Iterator[Figure]:
    for name, percent in (("median", 50), ("p99", 99), ("slowest", 100)):
        yield Figure(f"{what}: {name}", 1000 * float(np.percentile(times, percent)), "ms")


def _megabytes(load: Load) -> tuple[float, float]:
    """Resident in the enclave's process: now, and at the most."""
    now, peak = resident_bytes(load.pid), peak_bytes(load.pid)
    if now is None or peak is None:
        raise InputError("this benchmark reads the enclave's memory from /proc, so it needs Linux")
    return now / 1e6, peak / 1e6
