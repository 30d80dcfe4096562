"""Solutions to notebook 12."""

import hmac

from pinfold.teaching import check


# A line's MAC covers the MAC before it, so a gap or a swap shows at the first line out of place.
def first_forged(key, lines):
    previous = b"0" * 32
    for place, line in enumerate(lines):
        text, _, mac = line.rpartition(b",")
        if hmac.digest(key, previous + text, "sha256")[:16].hex().encode() != mac:
            return place
        previous = mac
    return len(lines)


print(check("first-forged", first_forged))


# Whatever a lost key has wrapped is lost too. Keys may wrap each other, so visit each only once.
def lost_keys(stolen, wrapped):
    lost, waiting = set(), [stolen]
    while waiting:
        if (key := waiting.pop()) not in lost:
            lost.add(key)
            waiting += wrapped.get(key, ())
    return lost


print(check("lost-keys", lost_keys))
