"""Meters the real protocol, and finds what each of the terms in `workload` costs.

Run as a program, it rewrites metered.json.
"""

import json
from collections.abc import Mapping

import numpy as np

from pinfold.engines.meter import Counts, Op
from pinfold.models import metering, workload
from pinfold.models.workload import LOG_ENTRIES, Terms

_SEED = 0
# Cluster, slots, slots in a tag, generations.
_RECOVERIES = [
    (40, 2**21, 5, 1),
    (40, 2**21, 5, 2),
    (40, 2**12, 5, 2),
    (40, 2**16, 3, 1),
    (16, 2**26, 8, 1),
    (16, 2**18, 5, 3),
    (80, 2**16, 5, 1),
]
_SLICES = [(2**21, 256), (2**21, 16), (2**12, 64), (2**16, 4)]
_AUDITS = [(3100, 100), (3100, 2000), (3100, 3100), (1550, 3100), (1024, 3100)]  # HSMs, insertions
_OFFERS = [(2**21, 5), (2**12, 5), (2**16, 3), (2**26, 8)]

Run = tuple[Terms, Mapping[Op, float]]


def meter() -> dict[str, list[Run]]:
    runs: dict[str, list[Run]] = {"round_one": [], "round_two": []}
    for cluster, slots, k, generations in _RECOVERIES:
        run = metering.recovery(cluster, slots, k, LOG_ENTRIES, _SEED, generations)
        first, second = (sum(counts, Counts()) for counts in zip(*run.rounds, strict=True))
        terms = workload.round_two_terms(cluster, slots, k, generations)
        runs["round_one"].append((workload.round_one_terms(cluster), _each(first, cluster)))
        runs["round_two"].append((terms, _each(second, cluster)))
    return runs | {
        "slice": [(workload.slice_terms(*at), metering.key_slice(*at, _SEED)) for at in _SLICES],
        "audit": [
            (workload.audit_terms(*at, 128), metering.audit(*at, 128, LOG_ENTRIES, _SEED))
            for at in _AUDITS
        ],
        "excuse": [(workload.excuse_terms(n), metering.excuses(n, _SEED)) for n in (1, 9)],
        "offer": [
            (workload.offer_terms(*at), {Op.BYTES_OUT: metering.slot_key_bytes(*at, _SEED)[0]})
            for at in _OFFERS
        ],
    }


def fit(runs: list[Run]) -> dict[str, dict[Op, float]]:
    """For each term, the operations that one of it takes, by least squares."""
    names, ops = list(runs[0][0]), sorted({op for _, counts in runs for op in counts})
    terms = [list(terms.values()) for terms, _ in runs]
    counts = [[counts.get(op, 0) for op in ops] for _, counts in runs]
    each = np.linalg.lstsq(np.array(terms, float), np.array(counts, float))[0].round(3).tolist()
    return {
        name: {op: count for op, count in zip(ops, row, strict=True) if count}
        for name, row in zip(names, each, strict=True)
    }


def _each(total: Counts, hsms: int) -> dict[Op, float]:
    return {op: count / hsms for op, count in total.items()}


if __name__ == "__main__":
    jobs = {job: fit(runs) for job, runs in meter().items()}
    workload.METERED.write_text(json.dumps({"version": 1, "jobs": jobs}, indent=1) + "\n", "utf-8")
