"""Solutions to notebook 5."""

from math import ceil, log

from pinfold.teaching import check


# Solve (1 - rate)^trials <= 0.025. For a small rate, that is about 3.7 / rate.
def trials_needed(rate):
    return ceil(log(0.025) / log(1 - rate))


print(check("trials", trials_needed))


# The salt is public, so compute each PIN's cluster and compare.
def find_pin(sandbox, user, asked):
    pins = (f"{pin:03}" for pin in range(1000))
    return next(pin for pin in pins if set(sandbox.cluster(user, pin)) == asked)


print(check("eavesdrop", find_pin))


# An HSM that is unplugged does not puncture. Keep t of them from Alice, and she has n - t, which
# is enough only if 2t <= n. A threshold above half the cluster would close this gap.
def to_unplug(cluster, threshold):
    return cluster[:threshold]


print(check("stall", to_unplug))
