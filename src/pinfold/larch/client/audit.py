"""Reading the logs' records (section 2.2, step 4)."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from pinfold.common.moments import moment
from pinfold.common.numbers import counted
from pinfold.engines.p256 import InvalidPoint
from pinfold.errors import PinfoldError, ServiceUnavailable, StoreRolledBack
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.client.journal import AccountEntry, Fido2Entry, TotpEntry
from pinfold.larch.client.passwords import point_of
from pinfold.larch.client.presignatures import mark
from pinfold.larch.client.session import Session
from pinfold.larch.errors import LogCheated
from pinfold.larch.records import LOGINS, Kind, Statement, Stored
from pinfold.larch.results import Record
from pinfold.larch.statements import NONCE_SIZE


def audit(session: Session, changes: bool) -> list[Record]:
    """A record that several logs hold is one login.

    Logs that are unfit for logins are read too, or a thief would hide records by making them so.
    """
    holders: dict[Statement, dict[int, str]] = defaultdict(dict)
    witnesses = []
    for log in range(len(session.state.logs)):
        if not isinstance(failure := session.failures.get(log), ServiceUnavailable):
            with suppress(PinfoldError):
                _collect(session, log, holders, changes)
                if not isinstance(failure, StoreRolledBack):
                    witnesses.append(log)
    session.need(session.state.committee.witnesses, "a full audit", witnesses)
    reader = _Reader(session)
    return [reader.read(each, holders[each]) for each in sorted(holders, key=lambda s: s.time)]


def _collect(
    session: Session, log: int, holders: dict[Statement, dict[int, str]], changes: bool
) -> None:
    forged = 0
    for stored in _download(session, log):
        statement = stored.signed.statement
        if statement not in holders and not session.archive.has_signed(stored.signed):
            forged += 1
            continue
        if changes or statement.kind in LOGINS:
            holders[statement][log] = stored.address
        if statement.kind == Kind.PRESIGNATURES:
            _check_offer(session, log, statement)
    if forged:
        session.warnings.append(
            f"the log {session.state.logs[log].address} holds {counted(forged, 'record')} "
            "that no device of yours signed"
        )


def _check_offer(session: Session, log: int, offer: Statement) -> None:
    """A thief may have spent or discarded the presignatures before this device saw them."""
    state, own = session.state, mark(session, log, offer)
    if own in state.accounted:
        return
    state.accounted.append(own)
    when, unseen = moment(offer.time // 1000), (log, offer.body) not in state.noticed
    if unseen and offer.device == state.device:
        session.raise_alarm(
            f"presignatures were dealt in this device's name at {when}, but not by it. Someone may "
            "have a copy of this vault: register your FIDO2 accounts anew"
        )
    elif unseen:
        session.warnings.append(
            f"the device {session.journal.device_name(offer.device)!r} dealt presignatures at "
            f"{when}, unseen by this one; if that was not you, register your FIDO2 accounts anew"
        )
    session.save()


def _download(session: Session, log: int) -> Iterator[Stored]:
    after = ""
    for _ in range(limits.MAX_RECORDS // limits.RECORDS_PAGE + 2):
        page = session.ask(log, m.GetRecords(after), m.Records)
        yield from page.records
        if not (after := page.last):
            return
    raise session.fail(log, LogCheated("its records have no end"))


class _Reader:
    def __init__(self, session: Session) -> None:
        self._session, self._engine, self._journal = session, session.engine, session.hearsay()

    def read(self, statement: Statement, holders: dict[int, str]) -> Record:
        name, site = self._subject(statement.kind, statement.body)
        revokes = statement.kind == Kind.REFRESH and statement.body
        return Record(
            time=statement.time // 1000,
            method="revocation" if revokes else statement.kind.name.lower().replace("_", "-"),
            name=name,
            site=site,
            device=self._journal.device_name(statement.device),
            address=next(iter(holders.values())),
            logs=tuple(self._session.state.logs[log].address for log in holders),
        )

    def _subject(self, kind: Kind, body: bytes) -> tuple[str, str]:
        archive, nonce, ciphertext = self._session.archive, body[:NONCE_SIZE], body[NONCE_SIZE:]
        held = b""
        if kind == Kind.FIDO2 and ciphertext:
            held = archive.fido2_cipher(nonce, ciphertext)
        elif kind == Kind.TOTP and ciphertext:
            held = archive.totp_cipher(nonce, ciphertext)
        elif kind == Kind.PASSWORD:
            with suppress(InvalidPoint):
                c1, c2 = self._engine.point(body[:33]), self._engine.point(body[33:])
                held = (c2 - self._engine.sums([(archive.password_key, c1)])[0]).encode()
        elif kind in (Kind.NEW_DEVICE, Kind.REFRESH):
            devices = (body[at : at + 4] for at in range(0, len(body), 4))
            return ", ".join(map(self._journal.device_name, devices)), ""
        elif kind not in LOGINS:
            return body.hex(), ""
        if not (found := self._accounts.get((kind, held))):
            return "(an account that this vault does not know)", ""
        name = " or ".join(dict.fromkeys(account.name for account in found))
        if len(found) > len({account.id for account in found}):
            self._session.warnings.append(
                f"one account is listed under two names, {name}, as only a thief would list it"
            )
        return name, " or ".join(dict.fromkeys(account.site for account in found))

    @cached_property
    def _accounts(self) -> dict[tuple[Kind, bytes], list[AccountEntry]]:
        """By what a record holds. For FIDO2 that is the site, and not the account there."""
        accounts = defaultdict[tuple[Kind, bytes], list[AccountEntry]](list)
        for account in self._journal.accounts:
            if isinstance(account, Fido2Entry):
                accounts[Kind.FIDO2, self._engine.sha256(account.site.encode())].append(account)
            elif isinstance(account, TotpEntry):
                accounts[Kind.TOTP, account.id].append(account)
            else:
                accounts[Kind.PASSWORD, point_of(account.id).encode()].append(account)
        return accounts
