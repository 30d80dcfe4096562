"""Runs cases on a device with Pinfold's firmware, and shrinks those on which it diverges."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec.structs import replace

from pinfold.errors import DeviceUnavailable
from pinfold.hardware.controls import Controls
from pinfold.hardware.frames import Status
from pinfold.hardware.link import RequestTooLarge
from pinfold.hardware.targets import Target
from pinfold.safetypin.difftest.difference import Difference, Diverges
from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.outcome import Divergence
from pinfold.safetypin.difftest.plays import perform
from pinfold.safetypin.difftest.seeded import SeededTrial
from pinfold.safetypin.difftest.shrinking import shrink
from pinfold.safetypin.difftest.transcript import Case, Move, Script, Step
from pinfold.safetypin.difftest.trial import MOST_BYTES, Trial
from pinfold.safetypin.difftest.unseeded import UnseededTrial


class Rig:
    """Each run starts a new life, and returns its divergence, if it has one."""

    def __init__(self, target: Target) -> None:
        self.target, self.seeded = target, Controls(target.exchange).are_there()
        self.on_step: Callable[[Step], None] = lambda step: None
        self.power_cuts = 0
        self._earlier_keys: set[bytes] = set()
        self.most_bytes = MOST_BYTES
        try:
            target.exchange(Status.REQUEST, bytes(MOST_BYTES))
        except RequestTooLarge as error:
            self.most_bytes = error.limit

    @property
    def has_one_life(self) -> bool:
        """Nothing but reflashing makes such a device blank again."""
        return bool(self.target.port) and not self.seeded

    def play(self, script: Script, more: Iterable[Move] = ()) -> Divergence | None:
        """`more` is drawn on once the script's own moves are made."""
        made: list[Move] = []

        def run(trial: Trial) -> None:
            host = Host(script, trial)
            for moves in (script.moves, more):
                for move in moves:
                    made.append(move)
                    perform(host, move)

        found = self._judge(run)
        return found and _with(
            found, script=replace(script, moves=tuple(made)), unseeded=not self.seeded
        )

    def check(self, steps: Sequence[Step]) -> Divergence | None:
        """Holds a test build to what these steps record."""

        def run(trial: Trial) -> None:
            for step in steps:
                trial.take(step)

        return self._judge(run)

    def shrunk(self, found: Divergence) -> Divergence:
        """First by whole moves, and then, if the device can be seeded, by single steps."""
        if self.has_one_life or not (script := found.case.script):
            return found

        def play(moves: Sequence[Move]) -> Divergence | None:
            return _past_the_wipe(self.play(replace(script, moves=tuple(moves))))

        on_step, self.on_step = self.on_step, lambda step: None
        found = shrink(found, _moves_of, play)
        if self.seeded:
            shortest = shrink(found, lambda found: found.case.steps, self._ask_anew)
            found = _with(shortest, script=found.case.script)
        self.on_step = on_step
        return found

    def revive(self) -> None:
        """A process is started again, on a blank flash."""
        if not self.target.port:
            self.target.restart(wipe=True)

    def _ask_anew(self, steps: Sequence[Step]) -> Divergence | None:
        def run(trial: Trial) -> None:
            for step in steps:
                if step.do == "reboot":
                    trial.reboot()
                else:
                    trial.ask(step.request, step.seed or bytes(32), step.play, step.cut)

        return _past_the_wipe(self._judge(run))

    def _judge(self, run: Callable[[Trial], None]) -> Divergence | None:
        target = self.target
        if not self.seeded:
            self.revive()
        trial = SeededTrial(target) if self.seeded else UnseededTrial(target, self._earlier_keys)
        trial.on_step, trial.most_bytes = self.on_step, self.most_bytes

        def live() -> None:
            trial.begin()
            run(trial)

        if found := judge(live, trial.steps):
            self.revive()
        self.power_cuts += trial.power_cuts
        return found


def judge(run: Callable[[], None], steps: list[Step]) -> Divergence | None:
    """`steps` grows as the run goes on. A crash or a silence is a divergence too."""
    try:
        run()
    except Diverges as error:
        difference = error.difference
    except DeviceUnavailable as error:
        difference = Difference("reply", "an answer", str(error))
    else:
        return None
    return Divergence(
        Case(f"divergence at {steps[-1].name or 'a reboot'}", tuple(steps)), difference
    )


def _past_the_wipe(found: Divergence | None) -> Divergence | None:
    """A device that can no longer be wiped shows nothing of the steps that were to be tried."""
    if found and found.is_at_the_wipe:
        raise DeviceUnavailable(found.difference.got)
    return found


def _moves_of(found: Divergence) -> Sequence[Move]:
    return found.case.script.moves if found.case.script else ()


def _with(found: Divergence, **changes: Any) -> Divergence:
    return Divergence(replace(found.case, **changes), found.difference)
