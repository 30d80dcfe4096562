"""The randomness of one run. Each effect has a stream of its own, and so cannot disturb another."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pinfold.common.numbers import DAY, YEAR
from pinfold.models.fleet.layout import OUTAGE, SECOND, Table, ticks
from pinfold.models.fleet.scenario import Scenario

_STRETCH_ARRIVALS, _STRETCH_SECONDS = 4096, 600  # a stretch has about that many, or is that long


class Streams(NamedTuple):
    """The simulators draw from the last three, n numbers at a time, as they send each round."""

    fleet: np.random.Generator
    arrivals: np.random.Generator
    burst: np.random.Generator
    outages: np.random.Generator
    clusters: np.random.Generator
    service: np.random.Generator
    wear: np.random.Generator

    @classmethod
    def of(cls, seed: int, replication: int) -> "Streams":
        return cls(*np.random.default_rng([seed, replication]).spawn(len(cls._fields)))


class Stretch(NamedTuple):
    """What the world does to the fleet, from the end of the last stretch."""

    until: int
    arrivals: NDArray[np.int64]
    outages: Table


def stretches(scenario: Scenario, streams: Streams) -> Iterator[Stretch]:
    rate, horizon = scenario.recoveries_per_year / YEAR, ticks(scenario.window[2])
    length = ticks(min(_STRETCH_ARRIVALS / rate, _STRETCH_SECONDS))
    for begin in range(0, horizon, length):
        until = min(begin + length, horizon)
        yield Stretch(
            until,
            _arrivals(scenario, streams, rate, begin, until),
            _outages(scenario, streams.outages, begin, until),
        )


def _poisson(rng: np.random.Generator, rate: float, begin: int, until: int) -> NDArray[np.int64]:
    if until <= begin:
        return np.empty(0, np.int64)
    return np.sort(rng.integers(begin, until, rng.poisson(rate * (until - begin) / SECOND)))


def _arrivals(
    s: Scenario, streams: Streams, rate: float, begin: int, until: int
) -> NDArray[np.int64]:
    """Measuring starts at midnight. A burst comes on top of the other arrivals."""
    start, swing = ticks(s.window[0]), s.daily_swing if "daily" in s.arrivals else 0
    times = _poisson(streams.arrivals, rate * (1 + swing), begin, until)
    if swing:
        load = 1 - swing * np.cos(2 * np.pi * (times - start) / ticks(DAY))
        times = times[streams.arrivals.random(len(times)) * (1 + swing) < load]
    if "burst" in s.arrivals:
        first, last = (start + ticks(s.burst_start + after) for after in (0, s.burst_length))
        extra = rate * (s.burst_factor - 1)
        burst = _poisson(streams.burst, extra, max(begin, first), min(until, last))
        times = np.sort(np.concatenate([times, burst]))
    return times


def _outages(s: Scenario, rng: np.random.Generator, begin: int, until: int) -> Table:
    """At random times, an HSM is set down with chance f_live, and otherwise up.

    That is the same as exponential times to failure and to repair, and needs no state.
    """
    times = _poisson(rng, s.hsms / s.repair / (1 - s.f_live) if s.f_live else 0, begin, until)
    outages = np.empty(len(times), OUTAGE)
    outages["time"], outages["hsm"] = times, rng.integers(s.hsms, size=len(times))
    outages["down"] = rng.random(len(times)) < s.f_live
    return outages
