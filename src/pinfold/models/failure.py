"""The chance that a recovery or a log audit fails (sections 5 and 6.2)."""

from math import ceil, e, log2
from statistics import fmean

from pinfold.safetypin import odds

_PHASES = 1000  # points in a key's life, to average over


def recovery_failure(
    cluster: int, threshold: int, f_live: float, false_positives: float = 0
) -> float:
    """As a power of two. A share is lost if its HSM is down, or if its slots have gone."""
    return odds.log2_outage(cluster, threshold, 1 - (1 - f_live) * (1 - false_positives))


def key_loss(lives: float, generations: int, slots_per_tag: int) -> float:
    """The chance that a share is lost with its key, which began this many key lives ago.

    A life is M/2k punctures whatever M is, and an old key goes on filling until it is erased.
    """
    if lives > generations:
        return 1
    punctures = lives * odds.nominal_capacity(1, slots_per_tag)
    deleted = odds.deleted_fraction(punctures, 1, slots_per_tag)
    return odds.false_positive_rate(deleted, slots_per_tag)


def recoverable(
    lives: float,
    cluster: int,
    threshold: int,
    f_live: float,
    generations: int,
    slots_per_tag: int,
    *,
    staggered: bool,
) -> float:
    """The chance of recovering a backup this many key lives old, that was made at any time.

    HSMs that are not staggered all rotate at once, as do those that entered service together.
    """
    ages = (lives + (phase + 0.5) / _PHASES for phase in range(_PHASES))
    losses = [key_loss(age, generations, slots_per_tag) for age in ages]
    if staggered:
        losses = [fmean(losses)]
    return 1 - fmean(2 ** recovery_failure(cluster, threshold, f_live, loss) for loss in losses)


def paper_audit_miss(audit_chunks: int, f_secret: float) -> float:
    """Section 6.2's exp((2f - 1) C), for one given chunk, as a power of two."""
    return (2 * f_secret - 1) * audit_chunks * log2(e)


def paper_audit_chunks_needed(bits: float, f_secret: float) -> int:
    return ceil(bits / -paper_audit_miss(1, f_secret))


def pinfold_audit_miss(hsms: int, audit_chunks: int, f_secret: float) -> float:
    """For any chunk, when only a quorum signs and every stolen HSM is in it."""
    honest = odds.safe_quorum(hsms, audit_chunks) - int(hsms * f_secret)
    return odds.log2_audit_miss(hsms, audit_chunks, honest)
