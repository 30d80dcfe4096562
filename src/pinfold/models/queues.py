"""Sizing a fleet of M/M/1 queues in closed form (Figure 13).

Requests reach each HSM at rate lambda and are served at rate mu. The time that one spends there
is then exponential with rate mu - lambda, so its p99 is c / (mu - lambda) with c = ln 100.
"""

from math import inf, log

from scipy.special import betaincinv

PERCENTILE = 0.99


def tail_factor(wanted: int = 1, asked: int = 1) -> float:
    """c, for the time until `wanted` of `asked` independent queues have answered."""
    return -log(1 - float(betaincinv(wanted, asked - wanted + 1, PERCENTILE)))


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
