"""How every operation starts: the device and its logs bring each other up to date (section 9)."""

from collections.abc import Collection
from contextlib import suppress

from pinfold.common.moments import moment
from pinfold.errors import PinfoldError, ServiceUnavailable, StoreRolledBack
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.client import presignatures, resharing
from pinfold.larch.client.journal import Fido2Entry, Restoration
from pinfold.larch.client.session import Session
from pinfold.larch.client.state import STATE, Rumour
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
    _warn_of_proposals(session)
    if STATE.encode(state) != before:
        session.save()
    if woken:
        presignatures.top_up(session)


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
        session.heard[log] = greeting
        if greeting.chain != known.chain:
            raise StoreRolledBack(
                "it has lost changes that it had, and perhaps records; see resync"
            )
        _read(session, log, greeting.entries)
        if len(greeting.entries) == limits.JOURNAL_PAGE:
            sending = []
        elif greeting.is_full:  # a thief can fill it, and must still be revoked
            session.warnings.append(
                f"the log {known.address} takes no more changes, so your devices fall out of step"
            )
            session.greetings[log] = greeting
            return
        elif not set(sending).isdisjoint(known.unsent):
            raise LogCheated("it does not keep the vault's changes")
        elif not (sending := known.unsent[: limits.JOURNAL_PAGE]):
            session.greetings[log] = greeting
            return
    raise LogCheated("its journal has no end")


def _read(session: Session, log: int, page: list[bytes]) -> None:
    """An entry counts once t logs have shown it. A revoked device can still seal one, and a single
    log that took it must not be enough to remove an account or revoke a device."""
    if not page:
        return
    state, known = session.state, session.state.logs[log]
    places, held = {entry: place for place, entry in enumerate(state.journal)}, set()
    rumours = {rumour.entry: set(rumour.logs) for rumour in state.rumours}
    for sealed in page:
        known.seen, known.chain = known.seen + 1, chained(session.engine, known.chain, sealed)
        if (entry := session.archive.open_entry(sealed)) is None:
            continue
        if entry in places:
            held.add(places[entry])
        elif len(holders := rumours.pop(entry, set()) | {log}) < state.committee.threshold:
            rumours[entry] = holders
        else:
            places[entry] = len(state.journal)
            session.learn(entry, holders)
    known.unsent = [place for place in known.unsent if place not in held]
    state.rumours = [Rumour(e, sorted(logs)) for e, logs in rumours.items() if e not in places]


def _catch_up(session: Session, log: int) -> None:
    """Tells a log of the removals and revocations that were made while it was down."""
    journal, greeting = session.journal, session.greetings[log]
    if (journal.revoked - {session.state.device}).intersection(greeting.devices):
        resharing.reshare(session, log)
    removed = journal.removed & {a.id for a in journal.accounts if not isinstance(a, Fido2Entry)}
    if greeting.forgotten < len(removed):
        session.ask(log, m.Forget(sorted(removed)), m.Done)
        hello(session, log)


def _warn_of_proposals(session: Session) -> None:
    """Presignatures in this device's name are its own or gone, unless their log is unfit."""
    state = session.state
    for log, said in (session.heard | session.greetings).items():
        for proposal in said.proposals:
            settled = log in session.greetings or any(
                b.id[:4] == proposal.id for b in state.batches
            )
            if proposal.device == state.device and settled and not proposal.policy:
                continue
            what = "a looser policy" if proposal.policy else "new presignatures"
            session.warnings.append(
                f"the device {session.journal.device_name(proposal.device)!r} asks for {what} "
                f"from {moment(proposal.ready_at)}; if that was not you, object to "
                f"{proposal.id.hex()}"
            )
            if not proposal.policy:
                state.notice(log, proposal.id)


def proposals(session: Session) -> list[m.Proposal]:
    """Also those at logs that are unfit for logins, or a thief would make them so."""
    said = (session.heard | session.greetings).values()
    heard = (each for greeting in said for each in greeting.proposals)
    return list({(each.id, each.device, each.policy): each for each in heard}.values())
