"""Going on with a log that has been put back from an old copy."""

from contextlib import suppress

from pinfold.errors import Conflict, StoreRolledBack
from pinfold.larch import messages as m
from pinfold.larch.client import greeting
from pinfold.larch.client.journal import PasswordEntry
from pinfold.larch.client.session import Session
from pinfold.larch.digests import list_digest


def resync(session: Session, skip: list[int]) -> list[str]:
    """Gives such logs the journal and the passwords' ids again. Returns their addresses."""
    state = session.state
    behind = [log for log, why in session.failures.items() if isinstance(why, StoreRolledBack)]
    for log in behind:
        known = state.logs[log]
        known.seen, known.chain, known.unsent = 0, b"", list(range(len(state.journal)))
    session.failures.clear()
    greeting.greet(session, skip)
    session.need(1, "resync")
    ids = session.journal.ids(PasswordEntry)
    for log, said in list(session.greetings.items()):
        for id in ids if said.passwords != list_digest(session.engine, ids) else ():
            with suppress(Conflict):
                session.ask(log, m.AddPassword(id), m.Multiplied, harmless=Conflict)
    return [state.logs[log].address for log in behind]
