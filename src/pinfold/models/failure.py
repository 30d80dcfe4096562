"""The chance, as a power of two, that a recovery or a log audit fails (sections 5 and 6.2)."""

from math import ceil, e, log2

from pinfold.safetypin import odds


def recovery_failure(
    cluster: int, threshold: int, f_live: float, false_positives: float = 0
) -> float:
    """A share is lost if its HSM is down, or if other users' punctures have taken its slots."""
    return odds.log2_outage(cluster, threshold, 1 - (1 - f_live) * (1 - false_positives))


def paper_audit_miss(audit_chunks: int, f_secret: float) -> float:
    """Section 6.2's exp((2f - 1) C), for one given chunk."""
    return (2 * f_secret - 1) * audit_chunks * log2(e)


def paper_audit_chunks_needed(bits: float, f_secret: float) -> int:
    return ceil(bits / -paper_audit_miss(1, f_secret))


def pinfold_audit_miss(hsms: int, audit_chunks: int, f_secret: float) -> float:
    """For any chunk, when only a quorum signs and every stolen HSM is in it."""
    honest = odds.safe_quorum(hsms, audit_chunks) - int(hsms * f_secret)
    return odds.log2_audit_miss(hsms, audit_chunks, honest)
