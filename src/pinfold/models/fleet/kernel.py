"""The model of `reference`, compiled by numba.

An HSM does its jobs in order, so a job's end is known as soon as it joins the queue: it starts
when the HSM is `free` (Lindley's recursion). No event is kept for a job, then, but only for the
start of a round. What an HSM did while it was idle is worked out when it is next disturbed.
"""

from collections.abc import Callable
from heapq import heapify, heappop, heappush
from math import exp
from typing import Any, TypeVar, cast

import numpy as np
from numba import njit

from pinfold.engines.compiling import compiled
from pinfold.models.fleet.layout import NEVER, Rules, Table
from pinfold.safetypin.parameters import KEYGEN_PACE

Record = Any  # one element of a structured array
Rng = np.random.Generator

# The log: its next tick, and how many of the requests in hand it has taken.
LOG = np.dtype([("tick", "i8"), ("taken", "i8")])

F = TypeVar("F", bound=Callable[..., object])


def _compiled(function: F) -> F:
    return compiled(function, error_model="numpy")


def _inlined(function: F) -> F:
    return cast(F, njit(forceinline=True, error_model="numpy")(function))


@_inlined
def _measured(rules: Rules, time: int) -> bool:
    return rules.start <= time < rules.end


@_inlined
def _occupy(rules: Rules, hsm: Record, length: int) -> int:
    """Returns how much of this work lies in the measured window."""
    within: int = min(hsm.free + length, rules.end) - max(hsm.free, rules.start)
    hsm.free += length
    return max(within, 0)


@_inlined
def _fill(hsm: Record) -> int:
    fill: int = hsm.punctures - hsm.mark[0]
    return fill


@_inlined
def _rotate_if_ready(rules: Rules, hsm: Record, totals: Record) -> None:
    if hsm.made == rules.slices > 0 and _fill(hsm) >= rules.capacity:
        for older in range(rules.generations - 1, 0, -1):
            hsm.born[older], hsm.mark[older] = hsm.born[older - 1], hsm.mark[older - 1]
        hsm.born[0], hsm.mark[0], hsm.made = hsm.free, hsm.punctures, 0
        totals.rotations += _measured(rules, hsm.free)


