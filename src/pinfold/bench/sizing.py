"""Benchmarks of the fleet simulator, the planner and sweeps."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from pinfold.bench.commands import run_command
from pinfold.bench.figure import Figure
from pinfold.common.temporary import temporary_folder
from pinfold.errors import PinfoldError
from pinfold.models.fleet.simulation import Simulation, simulate
from pinfold.models.timing import seconds
from pinfold.teaching.planning import plan_views

# The plain fork-join: 40 of 3,100 M/M/1 queues at a utilisation of 0.8, waiting for 20.
_FORK_JOIN = {
    "preset": "mm1",
    "wait": "threshold",
    "recoveries_per_year": 8.2e8,
    "warm_up": 0,
    "cool_down": 0,
}
_EVERY_EFFECT = 'arrivals = "daily-burst"\nmix = { yubihsm2 = 0.1 }\n'
_PLANS = (["--p99", "600"], ["--recoveries-per-year", "1e6"], ["--device", "safenet-a700"])
_POINT: dict[str, Any] = {"recoveries_per_year": 1e8, "hsms": 400, "duration": "1 day"}
_POINTS = 48


def simulator() -> Iterator[Figure]:
    def rate(engine: str, duration: float, records: bool = False) -> tuple[float, Simulation]:
        results: list[Simulation] = []
        took = seconds(
            lambda: results.append(
                simulate(engine=engine, records=records, duration=duration, **_FORK_JOIN)
            )
        )
        return results[0].summary["arrived"] / took, results[0]

    _, expected = rate("fast", 600, records=True)  # which also loads the kernel
    slow, found = rate("reference", 600, records=True)
    np.testing.assert_equal(found.records, expected.records)
    quick = median(rate("fast", 86_400)[0] for _ in range(3))
    yield Figure("40 of 3,100, fast", quick, "recoveries a second")
    yield Figure("baseline: the same in simpy", slow, "recoveries a second")
    yield Figure("speed-up", quick / slow, "times").at_least(500)

    with temporary_folder() as folder:
        file = Path(folder, "fleet.toml")
        file.write_text(_EVERY_EFFECT)
        day, four = (
            run_command("safetypin", "simulate", file, "--set", f"duration={days} days")
            for days in (1, 4)
        )
    yield Figure("a day at a billion a year, every effect on", day.seconds, "s").at_most(20)
    yield Figure("its memory", day.megabytes, "MB")
    yield Figure(
        "memory for four days, over that", four.megabytes / day.megabytes, "times"
    ).at_most(1.1)


def planner() -> Iterator[Figure]:
    slowest = max(
        median(run_command("safetypin", "plan", *flags).seconds for _ in range(3))
        for flags in _PLANS
    )
    yield Figure("the slowest of three plans, as a whole command", slowest, "s").at_most(1)
    yield Figure("baseline: pinfold --version", run_command("--version").seconds, "s")
    moves = [
        {"recoveries_per_year": 10**power, "p99": p99}
        for power in range(6, 11)
        for p99 in (60, 200, 600, 1800)
    ]
    views = [plan_views(move) for move in moves]
    times = [1000 * seconds(view.__next__) for view in views]
    advice = max(seconds(partial(list, view)) for view in views)
    yield Figure("a slider's redraw, median of 20", median(times), "ms")
    yield Figure("the slowest of those", max(times), "ms").at_most(300)
    yield Figure("the slowest advice that follows, if no fleet will do", advice, "s")


def sweep() -> Iterator[Figure]:
    fixed = "".join(f"{name} = {value!r}\n" for name, value in _POINT.items())
    simulate(duration=1)  # compiles the kernel, if that is still to do
    with temporary_folder() as folder:
        file, outs = Path(folder, "grid.toml"), [Path(folder, name) for name in "12"]
        file.write_text(
            f"model = 'simulate'\n[fixed]\n{fixed}[grid]\nseed = {list(range(_POINTS))}\n"
        )
        one, two = (
            run_command("sweep", file, "--out", out, "--workers", out.name).seconds for out in outs
        )
        if len({(out / "results.csv").read_bytes() for out in outs}) > 1:
            raise PinfoldError("one worker and two gave different results")
    yield Figure(f"{_POINTS} simulations on one worker", one, "s")
    yield Figure("on two", two, "s")
    yield Figure("speed-up", one / two, "times").at_least(1.7)
    yield Figure("baseline: the same without Dask", 2 * _bare(1) / _bare(2), "times")


def _bare(processes: int) -> float:
    """What this machine's cores allow: each process does a quarter of the points."""
    code = f"import pinfold\nfor _ in range({_POINTS // 4}): pinfold.simulate(**{_POINT})"

    def run() -> None:
        running = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(processes)]
        if any(process.wait() for process in running):
            raise PinfoldError("a benchmarked simulation failed")

    return seconds(run)
