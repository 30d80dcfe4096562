"""The model, in simpy: a process for each HSM, for the log, and for each recovery."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import simpy
from simpy.events import EventPriority

from pinfold.models.fleet.draws import Streams, Stretch
from pinfold.models.fleet.layout import NEVER, REQUEST, Layout, Rules, Table, check_backlog
from pinfold.safetypin import odds
from pinfold.safetypin.parameters import KEYGEN_PACE

Process = Generator[simpy.Event, Any, Any]

# The order of events within one instant. A recovery's rank is _RECOVERY plus its number.
_OUTAGE, _EPOCH, _RECOVERY, _IDLE = 2, 3, 4, NEVER


class World(simpy.Environment):
    def __init__(self, rules: Rules, totals: Table) -> None:
        super().__init__()
        self.rules, self._totals = rules, totals

    @property
    def time(self) -> int:
        return int(self.now)

    def turn(self, rank: int, at: int | None = None) -> simpy.Event:
        """Waits until then, and until all of lower rank in that instant has happened."""
        event = self.event()
        event._ok, event._value = True, None  # as simpy's own Timeout does
        self.schedule(event, EventPriority(rank), 0 if at is None else at - self.time)
        return event

    def count(self, what: str) -> None:
        self._totals[what] += self.rules.start <= self.time < self.rules.end

    def work(self, what: str, length: int) -> simpy.Event:
        within = min(self.time + length, self.rules.end) - max(self.time, self.rules.start)
        self._totals[what] += max(within, 0)
        return self.timeout(length)


@dataclass
class Key:
    born: int
    punctures: int


class Hsm:
    """Does its jobs in order. With none waiting, it makes any slice of its next key that is due."""

    def __init__(self, world: World, state: Any, times: Any) -> None:
        self._world, self._rules, self.times = world, world.rules, times
        self.down, self._made = bool(state["down"]), int(state["made"])
        self._keys = [  # newest first
            Key(int(born), int(state["punctures"] - mark))
            for born, mark in zip(state["born"], state["mark"], strict=True)
        ][: self._rules.generations]
        self._jobs: deque[Process] = deque()
        self._woken = world.event()
        world.process(self._run())

    def take(self, job: Process) -> None:
        self._jobs.append(job)
        self.wake()

    def wake(self) -> None:
        if not self._woken.triggered:
            self._woken.succeed()

    def _run(self) -> Process:
        while True:
            if not self._jobs and self._slice_is_due():
                yield self._world.turn(_IDLE)
            if self._jobs:
                yield from self._jobs.popleft()
            elif self._slice_is_due():
                yield self._world.work("making_keys", int(self.times["slice"]))
                self._made += 1
                self._rotate_if_ready()
            else:
                self._woken = self._world.event()
                yield self._woken

    def audit(self, entries: int, chunks: int, absent: int, signed: simpy.Event) -> Process:
        times = self.times
        parts = times["chunk"] * chunks + times["insertion"] * entries + times["absentee"] * absent
        yield self._world.work("auditing", int(times["update"] + parts))
        signed.succeed()

    def serve(
        self, length: int, backup: int | None, luck: float, reply: Callable[[bool], None]
    ) -> Process:
        """One round. The last has the time of the `backup`, whose share it reads and punctures."""
        if self._rules.blocking and self._is_full():
            self._world.count("refused")
            reply(False)
            return
        has_share = backup is None or self._still_holds(backup, luck)
        yield self._world.work("serving", length)
        if backup is not None:
            for key in self._keys:
                key.punctures += 1
            self._rotate_if_ready()
        reply(has_share)

    def _still_holds(self, backup: int, luck: float) -> bool:
        rules = self._rules
        self._world.count("shares")
        key = next((key for key in self._keys if key.born <= backup), None)
        if key is None:
            self._world.count("expired")
            return False
        if rules.false_positives:
            deleted = odds.deleted_fraction(key.punctures, rules.slots, rules.slots_per_tag)
            if luck < odds.false_positive_rate(deleted, rules.slots_per_tag):
                self._world.count("worn")
                return False
        return True

    def _is_full(self) -> bool:
        return self._keys[0].punctures >= self._rules.capacity

    def _slice_is_due(self) -> bool:
        rules = self._rules
        if self.down or self._made == rules.slices:
            return False
        if rules.blocking:
            return self._is_full()
        return (self._made + 1) * rules.capacity <= KEYGEN_PACE * self._keys[
            0
        ].punctures * rules.slices

    def _rotate_if_ready(self) -> None:
        if self._made == self._rules.slices > 0 and self._is_full():
            self._keys, self._made = [Key(self._world.time, 0), *self._keys[:-1]], 0
            self._world.count("rotations")


class Round:
    """Hears a cluster's replies. `decided` gives whether they held enough shares."""

    def __init__(self, world: World) -> None:
        self._rules, self.decided = world.rules, world.event()
        self._replies = self._shares = 0

    def hear(self, has_share: bool) -> None:
        self._replies += 1
        self._shares += has_share
        enough, everyone = self._shares >= self._rules.wanted, self._replies == self._rules.heard
        if (everyone or (enough and not self._rules.patient)) and not self.decided.triggered:
            self.decided.succeed(enough)

    def ignore(self, has_share: bool) -> None:
        pass


