"""How every operation starts: the device and its logs bring each other up to date (section 9)."""

from collections.abc import Collection
from contextlib import suppress

from pinfold.common.display import moment
from pinfold.errors import PinfoldError, ServiceUnavailable, StoreRolledBack
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.client import presignatures, resharing
from pinfold.larch.client.journal import Fido2Entry, Restoration
from pinfold.larch.client.session import Session
from pinfold.larch.client.state import STATE
from pinfold.larch.digests import chained
from pinfold.larch.errors import LogCheated


def greet(session: Session, skip: Collection[int] = ()) -> None:
    state = session.state
    woken, state.asleep = state.asleep, False
    if woken:
        session.note(Restoration(state.device))
    before = STATE.encode(state)
    for log in range(len(state.logs)):
        if log in skip:
            session.fail(log, ServiceUnavailable("it is skipped"))
        else:
            with suppress(PinfoldError):
                hello(session, log)
    publish(session)
    for log in list(session.greetings):
        with suppress(PinfoldError):
            _catch_up(session, log)
    presignatures.reconcile(session)
    if STATE.encode(state) != before:
        session.save()
    if woken:
        presignatures.top_up(session)
    _warn_of_proposals(session)


def publish(session: Session) -> None:
    """Passes on the entries that one log has and another lacks, and this device's own."""
    behind = [log for log in session.greetings if session.state.logs[log].unsent]
    for log in behind:
        with suppress(PinfoldError):
            hello(session, log)
    if behind:
        session.save()


def hello(session: Session, log: int) -> None:
    try:
        _exchange_entries(session, log)
        if session.refreshes(log) is None:
            resharing.read_letters(session, log)
    except PinfoldError as error:
        raise session.fail(log, error) from None


def _exchange_entries(session: Session, log: int) -> None:
    """Entries are first read and then sent, so that none is sent to a log that has it."""
    known, entries, sending = session.state.logs[log], session.state.journal, list[int]()
    for _ in range(2 * limits.MAX_JOURNAL // limits.JOURNAL_PAGE + 2):
        sealed = [session.archive.seal_entry(entries[place]) for place in sending]
        greeting = session.ask(log, m.Hello(known.seen, sealed), m.Greeting)
        if greeting.chain != known.chain:
            raise StoreRolledBack(
                "it has lost changes that it had, and perhaps records; see resync"
            )
        _read(session, log, greeting.entries)
        if len(greeting.entries) == limits.JOURNAL_PAGE:
            sending = []
        elif not set(sending).isdisjoint(known.unsent):
            raise LogCheated("it does not keep the vault's changes")
        elif not (sending := known.unsent[: limits.JOURNAL_PAGE]):
            session.greetings[log] = greeting
            return
    raise LogCheated("its journal has no end")


def _read(session: Session, log: int, page: list[bytes]) -> None:
    known, entries = session.state.logs[log], session.state.journal
    places = {entry: place for place, entry in enumerate(entries)} if page else {}
    held = set()
    for sealed in page:
        known.seen, known.chain = known.seen + 1, chained(session.engine, known.chain, sealed)
        if (entry := session.archive.open_entry(sealed)) is not None:
            if entry not in places:
                places[entry] = len(entries)
                session.learn(entry)
            held.add(places[entry])
    known.unsent = [place for place in known.unsent if place not in held]


def _catch_up(session: Session, log: int) -> None:
    """Tells a log of the removals and revocations that were made while it was down."""
    journal, greeting = session.journal, session.greetings[log]
    if (journal.revoked - {session.state.device}).intersection(greeting.devices):
        resharing.reshare(session, log)
    removed = [
        id for id in journal.removed if not isinstance(journal.accounts.get(id), Fido2Entry | None)
    ]
    if greeting.forgotten < len(removed):
        session.ask(log, m.Forget(sorted(removed)), m.Done)
        hello(session, log)


def _warn_of_proposals(session: Session) -> None:
    """But not of presignatures in this device's name. If it did not deal them, they are gone."""
    for proposal in proposals(session):
        if proposal.policy or proposal.device != session.state.device:
            what = "a looser policy" if proposal.policy else "new presignatures"
            session.warnings.append(
                f"the device {session.journal.device_name(proposal.device)!r} asks for {what} "
                f"from {moment(proposal.ready_at)}; if that was not you, object to "
                f"{proposal.id.hex()}"
            )


def proposals(session: Session) -> list[m.Proposal]:
    heard = (each for greeting in session.greetings.values() for each in greeting.proposals)
    return list({(each.id, each.device, each.policy): each for each in heard}.values())
