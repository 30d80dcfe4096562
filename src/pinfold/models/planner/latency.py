"""A recovery's latency at an even load, by each of three models."""

from math import inf, log, sqrt
from statistics import NormalDist

from pinfold.models import queues
from pinfold.models.steady import Steady
from pinfold.primitives.location_hiding import MAX_CLUSTER


def keeps_up(queue: str, steady: Steady) -> bool:
    """Whether an HSM has the time for its recoveries, its audits and its next key."""
    if queue != "full":
        return steady.serving * steady.stretch() < 1
    if steady.serving + steady.making_keys + steady.auditing > 1:
        return False
    # The next update waits for every HSM, and so for the one with the most to do. That is about
    # the largest of N Poisson counts.
    jobs, rarity = steady.share_rate * steady.epoch, log(steady.hsms)
    most = jobs + sqrt(2 * jobs * rarity) + min(rarity / 3, jobs * steady.hsms / steady.cluster)
    return _update(steady) + most * steady.work.recovery <= steady.epoch


def auditing(queue: str, steady: Steady) -> float:
    """The share of an HSM's time that this model gives to audits."""
    return steady.auditing if queue == "full" else steady.averaged_auditing


def percentile(queue: str, steady: Steady, threshold: int, fraction: float) -> float:
    """For a fleet that keeps up."""
    if queue == "full":
        return _behind_the_log(steady, threshold, fraction)
    return _in_queues(queue, steady, threshold, steady.cluster, fraction)


def least_percentile(queue: str, steady: Steady, threshold: int, fraction: float) -> float:
    """What no larger cluster, threshold or key could bring that under."""
    if queue == "full":  # an HSM that is idle before either round begins a slice, if one is due
        return (
            fraction * steady.epoch + _update(steady) + 2 * steady.work.slice + steady.work.recovery
        )
    return _in_queues(queue, steady, threshold, MAX_CLUSTER, fraction)


def _in_queues(queue: str, steady: Steady, wanted: int, asked: int, fraction: float) -> float:
    spare = 1 / (steady.work.recovery * steady.stretch()) - steady.share_rate
    factor = queues.tail_factor(*((1, 1) if queue == "mm1" else (wanted, asked)), fraction)
    return factor / spare if spare > 0 else inf


def _update(steady: Steady) -> float:
    """From an epoch's start to its last signature. Some HSM has just begun a slice."""
    return steady.work.slice + steady.audit


def _behind_the_log(steady: Steady, threshold: int, fraction: float) -> float:
    """An epoch's recoveries are sent together, in order of arrival.

    Each HSM then does all its first rounds, and after them its second rounds. The earlier that a
    recovery came, the longer it takes, so a percentile is the latency of one place in that order.
    """
    work, jobs, ahead = steady.work, steady.share_rate * steady.epoch, 1 - fraction
    answering = steady.cluster * (1 - steady.absent / steady.hsms)
    rank = min(threshold / (answering + 1), steady.cluster / (steady.cluster + 1))

    # What the t-th HSM to answer has queued before this second round, from two Poisson counts.
    mean = jobs * (work.round_one + ahead * work.round_two)
    variance = jobs * (ahead * work.recovery**2 + (1 - ahead) * work.round_one**2)
    queued = max(mean + NormalDist().inv_cdf(rank) * sqrt(variance), 0)
    return least_percentile("full", steady, threshold, fraction) + queued
