"""Solutions to notebook 3."""

from itertools import count
from math import log

from pinfold.teaching import check


# Anyone can compute a tag's slots. About M / k tries find a tag that hits a given one.
def tags_to_puncture(key, victim):
    def hitting(slot):
        return next(tag for tag in map(str, count()) if slot in key.slots_of(tag))

    return [hitting(slot) for slot in key.slots_of(victim)]


print(check("collateral", tags_to_puncture))


# A slot survives p punctures with chance (1 - k/M)^p, or about exp(-kp/M). A tag is lost when all
# its k slots are gone, so solve (1 - exp(-kp/M))^k = 0.01 for p.
def punctures(slots, per_tag):
    return -slots / per_tag * log(1 - 0.01 ** (1 / per_tag))


print(check("key-life", punctures))


# Every node above a deleted leaf. The leaf's own block stays: it is only its key that goes.
def rewritten(depth, items):
    return {(2**depth + item) >> up for item in items for up in range(1, depth + 1)}


print(check("rewritten", rewritten))
