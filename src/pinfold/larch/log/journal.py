"""The greeting, and the journal through which a user's devices keep in step (section 9).

Its entries are sealed, so the log learns only how many there are.
"""

from pinfold.common.encoding import Format
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.digests import chained
from pinfold.larch.log import passwords, totp
from pinfold.larch.log.proposals import waiting
from pinfold.larch.log.visit import Visit

_LINK = Format[tuple[bytes, bytes]]("journal's entry", tuple[bytes, bytes])


def hello(visit: Visit, request: m.Hello) -> m.Greeting:
    user, seen = visit.user, request.seen
    chain = _chain(visit, seen)
    for entry in request.entries if user.journal < limits.MAX_JOURNAL else ():
        link = chained(visit.engine, _chain(visit, user.journal), entry), entry
        visit.save(f"journal/{user.journal}", _LINK, link)
        user.journal += 1
    page = range(seen, min(user.journal, seen + limits.JOURNAL_PAGE))
    return m.Greeting(
        chain,
        [visit.load(f"journal/{number}", _LINK)[1] for number in page],
        user.generation,
        user.devices,
        [
            m.Stock(batch.id, batch.next, batch.ready_at * (batch.ready_at > visit.now))
            for batch in user.batches
            if batch.device == visit.device
        ],
        waiting(visit),
        user.passwords,
        user.forgotten,
        totp.prepared_id(visit),
        user.journal >= limits.MAX_JOURNAL,
    )


def forget(visit: Visit, request: m.Forget) -> m.Done:
    passwords.forget(visit, set(request.accounts))
    totp.forget(visit, set(request.accounts))
    return m.Done()


def _chain(visit: Visit, entries: int) -> bytes:
    return visit.find(f"journal/{entries - 1}", _LINK, (b"", b""))[0]
