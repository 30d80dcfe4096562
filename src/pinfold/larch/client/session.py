"""One operation of one device: its state, its links, and which logs are still in good standing."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from pinfold.common.encoding import Malformed
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import PinfoldError, Refused, ServiceUnavailable
from pinfold.hardware.vault import Vault
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.client.archive import Archive
from pinfold.larch.client.journal import ENTRY, Entry, Journal, Revocation
from pinfold.larch.client.state import STATE, State
from pinfold.larch.errors import LogCheated, PolicyRefused, Rejected
from pinfold.larch.quorums import Quorum
from pinfold.larch.records import Kind, Signed, Statement
from pinfold.larch.refresh import Refresh

STATE_FILE = "larch-vault"

R = TypeVar("R", bound=m.Reply)
T = TypeVar("T")


class Link(Protocol):
    def call(self, token: str, request: bytes) -> bytes: ...


@dataclass(frozen=True)
class Means:
    """What a device computes, draws and talks with."""

    engine: Engine
    rng: Random
    clock: Callable[[], float]
    link: Callable[[str], Link]  # by address


def call(
    means: Means, address: str, token: str, request: m.Request, kind: type[R], shares: bytes = b""
) -> R:
    data = means.link(address).call(token, m.CALL.encode(m.Call(shares, request)))
    try:
        reply = m.REPLY.decode(data)
    except Malformed as error:
        raise LogCheated(str(error)) from None
    if not isinstance(reply, kind):
        raise LogCheated("the reply is to another request")
    return reply


@dataclass(repr=False)
class Session:
    means: Means
    store: Vault
    state: State
    greetings: dict[int, m.Greeting] = field(default_factory=dict)  # of the logs that can be used
    heard: dict[int, m.Greeting] = field(default_factory=dict)  # of all that answered
    failures: dict[int, PinfoldError] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.engine, self.rng = self.means.engine, self.means.rng
        self.archive = Archive(self.engine, self.state.archive)
        self.journal = Journal(self.state.journal)

    def save(self) -> None:
        self.store.write(STATE_FILE, STATE.encode(self.state))

    def note(self, entry: Entry) -> None:
        """Adds to the journal. Each log is told at its next greeting."""
        if len(self.state.journal) >= limits.MAX_JOURNAL and not isinstance(entry, Revocation):
            raise Refused(f"the vault has had its limit of {limits.MAX_JOURNAL:,} changes")
        if (data := ENTRY.encode(entry)) not in self.state.journal:
            self.learn(data)
        self.save()

    def learn(self, entry: bytes, holders: Collection[int] = ()) -> None:
        for log, known in enumerate(self.state.logs):
            if log not in holders:
                known.unsent.append(len(self.state.journal))
        self.state.journal.append(entry)
        self.journal.read(entry)

    def hearsay(self) -> Journal:
        """The journal with the rumours too. It may give names and keys, but must remove nothing."""
        return Journal([*self.state.journal, *(rumour.entry for rumour in self.state.rumours)])

    def raise_alarm(self, alarm: str) -> None:
        if alarm not in self.state.alarms:
            self.state.alarms.append(alarm)

    def signed(self, kind: Kind, body: bytes, quorum: Quorum = ()) -> Signed:
        now = int(1000 * self.means.clock())
        return self.archive.sign(Statement(kind, now, self.state.device, quorum, body))

    def refreshes(self, log: int) -> list[Refresh] | None:
        """All that have shifted a log's shares, unless this device has missed one."""
        known = {each.generation(self.engine): each for each in self.state.refreshes}
        generation, found = self.greetings[log].generation, []
        while generation in known:
            found.append(known[generation])
            generation = found[-1].previous
        return None if generation else found

    def offsets(self, log: int, offset: Callable[[Refresh], T]) -> list[T]:
        return list(map(offset, self.refreshes(log) or ()))

    def ask(
        self,
        log: int,
        request: m.Request,
        kind: type[R],
        harmless: type[PinfoldError] | None = None,
    ) -> R:
        """Any error but a `harmless` one leaves the log out of the rest of this operation."""
        known, greeting = self.state.logs[log], self.greetings.get(log)
        generation = greeting.generation if greeting else b""
        try:
            return call(self.means, known.address, known.token, request, kind, generation)
        except PinfoldError as error:
            if harmless and isinstance(error, harmless):
                raise
            raise self.fail(log, error) from None

    def ask_among(self, quorum: Quorum, log: int, request: m.Request, kind: type[R]) -> R:
        """With what the others have said. A log that rejects it may be the honest one."""
        greeting = self.greetings[log]
        try:
            return self.ask(log, request, kind)
        except Rejected as error:
            self.greetings[log] = greeting
            del self.failures[log]
            raise self.blame(quorum, str(error).rpartition(": ")[2]) from None

    def ask_each(self, request: m.Request, kind: type[R]) -> dict[int, R]:
        """Of every log that will answer."""
        replies = {}
        for log in sorted(self.greetings):
            with suppress(PinfoldError):
                replies[log] = self.ask(log, request, kind)
        return replies

    def fail(self, log: int, error: PinfoldError) -> PinfoldError:
        """Leaves a log out of the rest of this operation."""
        self.greetings.pop(log, None)
        self.failures[log] = about(self.state.logs[log].address, error)
        return self.failures[log]

    def need(self, count: int, purpose: str, among: Collection[int] | None = None) -> None:
        if len(self.greetings if among is None else among) >= count:
            return
        errors = list(self.failures.values())
        if len(self.state.logs) == 1:
            raise errors[0]
        kinds = set(map(type, errors))
        raise (kinds.pop() if len(kinds) == 1 else ServiceUnavailable)(
            f"{purpose} needs {count} of the {len(self.state.logs)} logs: "
            + "; ".join(map(str, errors))
        )

    def need_all(self, purpose: str) -> None:
        self.need(len(self.state.logs), purpose)

    def quorums(self) -> list[Quorum]:
        """Those whose logs can all be used."""
        self.need(self.state.committee.threshold, "a login")
        return [each for each in self.state.committee.quorums if self.greetings.keys() >= set(each)]

    def first_to_succeed(self, quorums: Iterable[Quorum], attempt: Callable[[Quorum], T]) -> T:
        """A policy's refusal is final: other logs have not counted the same logins."""
        errors = []
        for quorum in quorums:
            if self.greetings.keys() >= set(quorum):
                try:
                    result = attempt(quorum)
                except PolicyRefused:
                    raise
                except PinfoldError as error:
                    errors.append(error)
                    continue
                self.warnings += [str(e) for e in errors if e not in self.failures.values()]
                return result
        self.need(self.state.committee.threshold, "a login")
        raise errors[-1]

    def blame(self, quorum: Quorum, what: str) -> LogCheated:
        """Where any log of the quorum may be the cheat."""
        addresses = " or ".join(self.state.logs[log].address for log in quorum)
        return LogCheated(f"the log {addresses}: {what}")


def about(address: str, error: PinfoldError) -> PinfoldError:
    return error if address in str(error) else type(error)(f"the log {address}: {error}")
