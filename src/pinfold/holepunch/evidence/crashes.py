"""The crash explorer: cuts the power after each step of an operation, and again in its recovery.

A cut has a name, such as `unlink:3:torn`, or `unlink:3:torn:2:dropped` with one in the recovery.
With the scheme and the seed, that name replays it.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any

from pinfold.common.names import unknown
from pinfold.errors import InputError
from pinfold.hardware.disk import MemoryDisk
from pinfold.hardware.power import Change, fates_for, land, settle, survivors
from pinfold.hardware.recording import Write
from pinfold.holepunch.evidence.actor import Actor
from pinfold.holepunch.evidence.rig import AnchorUpdate, Rig, Step
from pinfold.holepunch.evidence.scenarios import SCENARIOS, furnish
from pinfold.holepunch.evidence.verdict import Promises, Verdict, judge
from pinfold.holepunch.settings import Settings

KILLED = "killed"  # the process dies, and what it had not synced is still only in the host's cache
_SETTINGS: dict[str, Any] = {"size": 2**26, "password_memory_kib": 32}


@dataclass(frozen=True)
class Outcome:
    cut: str
    verdict: Verdict
    trace: list[str]


@dataclass
class Tally:
    scenario: str
    steps: int = 0
    cuts: int = 0
    cuts_in_recovery: int = 0  # of those
    failures: list[Outcome] = field(default_factory=list)

    @property
    def most_lost(self) -> int:
        """Files, from a store that still opens."""
        return max((f.verdict.lost for f in self.failures if f.verdict.opens), default=0)

    @property
    def stores_lost(self) -> int:
        return sum(not failure.verdict.opens for failure in self.failures)


def explore(
    scheme: str = "holepunch",
    seed: int = 0,
    scenarios: Iterable[str] = SCENARIOS,
    *,
    share: float = 1.0,
) -> Iterator[Tally]:
    """One tally for each scenario. A `share` below 1 tries a seeded sample of the cuts."""
    for name in [_known(name) for name in scenarios]:
        tally = Tally(name, len(steps_of(name, scheme, seed)))
        for outcome in outcomes(name, scheme, seed, share=share):
            tally.cuts += 1
            tally.cuts_in_recovery += outcome.cut.count(":") > 2
            if outcome.verdict.problems:
                tally.failures.append(outcome)
        yield tally


def outcomes(
    scenario: str, scheme: str = "holepunch", seed: int = 0, *, share: float = 1.0
) -> Iterator[Outcome]:
    crashes = _Play(_known(scenario), scheme, seed).crashes(Random(f"{seed}/{scenario}"), share)
    return (crash.outcome() for crash in crashes)


def steps_of(scenario: str, scheme: str = "holepunch", seed: int = 0) -> Sequence[Step]:
    """A cut's number is how many of these were done."""
    return _Play(_known(scenario), scheme, seed).run.steps


def replay(cut: str, scheme: str = "holepunch", seed: int = 0) -> Outcome:
    name, *parts = cut.split(":")
    if len(parts) not in (2, 4) or not all(p.isdecimal() and len(p) < 9 for p in parts[::2]):
        raise InputError(f"a cut is SCENARIO:STEP:FATE, such as unlink:3:torn, not {cut!r:.60}")
    play = _Play(_known(name), scheme, seed)
    crash = _Crash(play, play.run, int(parts[0]), parts[1])
    if parts[2:]:
        crash = _Crash(play, crash.recovery(), int(parts[2]), parts[3])
    return crash.outcome()


@dataclass(frozen=True)
class _Run:
    """Some steps, and how things stood before them."""

    name: str
    disk: MemoryDisk
    unsynced: Sequence[Change]
    record: bytes
    past: Sequence[Write]
    steps: Sequence[Step]
    trace: Sequence[str] = ()
    first_cut: int | None = None  # if this is a recovery

    def after(self, count: int) -> tuple[MemoryDisk, list[Change], bytes]:
        """The disk as far as it is synced, what is not, and the anchor's record."""
        disk, done = self.disk.copy(), self.steps[:count]
        events = [step for step in done if not isinstance(step, AnchorUpdate)]
        records = [self.record, *(step.record for step in done if isinstance(step, AnchorUpdate))]
        return disk, settle(disk, [*self.unsynced, *events]), records[-1]

    def fates(self, count: int) -> list[str]:
        unsynced = self.after(count)[1]
        return fates_for(unsynced) + [KILLED] * bool(unsynced and self.first_cut is None)


