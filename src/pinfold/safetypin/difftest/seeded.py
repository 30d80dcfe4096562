"""A test build, which must give and store the reference's very bytes."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pinfold.errors import DeviceUnavailable
from pinfold.hardware.controls import BLANK, Controls, Records
from pinfold.hardware.frames import Status
from pinfold.hardware.targets import Target
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest.difference import Diverges, compare
from pinfold.safetypin.difftest.transcript import WIPE, Step
from pinfold.safetypin.difftest.trial import Trial
from pinfold.safetypin.hsm.state import PROGRESS, STATE


class SeededTrial(Trial):
    def __init__(self, target: Target) -> None:
        super().__init__()
        self._target, self._controls = target, Controls(target.exchange)
        self._records = BLANK

    def begin(self) -> None:
        self.steps.append(WIPE)
        with _sending("load two empty records and reboot"):
            self._controls.load(BLANK)
        self.steps.pop()

    def take(self, step: Step) -> None:
        super().take(step)
        before, self._records = self._records, step.state or self._records
        if step.seed:
            with _sending("seed it"):
                self._controls.seed(step.seed)
        if step.do == "primitive":
            compare("result", None, step.reply, self._controls.primitive(step.request))
            return
        if step.do == "reboot":
            self._controls.reboot()
        elif step.cut:
            self._cut_power(step, before)
        else:
            self._ask(step)
        with _sending("dump its records"):
            _compare_records(self._records, self._controls.dump())

    def _ask(self, step: Step) -> None:
        compare("reply", m.REPLY, step.reply, self._target.exchange(Status.REQUEST, step.request))

    def _cut_power(self, step: Step, before: Records) -> None:
        """The device may come back with the old records or the new. It goes on with the new."""
        if self._target.port:  # nothing here could switch it on again
            self._ask(step)
            self._controls.reboot()
            return
        answered = False
        self._controls.cut_power_at(step.cut)
        with suppress(DeviceUnavailable):
            self._ask(step)
            answered = True
        self._target.restart(wipe=False)
        self.power_cuts += not answered
        with _sending("dump and load its records after a power cut"):
            if not answered and self._controls.dump() == before:
                self._controls.load(self._records)


@contextmanager
def _sending(purpose: str) -> Iterator[None]:
    try:
        yield
    except DeviceUnavailable as error:
        field = f"reply to the CONTROL frames that {purpose}"
        raise Diverges(field, "an answer", str(error)) from None


def _compare_records(expected: Records, got: Records) -> None:
    compare("state", STATE, expected[0], got[0])
    compare("progress", PROGRESS, expected[1], got[1])
