"""What a choice of parameters risks. docs/security.md derives each formula."""

from collections.abc import Iterable
from math import exp, inf, lgamma, log, log2

F_SECRET = 1 / 16  # the fraction of the fleet that may be stolen (section 3)
F_LIVE = 1 / 64  # the fraction that may be down
SIX_DIGITS = 10**6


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
    return _log2_sum(
        log2_choose(trials, hits) + hits * log2(p) + (trials - hits) * log2(1 - p)
        for hits in range(at_least, trials + 1)
    )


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
    slack_bits: int = 64,
) -> int:
    """The most PINs that an attacker can test against one backup.

    The attacker picks `stolen` HSMs and the lists of `guesses` logged attempts, knowing the
    cluster of every PIN. The bound fails with chance 2^-slack_bits over the cluster hash.
    """
    # Whatever came before it, a position holds a stolen or listed HSM with at most this chance.
    position = (stolen + guesses) / (hsms - cluster + 1)
    covered = log2_binomial_tail(cluster, position, threshold)
    strategies = log2_choose(hsms, stolen) + guesses * cluster * log2(hsms)

    def ruled_out(count: int) -> bool:
        return strategies + log2_choose(pins, count) + count * covered <= -slack_bits

    # The exponent is concave in `count` and starts above the limit, so it crosses it once.
    possible, impossible = 0, pins + 1
    while impossible - possible > 1:
        middle = (possible + impossible) // 2
        possible, impossible = (possible, middle) if ruled_out(middle) else (middle, impossible)
    return possible


def log2_audit_miss(hsms: int, audit_chunks: int, honest_signers: int) -> float:
    """log2 of the chance that some chunk of a log update is audited by no honest signer."""
    if honest_signers <= 0:
        return 0.0
    if audit_chunks >= hsms:
        return -inf
    return min(0.0, log2(hsms) + honest_signers * log2(1 - audit_chunks / hsms))


def safe_quorum(hsms: int, audit_chunks: int) -> int:
    """The fewest signers, above two thirds, for which a bad chunk slips by at most 2^-128."""
    stolen = int(hsms * F_SECRET)
    for signers in range(2 * hsms // 3 + 1, hsms):
        if log2_audit_miss(hsms, audit_chunks, signers - stolen) <= -128:
            return signers
    return hsms
