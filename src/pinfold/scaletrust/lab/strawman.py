"""Section V's strawman: the plain service, with a relay that checks the log after each request."""

from collections.abc import Sequence

from pinfold.scaletrust.enclave.script import Script
from pinfold.scaletrust.errors import TamperingDetected
from pinfold.scaletrust.hsm import chain
from pinfold.scaletrust.hsm.commands import F
from pinfold.scaletrust.hsm.log_formats import LogFormat
from pinfold.scaletrust.line import Line
from pinfold.scaletrust.plain import PlainHost
from pinfold.scaletrust.steps import references, resolved

_Call = tuple[F, tuple[int, ...]]


class Strawman(PlainHost):
    """It stands for an enclave. It has no nonces, no verifier and no channel into the HSM."""

    def __init__(self, line: Line, form: LogFormat, offset: int) -> None:
        super().__init__(line)
        self._form, self.offset = form, offset
        self.alarms: list[str] = []

    def run(self, scripts: Sequence[Script]) -> None:
        for script in scripts:
            super().run([script])
            self.audit(_calls(script))

    def audit(self, expected: Sequence[_Call] = ()) -> None:
        """The log's new entries must have exactly these functions and handles."""
        logged: list[_Call] = []
        while page := self.line.read_log(self.offset):
            self.offset += len(page)
            entries = (self._form.read(chain.split(each)[0].decode()) for each in page.splitlines())
            logged += [(entry.function, entry.used) for entry in entries]
        if logged != list(expected):
            self.alarms.append("the log differs from the relay's commands")
            raise TamperingDetected(f"{self.alarms[-1]}; no result is given")


def _calls(script: Script) -> list[_Call]:
    calls, made = list[_Call](), dict[int, int]()
    for place, (step, result) in enumerate(zip(script.steps, script.results, strict=True)):
        if result and (handles := resolved(step.uses, made)) is not None:
            calls.append((step.function, handles))
            made |= references(place, result.handles)
    return calls
