"""Solutions to notebook 11."""

from math import floor, inf, log2

from pinfold.cks import Policy
from pinfold.teaching import check


# Guess n comes after waits that add up to backoff * (2^(n - 1) - 1).
def guesses(seconds, backoff):
    return 1 + floor(log2(seconds / backoff + 1))


print(check("guesses", guesses))


# A limit that is left out is no limit, so all three are needed.
def for_bob(now):
    return Policy(operations=["sign"], uses=3, expires=now + 24 * 3600)


print(check("least-privilege", for_bob))


# Each signature spends from the key and from a delegation, so whichever ends first decides.
def signatures(uses, shares):
    limit, *limits = (inf if each is None else each for each in (uses, *shares))
    return min(limit, sum(limits))


print(check("shared-uses", signatures))