@_inlined
def _catch_up(rules: Rules, hsm: Record, kind: Record, now: int, totals: Record) -> None:
    """Makes the slices that an idle HSM began before now. The last may run on past it."""
    if hsm.free < now and hsm.made < rules.slices and not hsm.down:
        if _fill(hsm) >= rules.capacity:
            due = rules.slices
        elif rules.blocking:
            due = 0
        else:
            due = min(KEYGEN_PACE * _fill(hsm) * rules.slices // rules.capacity, rules.slices)
        if due > hsm.made:
            begun = min(due - hsm.made, (now - hsm.free - 1) // kind.slice + 1)
            totals.making_keys += _occupy(rules, hsm, begun * kind.slice)
            hsm.made += begun
            _rotate_if_ready(rules, hsm, totals)
    hsm.free = max(hsm.free, now)


@_inlined
def _still_holds(rules: Rules, hsm: Record, backup: int, luck: float, totals: Record) -> bool:
    measured = _measured(rules, hsm.free)
    totals.shares += measured
    for key in range(rules.generations):
        if hsm.born[key] <= backup:
            if not rules.false_positives:
                return True
            deleted = 1 - exp(-rules.slots_per_tag * (hsm.punctures - hsm.mark[key]) / rules.slots)
            all_deleted = 1.0
            for _ in range(rules.slots_per_tag):
                all_deleted *= deleted
            totals.worn += measured & (luck < all_deleted)
            return luck >= all_deleted
    totals.expired += measured
    return False


@_inlined
def _smallest(times: Table, count: int, rank: int) -> int:
    """The rank-th of the first `count`. Counting is quicker than sorting, as it has no branches."""
    below, found = -1, NEVER
    for i in range(count):
        time = times[i]
        if below < time < found:
            as_early = 0
            for j in range(count):
                as_early += times[j] <= time
            below, found = (below, time) if as_early >= rank else (time, found)
    return found


@_inlined
def _ask(
    rules: Rules,
    kinds: Table,
    hsms: Table,
    cluster: Table,
    number: int,
    now: int,
    backup: int,
    service: Rng,
    wear: Rng,
    shares_at: Table,
    totals: Record,
) -> tuple[int, bool]:
    """Sends one round. Returns when it is decided, and whether it has enough shares."""
    last, shares, last_reply = number == rules.rounds - 1, 0, now
    for position in range(rules.cluster):
        hsm = hsms[cluster[position]]
        kind, factor = kinds[hsm.kind], 1.0
        if rules.exponential:
            factor = service.standard_exponential()
        elif rules.metered:
            factor = kind.spread[number, int(service.random() * kind.spread.shape[1])]
        luck = wear.random() if last and rules.false_positives else 0.0
        if hsm.down:
            totals.absent += _measured(rules, now)
            continue
        _catch_up(rules, hsm, kind, now, totals)
        if rules.blocking and _fill(hsm) >= rules.capacity:
            totals.refused += _measured(rules, hsm.free)
            has_share = False
        else:
            has_share = _still_holds(rules, hsm, backup, luck, totals) if last else True
            totals.serving += _occupy(rules, hsm, max(1, int(kind.round[number] * factor)))
            if last:
                hsm.punctures += 1
                _rotate_if_ready(rules, hsm, totals)
        if position < rules.heard:
            last_reply = max(last_reply, hsm.free)
            shares_at[shares] = hsm.free
            shares += has_share
    if shares < rules.wanted or rules.patient:
        return last_reply, shares >= rules.wanted
    return _smallest(shares_at, shares, rules.wanted), True


@_compiled
def _begin_epoch(
    rules: Rules, kinds: Table, hsms: Table, requests: Table, log: Record, totals: Record
) -> None:
    now = done = log.tick
    arrived = max(log.taken, 0)
    while arrived < len(requests) and requests[arrived].arrival < now:
        arrived += 1
    entries = arrived - log.taken
    if entries:
        absent = 0
        for hsm in hsms:
            absent += hsm.down
        if len(hsms) - absent < rules.quorum:
            totals.stalls += _measured(rules, now)
        else:
            totals.updates += _measured(rules, now)
            for hsm in hsms:
                if rules.audits and not hsm.down:
                    kind = kinds[hsm.kind]
                    length = kind.update + kind.chunk * min(entries, len(hsms))
                    length += kind.insertion * entries + kind.absentee * absent
                    _catch_up(rules, hsm, kind, now, totals)
                    totals.auditing += _occupy(rules, hsm, length)
                    done = max(done, hsm.free)
            if rules.epoch_wait:
                for waiting in range(log.taken, arrived):
                    requests[waiting].sent = done
            log.taken = arrived
    log.tick = (done // rules.epoch + 1) * rules.epoch


@_compiled
def advance(
    rules: Rules,
    kinds: Table,
    hsms: Table,
    shuffled: Table,
    log: Record,
    totals: Record,
    requests: Table,
    clusters: Table,
    unsent: int,
    outages: Table,
    until: int,
    cluster_rng: Rng,
    service: Rng,
    wear: Rng,
) -> int:
    """Runs all that happens before `until`. Returns the first request that is still `unsent`."""
    halfway = [(requests[i].halfway, i) for i in range(unsent) if requests[i].finish == NEVER]
    heapify(halfway)
    shares_at, outage = np.empty(rules.cluster, np.int64), 0
    while True:
        changes = outages[outage].time if outage < len(outages) else NEVER
        second = halfway[0][0] if halfway else NEVER
        first = requests[unsent].sent if unsent < len(requests) else NEVER
        now = min(changes, log.tick, second, first)
        if now >= until:
            break
        if now == changes:
            hsm = hsms[outages[outage].hsm]
            _catch_up(rules, hsm, kinds[hsm.kind], now, totals)
            hsm.down = outages[outage].down
            outage += 1
            continue
        if now == log.tick:
            _begin_epoch(rules, kinds, hsms, requests, log, totals)
            continue
        if now == second:
            number, index = 1, heappop(halfway)[1]
            cluster = clusters[index]
        else:
            number, index, unsent = 0, unsent, unsent + 1
            cluster = clusters[index if rules.rounds == 2 else 0]
            for i in range(rules.cluster):
                j = i + int(cluster_rng.random() * (len(hsms) - i))
                shuffled[i], shuffled[j] = shuffled[j], shuffled[i]
                cluster[i] = shuffled[i]
        request = requests[index]
        backup = request.arrival - rules.backup_age
        decided, enough = _ask(
            rules, kinds, hsms, cluster, number, now, backup, service, wear, shares_at, totals
        )
        if enough and number + 1 < rules.rounds:
            request.halfway = decided
            heappush(halfway, (decided, index))
        else:
            request.finish, request.failed = decided, not enough
    if until == rules.horizon:
        for hsm in hsms:
            _catch_up(rules, hsm, kinds[hsm.kind], until, totals)
    return unsent
