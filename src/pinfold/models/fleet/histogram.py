"""Percentiles of any number of latencies, with their intervals, in a fixed amount of memory."""

from math import exp, inf, log, nan, sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

_SHORTEST, _LONGEST = 1e-9, 1e9  # seconds
_TAIL = 0.025  # on each side of an interval


class Histograms:
    """Counts for each of several groups, in bins that are each `step` wider than the last.

    The last bin holds latencies that are not known, as their requests are still in flight. They
    rank above all others: leaving them out would flatter the tail.
    """

    def __init__(self, groups: int, step: float) -> None:
        self._step = step
        self.counts = np.zeros((groups, int(log(_LONGEST / _SHORTEST) / step) + 2), np.int64)

    def add(self, groups: NDArray[np.int64], logarithms: NDArray[np.float64]) -> None:
        """Takes the natural logarithms of the latencies."""
        width = self.counts.shape[1]
        bins = np.clip((logarithms - log(_SHORTEST)) / self._step, 0, width - 1).astype(np.int64)
        np.add.at(self.counts.reshape(-1), groups * width + bins, 1)

    def percentile(self, fraction: float, group: int | None = None) -> float:
        """Of one group or of all. NaN if there is nothing, and infinite if it is not known."""
        counts = self.counts.sum(axis=0) if group is None else self.counts[group]
        if not counts.any():
            return nan
        at = self._bin(counts, fraction)
        return inf if at == len(counts) - 1 else _SHORTEST * exp((at + 0.5) * self._step)

    def interval(self, fraction: float) -> tuple[float, float]:
        """A 95% interval for a percentile, by Woodruff's method, with the groups as samples.

        Requests near each other in time share their queues, so they are far from independent.
        The groups are much more so. What varies between them is the fraction that is under the
        percentile, and the interval for that fraction is read back as one for the latency.
        """
        sizes, counts = self.counts.sum(axis=1), self.counts.sum(axis=0)
        groups, total = int(np.count_nonzero(sizes)), int(sizes.sum())
        if groups < 2:
            return (0, inf) if total else (nan, nan)
        under = self.counts[:, : self._bin(counts, fraction)].sum(axis=1)
        residuals = under - sizes * under.sum() / total
        error = sqrt(groups / (groups - 1) * float((residuals**2).sum())) / total
        error = max(error, sqrt(fraction * (1 - fraction) / total))  # as if independent
        margin = float(stdtrit(groups - 1, 1 - _TAIL)) * error
        low, high = fraction - margin, fraction + margin
        half_bin = exp(self._step / 2)
        return (
            self.percentile(low) / half_bin if low > 0 else 0,
            self.percentile(high) * half_bin if high < 1 else inf,
        )

    @staticmethod
    def _bin(counts: NDArray[np.int64], fraction: float) -> int:
        return int(np.searchsorted(counts.cumsum(), fraction * counts.sum()))
