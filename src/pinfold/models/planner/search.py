"""The least fleet that meets every goal, by branch and bound over its size.

Plain bisection would not do. A larger fleet is quicker, but it has more HSMs to steal and more
absentees to audit, so it may miss a goal that a smaller one meets.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from math import inf
from typing import NamedTuple

from pinfold.models.planner import latency
from pinfold.models.planner.checks import Sizes
from pinfold.models.planner.goals import LEAST_SLOTS, LONGEST_EPOCH, PAPER_EPOCH, Goals
from pinfold.models.queues import PERCENTILE
from pinfold.models.steady import Steady
from pinfold.safetypin.parameters import MAX_HSMS, MAX_SLOTS, default_threshold

EPOCHS = range(5, LONGEST_EPOCH + 1)  # seconds
_SLOTS = [2**n for n in range(LEAST_SLOTS.bit_length() - 1, MAX_SLOTS.bit_length())]


class Choice(NamedTuple):
    steady: Steady
    threshold: int


def cheapest(goals: Goals, least: int = 1, most: int = MAX_HSMS) -> Choice | None:
    choice = _choose(Sizes(goals, least, most))
    if choice is None or least == most:
        return choice
    middle = int((least * most) ** 0.5)
    return cheapest(goals, least, middle) or cheapest(goals, middle + 1, most)


def _choose(sizes: Sizes) -> Choice | None:
    """For that cost: the smallest cluster, then the smallest key, then the shortest epoch."""
    goals = sizes.goals
    if sizes.stolen < goals.thefts or not sizes.has_quorum():
        return None
    slot_counts = [goals.slots] if goals.slots else _SLOTS
    for cluster, threshold in _secure_shapes(sizes):

        def suits(slots: int, n: int = cluster, t: int = threshold) -> bool:
            return (
                sizes.is_reliable(n, t, slots)
                and sizes.outlasts(n, slots)
                and sizes.is_light(n, slots)
            )

        if not suits(slot_counts[-1]):
            continue
        slots = slot_counts[bisect_left(slot_counts, True, key=suits)]
        steady = with_shortest_epoch(sizes, cluster, slots)
        if steady and sizes.is_quick(steady, threshold):
            return Choice(steady, threshold)
        if _is_hopeless(sizes, cluster, threshold, slot_counts):
            break
    return None


def _is_hopeless(sizes: Sizes, cluster: int, threshold: int, slot_counts: list[int]) -> bool:
    """Whether this cluster is too much work, and so every larger one.

    Otherwise a larger one may yet do: it allows a smaller key, and has more HSMs that may be quick.
    """
    slots = next(
        m for m in slot_counts if sizes.outlasts(cluster, m) and sizes.is_light(cluster, m)
    )
    steady, goals = with_shortest_epoch(sizes, cluster, slots), sizes.goals
    if steady is None:
        return True
    return latency.least_percentile(goals.queue, steady, threshold, PERCENTILE) > (goals.p99 or inf)


def _secure_shapes(sizes: Sizes) -> Iterator[tuple[int, int]]:
    """Each cluster that can be secure, with its least secure threshold. That never falls."""

    def is_safe(cluster: int, threshold: int) -> bool:
        return sizes.revokes(cluster, threshold) and sizes.is_secure(cluster, threshold)

    threshold = 1
    for cluster in sizes.goals.clusters:
        if cluster > sizes.most:
            return
        if sizes.goals.design == "paper":
            if is_safe(cluster, threshold := default_threshold(cluster)):
                yield cluster, threshold
            continue
        while threshold <= cluster and not is_safe(cluster, threshold):
            threshold += 1
        if threshold <= cluster:
            yield cluster, threshold


def epochs(goals: Goals) -> Sequence[float]:
    """Only the full model has a cost of a long epoch, and so a reason to choose one."""
    return [goals.epoch or PAPER_EPOCH] if goals.epoch or goals.queue != "full" else EPOCHS


def with_shortest_epoch(sizes: Sizes, cluster: int, slots: int) -> Steady | None:
    """None if no epoch lets it keep up."""

    def keeps_up(epoch: float) -> bool:
        return latency.keeps_up(sizes.goals.queue, sizes.steady(cluster, slots, epoch))

    options = epochs(sizes.goals)
    if not keeps_up(options[-1]):
        return None
    return sizes.steady(cluster, slots, options[bisect_left(options, True, key=keeps_up)])
