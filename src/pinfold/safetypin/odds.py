"""What a choice of parameters risks. docs/security.md derives each formula."""

from bisect import bisect_left
from collections.abc import Iterable
from math import exp, inf, lgamma, log, log2

F_SECRET = 1 / 16  # the fraction of the fleet that may be stolen (section 3)
F_LIVE = 1 / 64  # the fraction that may be down
SIX_DIGITS = 10**6
SLACK_BITS = 64


def log2_choose(n: int, k: int) -> float:
    if not 0 <= k <= n:
        return -inf
    return (lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)) / log(2)


def _log2_sum(terms: Iterable[float]) -> float:
    finite = [term for term in terms if term > -inf]
    if not finite:
        return -inf
    top = max(finite)
    return min(0.0, top + log2(sum(2 ** (term - top) for term in finite)))


def log2_binomial_tail(trials: int, p: float, at_least: int) -> float:
    """log2 P[Binomial(trials, p) >= at_least]."""
    if at_least > trials:
        return -inf
    if at_least <= 0 or p >= 1:
        return 0.0
    if p <= 0:
        return -inf
    if at_least <= trials * p:
        return log2(1 - 2 ** log2_binomial_tail(trials, 1 - p, trials - at_least + 1))
    # Past the mean, each term is a smaller fraction of the one before.
    total = term = 1.0
    for hits in range(at_least, trials):
        term *= (trials - hits) / (hits + 1) * p / (1 - p)
        total += term
        if term < 1e-17:
            break
    first = log2_choose(trials, at_least) + at_least * log2(p) + (trials - at_least) * log2(1 - p)
    return min(0.0, first + log2(total))


def log2_blind_theft(hsms: int, cluster: int, threshold: int, stolen: int) -> float:
    """log2 of the chance that HSMs stolen at random hold a threshold of one user's shares."""
    return _log2_sum(
        log2_choose(stolen, hits)
        + log2_choose(hsms - stolen, cluster - hits)
        - log2_choose(hsms, cluster)
        for hits in range(threshold, cluster + 1)
    )


def most_stolen_members(hsms: int, cluster: int, stolen: int, slack_bits: int = 20) -> int:
    """How many of one cluster a blind thief holds, except with chance 2^-slack_bits."""
    return next(
        held
        for held in range(cluster + 1)
        if log2_blind_theft(hsms, cluster, held + 1, stolen) <= -slack_bits
    )


def nominal_capacity(slots: int, slots_per_tag: int) -> float:
    """Punctures until half as many deletions as slots have been made: the paper's M / 2k."""
    return slots / (2 * slots_per_tag)


def deleted_fraction(punctures: float, slots: int, slots_per_tag: int) -> float:
    return 1 - exp(-slots_per_tag * punctures / slots)


def false_positive_rate(deleted: float, slots_per_tag: int) -> float:
    """The chance that a tag that was never punctured has lost all its slots."""
    return deleted**slots_per_tag


def punctures_to_delete(fraction: float, slots: int, slots_per_tag: int) -> float:
    """Punctures until this fraction of slots is really gone. Some deletions hit a slot twice."""
    return -slots * log(1 - fraction) / slots_per_tag


def log2_outage(cluster: int, threshold: int, down: float) -> float:
    """log2 of the chance that too few shares are left, if each is lost with chance `down`."""
    return log2_binomial_tail(cluster, down, cluster - threshold + 1)


def pins_covered(
    hsms: int,
    cluster: int,
    threshold: int,
    stolen: int,
    guesses: int,
    pins: int = SIX_DIGITS,
    slack_bits: int = SLACK_BITS,
) -> int:
    """The most PINs that an attacker can test against one backup.

    The attacker picks `stolen` HSMs and the lists of `guesses` logged attempts, knowing the
    cluster of every PIN. The bound fails with chance 2^-slack_bits over the cluster hash.
    """
    covered = log2_binomial_tail(
        cluster, position_covered(hsms, cluster, stolen, guesses), threshold
    )
    strategies = log2_strategies(hsms, cluster, stolen, guesses)
    # The exponent is concave in the count and starts above the limit, so it crosses it once.
    return bisect_left(
        range(1, pins + 1),
        True,
        key=lambda count: is_ruled_out(count, pins, strategies, covered, slack_bits),
    )


def position_covered(hsms: int, cluster: int, stolen: float, guesses: int) -> float:
    """Whatever came before it, a position holds a stolen or listed HSM with at most this chance."""
    return (stolen + guesses) / (hsms - cluster + 1)


def log2_strategies(hsms: int, cluster: int, stolen: int, guesses: int) -> float:
    return log2_choose(hsms, stolen) + guesses * cluster * log2(hsms)


def is_ruled_out(
    count: int, pins: int, strategies: float, covered: float, slack_bits: int = SLACK_BITS
) -> bool:
    """That any of 2^strategies covers `count` PINs, if it covers each with chance 2^covered."""
    return strategies + log2_choose(pins, count) + count * covered <= -slack_bits


def log2_audit_miss(hsms: int, audit_chunks: int, honest_signers: int) -> float:
    """log2 of the chance that some chunk of a log update is audited by no honest signer."""
    if honest_signers <= 0:
        return 0.0
    if audit_chunks >= hsms:
        return -inf
    return min(0.0, log2(hsms) + honest_signers * log2(1 - audit_chunks / hsms))


def safe_quorum(hsms: int, audit_chunks: int, f_secret: float = F_SECRET) -> int:
    """The fewest signers, above two thirds, for which a bad chunk slips by at most 2^-128."""

    def is_safe(signers: int) -> bool:
        return log2_audit_miss(hsms, audit_chunks, signers - int(hsms * f_secret)) <= -128

    return bisect_left(range(hsms), True, min(2 * hsms // 3 + 1, hsms), key=is_safe)