class _Play:
    """A scenario, run once to its end."""

    def __init__(self, name: str, scheme: str, seed: int) -> None:
        script, settings = SCENARIOS[name]
        self.seed, self.settings = seed, Settings(scheme, **_SETTINGS | settings)
        actor = Actor(rig := Rig(self.settings, seed, name))
        furnish(actor)
        next(rest := script(actor))
        before = rig.memory.copy(), (), rig.anchor.record, rig.history
        self._start, self._acts = len(rig.steps), actor.acts
        next(rest, None)
        self.run = _Run(name, *before, rig.steps[self._start :])

    def crashes(self, rng: Random, share: float) -> Iterator["_Crash"]:
        """At each step, every fate. Then each step of the recovery from two of those."""
        for count in range(len(self.run.steps) + 1):
            fates = self.run.fates(count)
            again = {rng.choice(fates), KILLED}
            for fate in fates:
                if rng.random() < share:
                    yield (crash := _Crash(self, self.run, count, fate))
                    if fate in again:
                        yield from self._crashes_in(crash.recovery(), rng, share)

    def _crashes_in(self, recovery: _Run, rng: Random, share: float) -> Iterator["_Crash"]:
        for count in range(1, len(recovery.steps) + 1):
            if rng.random() < share:
                yield _Crash(self, recovery, count, rng.choice(recovery.fates(count)))

    def promises(self, count: int) -> tuple[Promises, int]:
        """And the time. An operation has returned once its last step is done."""
        step = self._start + count
        begun = [act for act in self._acts if act.start < step or act.end <= self._start]
        ended = [(at, act) for at, act in enumerate(begun) if act.end <= step]
        durable = max(at for at, act in ended if act.is_durable)
        erased = max(at for at, act in ended if act.erases)
        models = [act.model for act in begun]
        return Promises(models[durable:], models[erased:]), begun[-1].now

    def told(self, count: int) -> Iterator[str]:
        for act in self._acts:
            if act.start >= self._start and act.start < self._start + count:
                yield act.what
                numbers = range(act.start - self._start, min(act.end - self._start, count))
                yield from _numbered(self.run.steps, numbers)


class _Crash:
    def __init__(self, play: _Play, run: _Run, count: int, fate: str) -> None:
        if count > len(run.steps):
            raise InputError(f"{run.name} has {len(run.steps)} steps, not {count}")
        if fate not in (fates := run.fates(count)):
            raise InputError(f"{run.name}:{count} has no fate {fate!r:.20}; try {', '.join(fates)}")
        self.name, self._play, self._run = f"{run.name}:{count}:{fate}", play, run
        self._count, self._fate = count, fate
        self._first_cut = count if run.first_cut is None else run.first_cut
        self._disk, self._unsynced, self._record = run.after(count)
        self._past = [*run.past, *(step for step in run.steps[:count] if isinstance(step, Write))]
        rng = Random(f"{play.seed}/{self.name}")
        self._landed = survivors(self._disk, self._unsynced, fate.replace(KILLED, "kept"), rng)
        land(disk := self._disk.copy(), self._landed)
        self._rig = Rig(
            play.settings, play.seed, self.name, disk=disk, record=self._record, past=self._past
        )
        promises, self._rig.now = play.promises(self._first_cut)
        self.verdict = judge(self._rig, promises)

    def recovery(self) -> _Run:
        disk, killed = self._disk.copy(), self._fate == KILLED
        land(disk, () if killed else self._landed)
        before = disk, self._unsynced if killed else (), self._record, self._past
        return _Run(self.name, *before, self._rig.steps, self._trace(), self._first_cut)

    def outcome(self) -> Outcome:
        steps = self._rig.steps
        trace = [*self._trace(), "recover", *_numbered(steps, range(len(steps)))]
        return Outcome(self.name, self.verdict, trace)

    def _trace(self) -> list[str]:
        run = self._run
        if run.first_cut is None:
            lines = list(self._play.told(self._count))
        else:
            lines = [*run.trace, "recover", *_numbered(run.steps, range(self._count))]
        if self._fate == KILLED:
            return [*lines, "the process is killed"]
        whole = set(self._landed)
        places = {(change.region, change.first) for change in whole if isinstance(change, Write)}
        lines.append(f"the power fails ({self._fate})")
        for change in self._unsynced:
            spoilt = isinstance(change, Write) and (change.region, change.first) in places
            fate = "lands" if change in whole else "is spoilt" if spoilt else "is lost"
            lines.append(f"       {change} {fate}")
        return lines


def _numbered(steps: Sequence[Step], numbers: range) -> list[str]:
    return [f"  {number + 1:>3}  {steps[number]}" for number in numbers]


def _known(scenario: str) -> str:
    if scenario not in SCENARIOS:
        raise unknown("scenario", scenario, list(SCENARIOS))
    return scenario
