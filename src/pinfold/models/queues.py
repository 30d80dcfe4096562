"""Sizing a fleet of M/M/1 queues in closed form (Figure 13).

Requests reach each HSM at rate lambda and are served at rate mu. The time that one spends there
is then exponential with rate mu - lambda, so its p99 is c / (mu - lambda) with c = ln 100.
"""

from bisect import bisect_left
from functools import cache
from math import inf, log, log2

from pinfold.safetypin import odds

PERCENTILE = 0.99
_STEPS = 2**36


@cache
def tail_factor(wanted: int = 1, asked: int = 1, percentile: float = PERCENTILE) -> float:
    """c, for the time until `wanted` of `asked` independent queues have answered."""

    def enough(step: int) -> bool:  # if each queue has answered with chance step / _STEPS
        return odds.log2_binomial_tail(asked, step / _STEPS, wanted) >= log2(percentile)

    return -log(1 - bisect_left(range(_STEPS), True, key=enough) / _STEPS)


def p99_latency(load: float, hsms: float, service_rate: float) -> float:
    """`load` is the requests a second over the whole fleet. Infinite if it cannot keep up."""
    spare = service_rate - load / hsms
    return tail_factor() / spare if spare > 0 else inf


def hsms_needed(
    load: float, service_rate: float, p99: float = inf, *, wanted: int = 1, asked: int = 1
) -> float:
    """Not rounded. Infinite if even an idle HSM is too slow for the limit."""
    usable = service_rate - tail_factor(wanted, asked) / p99
    return load / usable if usable > 0 else inf
