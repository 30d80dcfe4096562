"""The host's path to the HSM and to the log's verifier. An insider sits here."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from pathlib import Path
from queue import LifoQueue

from pinfold.scaletrust.hsm.commands import Arguments, Command, F, Result
from pinfold.scaletrust.hsm.wire import HsmProcess, Wire
from pinfold.scaletrust.steps import Step, perform

SESSIONS = 8


class Line:
    """It switches both HSMs on, and again if one has stopped."""

    def __init__(self, hsm: Path, verifier: Path, pin: str) -> None:
        self._folders, self.pin = (hsm, verifier), pin
        self._switch_on()
        self._threads, self._wires = ThreadPoolExecutor(SESSIONS, "pinfold-hsm"), ExitStack()
        self._free = LifoQueue[Wire]()
        self._verifying: Wire | None = None

    def run_all(self, scripts: Sequence[tuple[bytes, Sequence[Step]]]) -> list[list[Result | None]]:
        """Side by side. Each is an entry for the log, if any, and the steps that follow it."""
        if self._free.empty():
            for _ in range(SESSIONS):
                self._free.put(self._wires.enter_context(closing(Wire(self.hsm.address, self.pin))))
        if len(scripts) == 1:
            return [self._run(*scripts[0])]
        futures = [self._threads.submit(self._run, *script) for script in scripts]
        wait(futures)
        return [each.result() for each in futures]

    def command(self, wire: Wire, command: Command) -> Result:
        return wire.run(command)

    def read_log(self, offset: int) -> bytes:
        self.run_all([])
        with self._wire() as wire:
            return wire.read_log(offset)

    def verify(self, log_key: bytes, mac: bytes, page: bytes) -> bytes:
        if not self._verifying:
            self._verifying = self._wires.enter_context(closing(Wire(self.verifier.address)))
        return self._verifying.verify(log_key, mac, page)

    def reset(self) -> None:
        """Ends the HSM's sessions, and with them each key that is in the clear there."""
        self._hang_up()
        if any(each.process.poll() is not None for each in (self.hsm, self.verifier)):
            self._power.close()
            self._switch_on()

    def close(self) -> None:
        self._threads.shutdown()
        self._hang_up()
        self._power.close()

    def _run(self, entry: bytes, steps: Sequence[Step]) -> list[Result | None]:
        with self._wire() as wire:
            if entry:
                self.command(wire, Command(F.EXTERNAL_LOG, (), Arguments(entry)))
            return perform(steps, partial(self.command, wire))

    @contextmanager
    def _wire(self) -> Iterator[Wire]:
        wire = self._free.get()
        try:
            yield wire
        finally:
            self._free.put(wire)

    def _hang_up(self) -> None:
        self._wires.close()
        self._free, self._verifying = LifoQueue[Wire](), None

    def _switch_on(self) -> None:
        with ExitStack() as stack:
            self.hsm, self.verifier = (
                stack.enter_context(closing(HsmProcess(folder))) for folder in self._folders
            )
            self._power = stack.pop_all()
