"""The seconds that each of an HSM's jobs takes, for any design, device and parameters.

Metering the real protocol takes a second, and the planner asks thousands of times. So each of
Pinfold's jobs is a sum of terms, such as the tree nodes that it visits. `fitting` meters what one
of each term costs, and keeps that in metered.json.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from math import log2
from pathlib import Path
from typing import Any, NamedTuple

from pinfold.engines.meter import Op
from pinfold.models import prototype
from pinfold.models.devices import Device, rates_of

METERED = Path(__file__).with_name("metered.json")
LOG_ENTRIES = 10**8  # a month of the paper's load; a path grows only with the logarithm

Terms = dict[str, float]


def round_one_terms(cluster: int) -> Terms:
    return {"request": 1, "member": cluster}


def round_two_terms(cluster: int, slots: int, slots_per_tag: int, generations: int) -> Terms:
    return round_one_terms(cluster) | {
        "key": generations,
        "slot": generations * slots_per_tag,
        "node": generations * _nodes_on_paths(slots, slots_per_tag),
    }


def slice_terms(slots: int, slice_slots: int) -> Terms:
    return {"request": 1, "slot": slice_slots, "level": log2(slots / slice_slots)}


def audit_terms(hsms: int, insertions: float, audit_chunks: int) -> Terms:
    share = min(audit_chunks / hsms, 1)
    return {"update": 1, "chunk": share * min(insertions, hsms), "insertion": share * insertions}


def excuse_terms(absent: float) -> Terms:
    return {"request": 1, "absentee": absent}


def offer_terms(slots: int, slots_per_tag: int) -> Terms:
    return {"offer": 1, "slot": slots_per_tag, "hash": slots_per_tag * log2(slots)}


@cache
def _nodes_on_paths(slots: int, paths: int) -> float:
    """The expected number of distinct nodes on the paths to some random leaves."""
    return sum(2**level * (1 - (1 - 2**-level) ** paths) for level in range(slots.bit_length()))


class AuditTime(NamedTuple):
    """One HSM's seconds in one log update, for each of the whole update's parts."""

    update: float
    chunk: float
    insertion: float
    absentee: float

    def seconds(self, hsms: int, insertions: float, absent: float) -> float:
        chunks = min(insertions, hsms)
        return (
            self.update + self.chunk * chunks + self.insertion * insertions + self.absentee * absent
        )


@dataclass(frozen=True)
class Work:
    """One HSM's seconds."""

    round_one: float
    round_two: float
    slice: float
    slices: int  # in a key

    @property
    def recovery(self) -> float:
        return self.round_one + self.round_two

    @property
    def keygen(self) -> float:
        return self.slice * self.slices


@lru_cache(maxsize=2**14)
def work(
    design: str,
    device: Device,
    cluster: int,
    slots: int,
    slots_per_tag: int,
    generations: int,
    slice_slots: int,
) -> Work:
    slice_slots = min(slice_slots, slots)
    if design == "paper":
        rates = rates_of(device)
        phases = rates.by_phase(prototype.recovery(slots, slots_per_tag, LOG_ENTRIES))
        puncture = rates.price(
            prototype.decrypt_and_puncture(slots, slots_per_tag) | {Op.POINT_MUL: 0}
        )
        return Work(
            round_one=phases["log"] + phases["location_hiding"],
            round_two=phases["puncturable"] + (generations - 1) * puncture.total,
            slice=slice_slots / rates.in_batches().multiply,
            slices=slots // slice_slots,
        )
    prices = _prices(device)
    return Work(
        round_one=_total(prices["round_one"], round_one_terms(cluster)),
        round_two=_total(
            prices["round_two"], round_two_terms(cluster, slots, slots_per_tag, generations)
        ),
        slice=_total(prices["slice"], slice_terms(slots, slice_slots)),
        slices=slots // slice_slots,
    )


def audit_time(design: str, device: Device, hsms: int, audit_chunks: int) -> AuditTime:
    update, chunk, insertion, absentee = _audit_prices(design, device)
    share = min(audit_chunks / hsms, 1)
    return AuditTime(update, chunk * share, insertion * share, absentee)


def offer_bytes(slots: int, slots_per_tag: int) -> float:
    """What a client downloads from one HSM: its slots of a whole key, with their proofs."""
    sizes = {term: counts[Op.BYTES_OUT] for term, counts in _metered()["offer"].items()}
    return _total(sizes, offer_terms(slots, slots_per_tag))


@lru_cache(maxsize=64)
def _audit_prices(design: str, device: Device) -> AuditTime:
    """For each chunk and insertion that this HSM audits. The prototype has no absentees."""
    if design == "paper":
        update, with_chunk, with_both = (
            rates_of(device).price(prototype.audit(size, chunks, LOG_ENTRIES)).total
            for size, chunks in ((0, 0), (0, 1), (1, 1))
        )
        return AuditTime(update, with_chunk - update, with_both - with_chunk, 0)
    prices = _prices(device)
    return AuditTime(**prices["audit"], absentee=prices["excuse"]["absentee"])


@lru_cache(maxsize=64)
def _prices(device: Device) -> dict[str, Terms]:
    rates = rates_of(device)
    return {
        job: {
            term: (rates.in_batches() if job == "slice" else rates).price(counts).total
            for term, counts in terms.items()
        }
        for job, terms in _metered().items()
    }


@cache
def _metered() -> dict[str, dict[str, Mapping[Op, float]]]:
    stored: dict[str, Any] = json.loads(METERED.read_text("utf-8"))["jobs"]
    return stored


def _total(each: Terms, terms: Terms) -> float:
    return sum(each[term] * amount for term, amount in terms.items())