@dataclass
class Request:
    arrival: int
    sent: int = NEVER
    halfway: int = NEVER
    finish: int = NEVER
    failed: bool = False


class Fleet:
    def __init__(self, layout: Layout, streams: Streams, totals: Table) -> None:
        self.world = World(layout.rules, totals)
        self.requests: deque[Request] = deque()
        self._rules, self._streams = layout.rules, streams
        self._hsms = [Hsm(self.world, hsm, layout.kinds[hsm["kind"]]) for hsm in layout.hsms]
        self._shuffled = list(self._hsms)
        self._arrived = self._entries = 0
        self._logged = self.world.event()  # fires when the entries so far are in the log
        if self._rules.epoch != NEVER:
            self.world.process(self._log())

    def arrivals(self, times: list[int]) -> Process:
        for time in times:
            yield self.world.turn(_RECOVERY + self._arrived, time)
            self.requests.append(Request(time))
            self.world.process(self._recover(self.requests[-1], _RECOVERY + self._arrived))
            self._arrived += 1

    def outages(self, changes: list[tuple[int, int, int]]) -> Process:
        for time, hsm, down in changes:
            yield self.world.turn(_OUTAGE, time)
            self._hsms[hsm].down = bool(down)
            self._hsms[hsm].wake()

    def _log(self) -> Process:
        """An update needs a quorum, and waits for every HSM that is up. One runs at a time."""
        world, rules = self.world, self._rules
        while True:
            yield world.turn(_EPOCH, (world.time // rules.epoch + 1) * rules.epoch)
            if not self._entries:
                continue
            present = [hsm for hsm in self._hsms if not hsm.down]
            if len(present) < rules.quorum:
                world.count("stalls")
                continue
            world.count("updates")
            entries, logged = self._entries, self._logged
            self._entries, self._logged = 0, world.event()
            if rules.audits:
                chunks, absent = min(entries, len(self._hsms)), len(self._hsms) - len(present)
                signatures = [world.event() for _ in present]
                for hsm, signed in zip(present, signatures, strict=True):
                    hsm.take(hsm.audit(entries, chunks, absent, signed))
                yield world.all_of(signatures)
            logged.succeed()

    def _recover(self, request: Request, rank: int) -> Process:
        world = self.world
        self._entries += 1
        if self._rules.epoch_wait:
            yield self._logged
            yield world.turn(rank)
        request.sent, cluster = world.time, self._draw_cluster()
        enough = yield self._ask(cluster, 0, request)
        if enough and self._rules.rounds == 2:
            request.halfway = world.time
            yield world.turn(rank)
            enough = yield self._ask(cluster, 1, request)
        request.finish, request.failed = world.time, not enough

    def _draw_cluster(self) -> list[Hsm]:
        """The first n steps of a Fisher-Yates shuffle."""
        hsms, size = self._shuffled, self._rules.cluster
        for i, draw in enumerate(self._streams.clusters.random(size).tolist()):
            j = i + int(draw * (len(hsms) - i))
            hsms[i], hsms[j] = hsms[j], hsms[i]
        return hsms[:size]

    def _ask(self, cluster: list[Hsm], number: int, request: Request) -> simpy.Event:
        rules, replies = self._rules, Round(self.world)
        last = number == rules.rounds - 1
        backup = request.arrival - rules.backup_age if last else None
        lengths = self._draw_lengths(cluster, number)
        wears = last and rules.false_positives
        lucks = self._streams.wear.random(len(cluster)).tolist() if wears else [0] * len(cluster)
        for position, hsm in enumerate(cluster):
            reply = replies.hear if position < rules.heard else replies.ignore
            if hsm.down:
                self.world.count("absent")
                reply(False)
            else:
                hsm.take(hsm.serve(lengths[position], backup, lucks[position], reply))
        return replies.decided

    def _draw_lengths(self, cluster: list[Hsm], number: int) -> list[int]:
        rng, factors = self._streams.service, [1.0] * len(cluster)
        if self._rules.exponential:
            factors = rng.standard_exponential(len(cluster)).tolist()
        elif self._rules.metered:
            spreads = [hsm.times["spread"][number] for hsm in cluster]
            factors = [spread[int(rng.random() * len(spread))] for spread in spreads]
        means = (hsm.times["round"][number] for hsm in cluster)
        return [max(1, int(mean * factor)) for mean, factor in zip(means, factors, strict=True)]


def run(
    layout: Layout, streams: Streams, stretches: Iterable[Stretch], totals: Table
) -> Iterator[Table]:
    """Yields every request, in order of arrival: once it has ended, or at the horizon."""
    fleet = Fleet(layout, streams, totals)
    world, requests = fleet.world, fleet.requests
    for until, arrivals, outages in stretches:
        world.process(fleet.arrivals(arrivals.tolist()))
        world.process(fleet.outages(outages.tolist()))
        world.run(until)
        check_backlog(len(requests))
        ended = []
        while requests and (requests[0].finish != NEVER or until == layout.rules.horizon):
            ended.append(tuple(vars(requests.popleft()).values()))
        yield np.array(ended, REQUEST)
