"""Bits of security lost: log2 of how many times better than guessing an attacker can do."""

from math import e, log2

from pinfold.safetypin import odds


def unconfirmed_bits_lost(hsms: int, cluster: int) -> float:
    """From an advantage of about 3N / (n * PINs).

    UNCONFIRMED. This is the bound of the paper's full version as recalled, not as checked against
    that text. It does give every value printed in Figure 11, if N is taken as 1,500.
    """
    return log2(3 * hsms / cluster)


def unconfirmed_least_cluster(pins: int) -> float:
    """UNCONFIRMED, likewise: that bound asks for PINs <= 2^(n/2)."""
    return 2 * log2(pins)


def unconfirmed_least_fleet(cluster: int) -> float:
    """UNCONFIRMED, likewise: it also asks for N > e * n."""
    return e * cluster


def derived_bits_lost(
    hsms: int, cluster: int, threshold: int, f_secret: float, guesses: int, pins: int
) -> float:
    """An upper bound for Pinfold's two layers, derived in docs/security.md."""
    covered = odds.pins_covered(hsms, cluster, threshold, int(hsms * f_secret), guesses, pins)
    return log2(covered / min(guesses, pins))
