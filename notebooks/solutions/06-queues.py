"""Solutions to notebook 6."""

from math import ceil, log

from pinfold import simulate
from pinfold.teaching import check


# The p99 is ln 100 / (service - load), so each HSM must keep ln 100 / p99 of its rate spare.
def fleet_size(shares, service, p99):
    return ceil(shares / (service - log(100) / p99))


print(check("size-a-fleet", fleet_size))


# An exponential time has no memory, so the next of j HSMs at work ends after 1/j on average.
def mean_wait(t, n):
    return sum(1 / working for working in range(n, n - t, -1))


print(check("order-statistic", mean_wait))


# Latency falls with the epoch, so take the shortest that brings no warning.
def is_on_time(epoch):
    run = simulate(recoveries_per_year=1e8, hsms=400, slice_slots=16, epoch=epoch, duration=600)
    return not any("late" in note for note in run.notes)


print(check("tune-the-epoch", next(filter(is_on_time, range(40, 600, 10)))))
