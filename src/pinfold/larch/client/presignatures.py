"""Dealing presignatures, and making sure that none is used twice (sections 3.3 and 9).

Each batch is for one device and one quorum. The logs count through it, and so does the device.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from pinfold.common.moments import moment
from pinfold.errors import PinfoldError
from pinfold.larch import messages as m
from pinfold.larch.client.session import Means, Session
from pinfold.larch.client.state import OwnBatch
from pinfold.larch.errors import LogCheated, OutOfPresignatures
from pinfold.larch.quorums import Quorum
from pinfold.larch.records import Kind, Statement
from pinfold.primitives import split_ecdsa

BATCHES = 10  # for each quorum in one offer, so that some can be handed to another device
LOW = 0.2  # of a quorum's share of the stock, at which more are dealt


def deal(
    means: Means, name: bytes, quorums: Iterable[Quorum], each: int
) -> tuple[list[OwnBatch], dict[int, list[m.Batch]]]:
    """The client's batches, and each log's. The client must then forget the logs'."""
    own, theirs = list[OwnBatch](), defaultdict(list)
    for quorum in quorums:
        for count in filter(None, ((each + extra) // BATCHES for extra in range(BATCHES))):
            id, seeds = name + len(own).to_bytes(2), [means.rng(16) for _ in range(len(quorum) + 1)]
            stored = split_ecdsa.deal(means.engine, seeds, count)
            own.append(OwnBatch(id, quorum, seeds[-1], count, 0))
            for party, log in enumerate(quorum):
                theirs[log].append(m.Batch(id, quorum, seeds[party], stored[party]))
    return own, theirs


def offer(session: Session, quorums: list[Quorum], each: int) -> int:
    """Returns when the new presignatures can be used."""
    name, batches = session.rng(4), session.state.batches
    own, theirs = deal(session.means, name, quorums, each)
    # Until every log has answered, the vault lists them as given up.
    first = len(batches)
    signed = session.signed(Kind.PRESIGNATURES, name)
    session.state.accounted += [mark(session, log, signed.statement) for log in theirs]
    batches += [OwnBatch(b.id, b.quorum, bytes(16), b.count, b.count) for b in own]
    session.save()
    replies = [session.ask(log, m.Offer(signed, theirs[log]), m.Scheduled) for log in theirs]
    batches[first:] = own
    session.save()
    return max(reply.ready_at for reply in replies)


def mark(session: Session, log: int, offer: Statement) -> bytes:
    return session.engine.hash("larch/offer", bytes([log]), offer.message())[:16]


def top_up(session: Session) -> int | None:
    """Deals more for each quorum that runs low. A log that refuses is left out of the next try."""
    state = session.state
    each = -(-state.stock // len(state.committee.quorums))
    while low := [
        quorum
        for quorum in state.committee.quorums
        if session.greetings.keys() >= set(quorum)
        and sum(batch.left for batch in state.batches if batch.quorum == quorum) <= LOW * each
    ]:
        try:
            return offer(session, low, each)
        except PinfoldError as error:
            session.warnings.append(f"presignatures run low, and more were refused: {error}")
    return None


def reconcile(session: Session) -> None:
    """Gives up each batch that a log has lost or wound back, and has the logs do the same."""
    state, offers = session.state, _offers(session)
    for batch in (batch for batch in state.batches if batch.left):
        stocks = {log: offers[log].get(batch.id) for log in batch.quorum if log in offers}
        for log, stock in stocks.items():
            if stock and stock.next < batch.next:
                session.fail(log, LogCheated("it offers a presignature that has been used"))
        if not all(stock and batch.next <= stock.next < batch.count for stock in stocks.values()):
            batch.give_up()
    for log, offered in offers.items():
        own = {batch.id: batch for batch in state.batches if log in batch.quorum}
        _raise_alarm(session, log, [stock for id, stock in offered.items() if id not in own])
        unwanted = [id for id in offered if id not in own or not own[id].left]
        if unwanted and log in session.greetings:
            session.save()  # the alarm must outlast its cause
            with suppress(PinfoldError):
                session.ask(log, m.Discard(unwanted), m.Done)
    state.batches = [
        batch
        for batch in state.batches
        if batch.left or any(log not in offers or batch.id in offers[log] for log in batch.quorum)
    ]


def ready(session: Session) -> dict[Quorum, tuple[OwnBatch, int]]:
    """The next presignature of each quorum that can sign now."""
    found: dict[Quorum, tuple[OwnBatch, int]] = {}
    for batch, index, ready_at in usable(session):
        if not ready_at:
            found.setdefault(batch.quorum, (batch, index))
    return found


def usable(session: Session) -> list[tuple[OwnBatch, int, int]]:
    """Each batch whose logs are all there, its next presignature, and when that is ready, or 0."""
    offers, found = _offers(session), []
    for batch in session.state.batches:
        stocks = [s for log in batch.quorum if (s := offers.get(log, {}).get(batch.id))]
        if batch.left and len(stocks) == len(batch.quorum):
            index = max(batch.next, *(stock.next for stock in stocks))
            found.append((batch, index, max(stock.ready_at for stock in stocks)))
    return found


def none_left(session: Session, dealt: int | None) -> OutOfPresignatures:
    """`dealt` is what `top_up` has just returned."""
    times = [ready_at for _, _, ready_at in usable(session)] + [dealt] * (dealt is not None)
    when = min(filter(None, times), default=0)
    error = OutOfPresignatures(
        f"there are no presignatures for now; FIDO2 logins resume at {moment(when)}"
        if when
        else "; ".join(["there are no presignatures", *session.warnings])
    )
    error.resumes_at = when
    return error


def _offers(session: Session) -> dict[int, dict[bytes, m.Stock]]:
    return {log: {s.batch: s for s in said.stock} for log, said in session.greetings.items()}


def _raise_alarm(session: Session, log: int, strangers: list[m.Stock]) -> None:
    if not strangers:
        return
    in_time = all(stock.ready_at for stock in strangers)
    for name in {stock.batch[:4] for stock in strangers}:
        session.state.notice(log, name)
    session.raise_alarm(
        f"the log {session.state.logs[log].address} had presignatures in this device's name that "
        "it never dealt, so someone may have a copy of this vault. They are discarded"
        + ("" if in_time else ", but could be used: register your FIDO2 accounts anew")
    )
