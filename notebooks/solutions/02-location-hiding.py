"""Solutions to notebook 2."""

from collections import Counter
from math import comb

from pinfold.teaching import check


# Each of the n HSMs is in the other cluster with chance n / N.
def overlap(hsms, cluster):
    return cluster**2 / hsms


print(check("overlap", overlap))


# The stolen members of a cluster follow a hypergeometric law. The answer is a little under N / 2,
# since holding exactly half of the cluster is enough.
def chance(stolen):
    ways = sum(comb(stolen, held) * comb(3100 - stolen, 40 - held) for held in range(20, 41))
    return ways / comb(3100, 40)


hsms_to_steal = next(stolen for stolen in range(3100) if chance(stolen) >= 0.5)

print(check("even-odds", hsms_to_steal))


# Keep taking the HSM that serves the most clusters that are still short of the threshold.
def to_steal(clusters, threshold):
    stolen = set()
    while short := [c for c in clusters if len(stolen.intersection(c)) < threshold]:
        votes = Counter(hsm for cluster in short for hsm in cluster if hsm not in stolen)
        stolen.add(max(votes, key=votes.get))
    return stolen


print(check("shortlist", to_steal))
