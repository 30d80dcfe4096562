"""Sizing the same fleet by simulation, with no use of the M/M/1 formulas.

One HSM is simulated at several utilisations. Each replication gives a curve of p99 latency
against utilisation, from which the highest utilisation that meets a limit is read off.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import inf, sqrt
from statistics import fmean, stdev

import numpy as np
import simpy
from scipy.special import stdtrit

from pinfold.models.queues import PERCENTILE

UTILISATIONS = (0.01, 0.3, 0.5, 0.65, 0.8, 0.9, 0.95)
WARM_UP = 0.1  # the part of each run that is discarded, as it began with an empty queue

_Process = Generator[simpy.Event, float, None]


@dataclass(frozen=True)
class Estimate:
    """A mean over independent replications, with its 95% confidence interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, samples: Sequence[float]) -> "Estimate":
        count, mean = len(samples), fmean(samples)
        margin = float(stdtrit(count - 1, 0.975)) * stdev(samples) / sqrt(count)
        return cls(mean, mean - margin, mean + margin)


def latencies(gaps: Sequence[float], services: Sequence[float]) -> list[float]:
    """Each request's time at one first-come, first-served HSM. All of them are seen through."""
    env = simpy.Environment()
    queue = simpy.Store(env)
    times: list[float] = []

    def clients() -> _Process:
        for gap in gaps:
            yield env.timeout(gap)
            queue.put(env.now)

    def hsm() -> _Process:
        for service in services:
            arrival = yield queue.get()
            yield env.timeout(service)
            times.append(env.now - arrival)

    env.process(clients())
    env.process(hsm())
    env.run()
    return times


def simulated_p99(utilisation: float, requests: int, rng: np.random.Generator) -> float:
    """In units of the mean service time."""
    gaps, services = rng.exponential(1 / utilisation, requests), rng.exponential(1, requests)
    times = latencies(gaps.tolist(), services.tolist())
    return float(np.quantile(times[int(WARM_UP * requests) :], PERCENTILE))


@lru_cache(maxsize=4)
def p99_curves(seed: int, replications: int, effort: int) -> list[list[float]]:
    """A busier queue forgets its past more slowly, so it is run for longer."""
    lengths = [effort * round(5000 + 220 / (1 - utilisation) ** 2) for utilisation in UTILISATIONS]
    return [
        [simulated_p99(u, length, rng) for u, length in zip(UTILISATIONS, lengths, strict=True)]
        for rng in np.random.default_rng(seed).spawn(replications)
    ]


def hsms_needed(
    load: float, service_rate: float, p99: float, curves: Sequence[Sequence[float]]
) -> Estimate | None:
    """None if some replication misses the limit even when nearly idle."""
    limit, sizes = p99 * service_rate, []
    for curve in curves:
        if limit <= curve[0]:
            return None
        # Latency is unbounded at full utilisation, so interpolate its reciprocal.
        latency = np.maximum.accumulate([*curve, inf])
        utilisation = float(np.interp(-1 / limit, -1 / latency, [*UTILISATIONS, 1]))
        sizes.append(load / (service_rate * utilisation))
    return Estimate.of(sizes)
