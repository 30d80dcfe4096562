"""Solutions to notebook 4."""

from math import ceil, log2

from pinfold.teaching import check


# A balanced tree would need log2(entries). A path in the trie goes on until it has parted from the
# nearest of the other identifiers, which measurement shows to take about 1.33 steps more.
def proof_length(entries):
    return log2(entries) + 1.33


print(check("proof-length", proof_length))


# One HSM misses a given chunk with chance 1 - C/N. Solve N (1 - C/N)^honest <= 2^-bits for C.
def audit_chunks(hsms, honest, bits):
    return ceil(hsms * (1 - 2 ** (-(bits + log2(hsms)) / honest)))


print(check("audit-size", audit_chunks))


# The log cannot say who made an attempt, but it misses none.
def guesses_by_others(sandbox, remembered):
    return {user: len(sandbox.audit(user).attempts) - own for user, own in remembered.items()}


print(check("snooping", guesses_by_others))
