"""Finds out what a target is, and runs the test that suits it."""

from collections.abc import Callable, Iterator
from os import PathLike, fspath
from pathlib import Path
from time import perf_counter

from pinfold.common.numbers import check_whole
from pinfold.errors import InputError, Refused
from pinfold.hardware.frames import Status
from pinfold.hardware.targets import Target, open_target, profile_of
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest import campaign, published
from pinfold.safetypin.difftest.outcome import Divergence, Outcome
from pinfold.safetypin.difftest.rig import Rig
from pinfold.safetypin.difftest.transcript import Case, Step, read_cases
from pinfold.safetypin.published.commands import RELEASED, Build
from pinfold.safetypin.published.key import InsecureKey

MAX_COMMANDS = 10**9
_COMMANDS, _FEWER_COMMANDS = 10_000, 1000
_GREETING_SECONDS = 3.0
_IS_BLANK = m.REPLY.encode(m.Refusal(m.Reason.OUT_OF_ORDER))

Confirm = Callable[[str, bool], bool]
"""Whether to go on, given what would be lost and whether the device is certain to hold it."""


def difftest(
    target: str | PathLike[str],
    *,
    commands: int | None = None,
    seed: int = 0,
    replay: str | PathLike[str] | None = None,
    timeout: float = 60,
    build: Build = RELEASED,
    confirm: Confirm = lambda question, certain: not certain,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Outcome:
    """Compares `host`, `qemu`, a serial port, an executable or an `.elf` with the reference.

    It runs at least `commands`, or else the cases in the file `replay`. `confirm` is asked before
    keys are wiped. `build` describes a key that has the published firmware.
    """
    target = fspath(target)
    if commands is not None:
        check_whole("the number of commands", commands, 1, MAX_COMMANDS)
    check_whole("the seed", seed, 0, 2**64 - 1)
    cases = () if replay is None else read_cases(Path(replay))
    with open_target(target, test_build=True, timeout=timeout) as device:
        is_slow = device.port or target == "qemu" or target.endswith(".elf")
        wanted = commands or (_FEWER_COMMANDS if is_slow else _COMMANDS)
        run = _Run(Outcome(target), wanted, seed, cases, progress)
        if device.port and profile_of(device.port, min(timeout, _GREETING_SECONDS)) == "published":
            question = f"{device.name} may hold a key tree, which the test will replace"
            if not confirm(question, False):
                raise Refused(f"{question}; nothing was touched")
            with InsecureKey.serial(device.port, build, timeout) as key:
                run.on_published(key)
        else:
            run.on_pinfold(device, confirm)
    return run.outcome


class _Run:
    def __init__(
        self,
        outcome: Outcome,
        commands: int,
        seed: int,
        cases: tuple[Case, ...],
        progress: Callable[[int, int], None],
    ) -> None:
        self.outcome, self._commands, self._seed = outcome, commands, seed
        self._cases, self._progress = cases, progress

    def on_pinfold(self, device: Target, confirm: Confirm) -> None:
        self._check_cases(device.name, for_published=False)
        is_blank = device.exchange(Status.REQUEST, m.REQUEST.encode(m.GetReport())) == _IS_BLANK
        rig, outcome = Rig(device), self.outcome
        if device.port and not is_blank and not rig.seeded:
            raise Refused(
                f"{device.name} has been enrolled, and only a test build can be wiped; reflash it"
            )
        question = f"{device.name} holds keys, which the test will destroy"
        if device.port and not is_blank and not confirm(question, True):
            raise Refused(f"{question}; nothing was touched")
        outcome.mode, rig.on_step = "seeded" if rig.seeded else "unseeded", self._count
        if self._cases:
            found = self._timed(campaign.replay(rig, outcome, self._cases))
        else:
            found = self._timed(campaign.explore(rig, outcome, self._commands, self._seed))
        outcome.power_cuts = rig.power_cuts  # before the shrinking adds its own
        outcome.divergences = found if self._cases else list(map(rig.shrunk, found))
        campaign.note_gaps(rig, outcome, whole=not self._cases)
        if rig.seeded and device.port and not found and (unwiped := rig.check(())):
            outcome.divergences.append(unwiped)

    def on_published(self, key: InsecureKey) -> None:
        self._check_cases(key.name, for_published=True)
        outcome = self.outcome
        outcome.mode = "published"
        outcome.skipped["stored state"] = "this firmware cannot show it"
        outcome.skipped["leftover memory in replies"] = "it depends on the compiler"
        if self._cases:
            outcome.divergences = self._timed(published.replay(key, self._count, self._cases))
            return
        found = self._timed(
            published.explore(key, outcome, self._count, self._commands, self._seed)
        )
        outcome.divergences = [published.shrunk(key, each) for each in found]
        published.note_gaps(outcome)
        published.list_guarantees(key, outcome)

    def _check_cases(self, name: str, *, for_published: bool) -> None:
        kinds = {step.do == "published" for case in self._cases for step in case.steps}
        if (kinds | {False for case in self._cases if case.script}) - {for_published}:
            firmwares = "Pinfold's firmware", "the published firmware"
            has, other = firmwares[for_published], firmwares[not for_published]
            raise InputError(f"{name} runs {has}, and these cases are for {other}")

    def _timed(self, search: Iterator[Divergence]) -> list[Divergence]:
        start = perf_counter()
        found = []
        for divergence in search:
            found.append(divergence)
            if divergence.is_at_the_wipe:
                break
        self.outcome.seconds = perf_counter() - start
        return found

    def _count(self, step: Step) -> None:
        self.outcome.count(step)
        if not self._cases:
            self._progress(min(self.outcome.commands, self._commands), self._commands)
