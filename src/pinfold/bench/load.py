"""Benchmarks of a provider under load."""

import filecmp
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from math import inf
from pathlib import Path
from statistics import median
from threading import Barrier

from pinfold.bench.figure import Figure
from pinfold.bench.floor import floor
from pinfold.common import randomness
from pinfold.common.numbers import YEAR
from pinfold.common.temporary import temporary_folder
from pinfold.engines import new_engine
from pinfold.engines.meter import Counts, Meter
from pinfold.errors import PinfoldError
from pinfold.hardware.vault import MemoryVault
from pinfold.models.timing import seconds
from pinfold.safetypin import AttemptPending, Deployment, Parameters, Remote, WeakParameters
from pinfold.safetypin.folder import Folder
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.provider.embedded import Embedded
from pinfold.safetypin.testbed import HastyClient, back_up_bytes, recover_bytes

_PIN = "123456"


def _without_stretching(path: Path, preset: str, **changes: int) -> Deployment:
    with warnings.catch_warnings(action="ignore", category=WeakParameters):
        return Deployment.create(
            path, Parameters.preset(preset, pin_memory_kib=32, pin_passes=1, **changes)
        )


def _take(meters: list[Meter]) -> Counts:
    return sum((counts for meter in meters for counts in meter.take().values()), Counts())


def epoch(recoveries: int = 1000, **changes: int) -> Iterator[Figure]:
    """Clients, provider and HSMs together, on disk and with every sync."""
    with temporary_folder() as root:
        folder = Folder(root)
        _without_stretching(folder.root, "paper", **changes)
        backend, roster = folder.load()
        with folder.running(backend, roster, "fast") as (_, desk):
            connection, provider = Embedded(desk), desk.provider
            client = HastyClient(new_engine(), roster, connection, MemoryVault(), randomness.system)
            users = [client.user(f"user {number}") for number in range(recoveries)]
            provider.resume()
            for user in users:
                back_up_bytes(user, _PIN, user.name.encode())

            def submit() -> None:
                for user in users:
                    with suppress(AttemptPending):
                        recover_bytes(user, _PIN)

            def finish() -> None:
                for user in users:
                    data, revocation = recover_bytes(user, _PIN)
                    if data != user.name.encode() or not revocation.complete:
                        raise PinfoldError("a benchmarked recovery failed")

            links = map(provider.fleet.link_to, roster.serving())
            meters = [link.meter for link in links if isinstance(link, Hsm)]
            meters += [client.engine.meter, provider.engine.meter]
            _take(meters)
            connection.batching = True
            began = time.process_time()
            steps = {
                "submitting the attempts": seconds(submit),
                "the log update": seconds(provider.resume) + seconds(provider.run_epoch),
                "both rounds of each recovery": seconds(finish),
            }
            busy = (time.process_time() - began) / recoveries
        least = floor(_take(meters), folder.root)
    for what, elapsed in steps.items():
        yield Figure(what, elapsed, "s")
    rate = recoveries / sum(steps.values())
    yield Figure(f"an epoch of {recoveries:,} recoveries", rate, "a second").at_least(10)
    yield Figure("processor time, for each recovery", 1000 * busy, "ms")
    for what, elapsed in least.items():
        yield Figure(f"floor: {what}", elapsed, "s", "modelled")
    best = recoveries / sum(least.values())
    yield Figure("baseline: that work alone", best, "a second", "modelled")
    paper, engine = Parameters.preset("paper"), new_engine()
    stretch = partial(
        engine.argon2id, b"1", bytes(16), memory_kib=paper.pin_memory_kib, passes=paper.pin_passes
    )
    yield Figure(
        "apart: stretching one PIN, on its client", median(seconds(stretch) for _ in range(9)), "s"
    )
    yield Figure(
        "baseline: the paper's billion recoveries a year",
        10**9 / YEAR,
        "a second",
        "published",
    )


def clients(count: int = 100, slots: int = 2**10) -> Iterator[Figure]:
    """Each backs up 1 MB and recovers it, and all start at once. The server is its own process."""
    with (
        temporary_folder() as root,
        warnings.catch_warnings(action="ignore", category=WeakParameters),
    ):
        fleet, source, start = Path(root, "fleet"), Path(root, "file"), Barrier(count)
        _without_stretching(fleet, "small", slots=slots)
        source.write_bytes(os.urandom(10**6))

        def round_trip(user: str) -> float | None:
            remote, out = Remote(url, client_dir=Path(root, user)), Path(root, f"{user}.out")
            start.wait()
            try:
                elapsed = seconds(lambda: remote.backup(source, user=user, pin=_PIN))
                elapsed += seconds(lambda: remote.recover(out, user=user, pin=_PIN))
            except PinfoldError:
                return None
            return elapsed if filecmp.cmp(source, out, shallow=False) else None

        command = [sys.executable, "-m", "pinfold", "safetypin", "serve", str(fleet), "--port", "0"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
            try:
                url = server.stdout.readline().decode().strip() if server.stdout else ""
                with ThreadPoolExecutor(count) as pool:
                    times = list(pool.map(round_trip, (f"user {n}" for n in range(count))))
                epochs, start = Deployment(fleet).status().log_epoch, Barrier(1)
                alone = round_trip("alone")
            finally:
                server.terminate()
    yield Figure(f"errors among {count} clients at once", times.count(None), "").at_most(0)
    yield Figure("the slowest client", max(filter(None, times), default=inf), "s")
    yield Figure("log updates for them all", epochs, "")
    yield Figure("baseline: one client alone", alone or inf, "s")
