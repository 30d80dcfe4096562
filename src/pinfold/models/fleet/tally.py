"""Turns a stream of requests into a summary and a timeline, and keeps none of them."""

from math import inf, nan

import numpy as np
from numpy.typing import NDArray

from pinfold.common.display import Row
from pinfold.models.fleet import capacity
from pinfold.models.fleet.histogram import Histograms
from pinfold.models.fleet.layout import COUNTS, NEVER, SECOND, TIMES, TOTALS, Table, ticks
from pinfold.models.fleet.scenario import Scenario

PERCENTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99}
_GROUPS = 20  # at most: spans of time that stand in for replications, when there is only one
_STEPS = 96  # of the timeline


class Tally:
    """Follows the requests that arrive in the measured window, to their end or to the horizon.

    Latencies are of those that did not fail.
    """

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._start, self._end, _ = map(ticks, scenario.window)
        groups = min(max(capacity.independent_spans(scenario), 1), _GROUPS)
        self._group, self._step = self._span(groups), self._span(_STEPS)
        self._steps = -(-(self._end - self._start) // self._step)
        self._latencies = Histograms(max(_GROUPS, scenario.replications), 0.001)
        self._by_step = Histograms(self._steps, 0.005)
        self._counts = {
            name: np.zeros(self._steps, np.int64) for name in ("arrived", "failed", "in_flight")
        }
        self._entered = np.zeros(self._steps + 2, np.int64)  # less those that left, in each step
        self._stages, self._longest, self._in_system = np.zeros(3), 0.0, 0.0
        self.totals = np.zeros(1, TOTALS)

    def _span(self, parts: int) -> int:
        """Whole epochs where there are enough, since latency rises and falls within each."""
        length, epoch = self._end - self._start, ticks(self._scenario.epoch)
        unit = epoch if self._scenario.epoch_wait and length >= 2 * epoch else 1
        return -(-length // (parts * unit)) * unit

    def add(self, requests: Table, replication: int) -> Table:
        """Returns those that are measured."""
        arrival, finish = (
            requests[time].clip(self._start - 1, self._end) for time in ("arrival", "finish")
        )
        self._in_system += float(
            (finish.clip(self._start) - arrival.clip(self._start)).sum(dtype=float)
        )
        for times, sign in ((arrival, 1), (finish, -1)):
            self._entered += sign * self._count_steps(times[times < self._end], first=-1)

        measured = requests[slice(*np.searchsorted(arrival, (self._start, self._end)))]
        arrival, failed = measured["arrival"], measured["failed"]
        in_flight = measured["finish"] == NEVER
        for name, times in (
            ("arrived", arrival),
            ("failed", arrival[failed]),
            ("in_flight", arrival[in_flight]),
        ):
            self._counts[name] += self._count_steps(times, first=0)[: self._steps]

        since = arrival[~failed] - self._start
        latency = np.where(in_flight, inf, (measured["finish"] - arrival) / SECOND)[~failed]
        logarithms, replicated = np.log(latency), self._scenario.replications > 1
        self._latencies.add(
            since * 0 + replication if replicated else since // self._group, logarithms
        )
        self._by_step.add(since // self._step, logarithms)
        self._longest = max(self._longest, float(latency.max(initial=0)))

        recovered = ~failed & ~in_flight
        marks = (
            arrival,
            measured["sent"],
            np.minimum(measured["halfway"], measured["finish"]),
            measured["finish"],
        )
        for stage in range(3):
            self._stages[stage] += (marks[stage + 1] - marks[stage]).sum(
                where=recovered, dtype=float
            )
        return measured

    def _count_steps(self, times: NDArray[np.int64], first: int) -> NDArray[np.int64]:
        return np.bincount((times - self._start) // self._step - first, minlength=self._steps + 2)

    def summary(self) -> Row:
        s, totals = self._scenario, self.totals[0]
        counts = {name: int(by_step.sum()) for name, by_step in self._counts.items()}
        recovered = counts["arrived"] - counts["failed"] - counts["in_flight"]
        stages = [
            stage / SECOND / recovered if recovered else nan for stage in self._stages.tolist()
        ]
        measured = (self._end - self._start) * s.replications
        row: Row = {"kind": "modelled", **counts, "recovered": recovered}
        for name, fraction in PERCENTILES.items():
            low, high = self._latencies.interval(fraction)
            value = self._latencies.percentile(fraction)
            row |= {f"{name}_s": value, f"{name}_low_s": low, f"{name}_high_s": high}
        row |= {
            "max_s": self._longest or nan,
            "mean_s": sum(stages),
            **dict(
                zip(("mean_log_s", "mean_round_one_s", "mean_round_two_s"), stages, strict=True)
            ),
            "mean_in_system": self._in_system / measured,
        }
        row |= {name: float(totals[name]) / measured / s.hsms for name in TIMES}
        return row | {name: int(totals[name]) for name in COUNTS}

    def timeline(self) -> list[Row]:
        """Of the arrivals in each step. `in_system` is a mean over replications, at its end."""
        in_system = self._entered.cumsum()[1:] / self._scenario.replications
        return [
            {
                "start_s": step * self._step / SECOND,
                "end_s": min((step + 1) * self._step, self._end - self._start) / SECOND,
                **{name: int(by_step[step]) for name, by_step in self._counts.items()},
                **{
                    f"{name}_s": self._by_step.percentile(p, step)
                    for name, p in PERCENTILES.items()
                },
                "in_system": float(in_system[step]),
            }
            for step in range(self._steps)
        ]
