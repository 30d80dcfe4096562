"""Someone who runs the host and has the token's PIN, but cannot see into the HSM or enclave."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from pinfold.scaletrust.hsm import chain
from pinfold.scaletrust.hsm.commands import Arguments, Command, F, Result
from pinfold.scaletrust.hsm.cryptoki import code_name
from pinfold.scaletrust.hsm.log_formats import Entry
from pinfold.scaletrust.hsm.wire import Wire
from pinfold.scaletrust.lab.notation import Notation
from pinfold.scaletrust.lab.report import Hand, Logged
from pinfold.scaletrust.lab.targets import Target

Send = Callable[[Command], Result]
Trap = Callable[[Command, Send], Result]


class Heard(NamedTuple):
    what: str  # in the paper's notation
    command: Command
    result: Result


class Written(NamedTuple):
    entry: Entry
    line: bytes


class Insider:
    """Each trap springs once, at the first command that is any of `whats`."""

    def __init__(self, target: Target, wire: Wire, undo: ExitStack) -> None:
        self._target, self._wire, self._undo = target, wire, undo
        self.notation, self.heard = Notation(), list[Heard]()
        self.hands: dict[int, Hand] = {}  # by entry
        self._traps: list[tuple[tuple[str, ...], Trap]] = []
        self._written, self._offset = list[Written](), target.offset
        self._lock = threading.RLock()  # the host's clock sends commands too
        self.take_over(target.line, "command", self._relay)

    def take_over(self, part: object, method: str, replacement: object) -> None:
        """Of the host, until the insider leaves."""
        setattr(part, method, replacement)
        self._undo.callback(vars(part).pop, method, None)

    def leave(self) -> None:
        self._undo.close()

    def run(self, function: F, *handles: int, given: Arguments | None = None) -> Result:
        """In the insider's own session on the token."""
        with self._lock:
            command = Command(function, handles, given or Arguments())
            result = self._wire.run(command)
            self.notation.learn(command, result.handles)
            self._mark(command, "added")
            return result

    def last(self, *whats: str) -> Heard:
        return next(each for each in reversed(self.heard) if each.what in whats)

    def after(self, *whats: str, do: Callable[[Command, Result], object]) -> None:
        """While the service waits for the answer."""

        def trap(command: Command, send: Send) -> Result:
            do(command, result := send(command))
            return result

        self._traps.append((whats, trap))

    def alter(self, *whats: str, to: Callable[[Arguments], Arguments]) -> None:
        """Only the data: the function and the handles stay the service's."""

        def trap(command: Command, send: Send) -> Result:
            result = send(replace(command, arguments=(given := to(command.arguments))))
            if given != command.arguments:
                self._mark(command, "altered")
            return result

        self._traps.append((whats, trap))

    def alter_answer(self, *whats: str, to: Callable[[bytes], bytes]) -> None:
        def trap(command: Command, send: Send) -> Result:
            result = send(command)
            self._mark(command, "altered")
            return replace(result, data=to(result.data))

        self._traps.append((whats, trap))

    def written(self) -> list[Written]:
        """The true log, since the scene began."""
        with self._lock:
            while page := self._wire.read_log(self._offset):
                self._offset += len(page)
                for line in page.splitlines():
                    entry = self._target.form.read(chain.split(line)[0].decode())
                    self._written.append(Written(entry, line + b"\n"))
            return list(self._written)

    def show(self, edit: Callable[[list[Written]], list[Written]]) -> None:
        """From now on, whoever asks the host for the log gets this edition of it."""
        start, truth = self._target.offset, self._target.line.read_log

        def read_log(offset: int) -> bytes:
            if offset < start:
                return truth(offset)[: start - offset]
            return b"".join(each.line for each in edit(self.written()))[offset - start :]

        self.take_over(self._target.line, "read_log", read_log)

    def logged(self, entry: Entry) -> Logged:
        head = entry.number, entry.session, str(entry.function), code_name(entry.code)
        keys = self.notation.of_handles(entry.function, entry.made, entry.used)
        return Logged(*head, entry.used, entry.made, keys, self.hands.get(entry.number, ""))

    def _relay(self, wire: Wire, command: Command) -> Result:
        with self._lock:
            what = self.notation.of_command(command)

            def send(sent: Command) -> Result:
                self.heard.append(Heard(what, sent, result := wire.run(sent)))
                self.notation.learn(command, result.handles)
                return result

            for place, (whats, _) in enumerate(self._traps):
                if what in whats:
                    return self._traps.pop(place)[1](command, send)
            return send(command)

    def _mark(self, command: Command, hand: Hand) -> None:
        entries, call = [each.entry for each in self.written()], (command.function, command.handles)
        self.hands[max(each.number for each in entries if (each.function, each.used) == call)] = (
            hand
        )


@contextmanager
def inside(target: Target) -> Iterator[Insider]:
    line = target.line
    with closing(Wire(line.hsm.address, line.pin)) as wire, ExitStack() as undo:
        yield Insider(target, wire, undo)
