"""The real runs behind Figures 5, 6, 9 and 10. Each is made once, however many figures show it."""

from dataclasses import dataclass
from functools import cache
from statistics import median

import numpy as np

from pinfold.common.extras import lacking
from pinfold.models.key_service import load, missing
from pinfold.report.claims import MODEL, Claim
from pinfold_experiments.scaletrust.inputs import Inputs
from pinfold_experiments.scaletrust.published import SATURATION

CLIENTS = (1, 2, 4, 8, SATURATION, 32)
SOFT_HSM = "SoftHSM shares this machine's cores with the host, the enclave and the clients."


@dataclass(frozen=True)
class Point:
    rate: float  # the median of the runs', a second
    slowest_rate: float
    fastest_rate: float
    median_ms: float  # of all their requests
    p95_ms: float


def point(inputs: Inputs, application: str, clients: int) -> dict[str, Point]:
    """By system. It is empty if something is not installed."""
    effort = inputs.requests, inputs.runs, inputs.vhsms
    return {} if absent(application) else _points(*effort)[application, clients]


def absent(application: str) -> str | None:
    return missing("service") or (lacking("apps", "jwt") if application == load.JWT else None)


def ratio(what: str, theirs: float, ours: float | None, source: str, note: str) -> Claim:
    return Claim(what, "times", theirs, ours, source, note, tolerance=MODEL, kind="measured")


@cache
def _points(requests: int, runs: int, tenants: int) -> dict[tuple[str, int], dict[str, Point]]:
    loads = [(load.KEYLESS, clients) for clients in CLIENTS]
    loads += [(name, SATURATION) for name in load.APPLICATIONS if not absent(name)]
    with load.bed(tenants) as bed:
        found = {each: bed.compare(*each, requests, runs) for each in dict.fromkeys(loads)}
    return {each: {s: _summary(r) for s, r in own.items()} for each, own in found.items()}


def _summary(runs: list[load.Run]) -> Point:
    rates, times = [run.rate for run in runs], [t for run in runs for t in run.latencies]
    middle, high = map(float, 1000 * np.percentile(times, [50, 95]))
    return Point(median(rates), min(rates), max(rates), middle, high)
