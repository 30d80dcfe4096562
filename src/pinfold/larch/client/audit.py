"""Reading the logs' records (section 2.2, step 4)."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from pinfold.common.numbers import counted
from pinfold.engines.p256 import InvalidPoint, Point
from pinfold.errors import PinfoldError
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.client.journal import AccountEntry, Fido2Entry, PasswordEntry, TotpEntry
from pinfold.larch.client.passwords import point_of
from pinfold.larch.client.session import Session
from pinfold.larch.errors import LogCheated
from pinfold.larch.records import LOGINS, Kind, Statement, Stored
from pinfold.larch.results import Record
from pinfold.larch.statements import NONCE_SIZE


def audit(session: Session, changes: bool) -> list[Record]:
    """A record that several logs hold is one login."""
    holders: dict[Statement, dict[int, str]] = defaultdict(dict)
    for log in sorted(session.greetings):
        forged = 0
        with suppress(PinfoldError):
            for stored in _download(session, log):
                statement = stored.signed.statement
                if statement not in holders and not session.archive.has_signed(stored.signed):
                    forged += 1
                elif changes or statement.kind in LOGINS:
                    holders[statement][log] = stored.address
        if forged:
            session.warnings.append(
                f"the log {session.state.logs[log].address} holds {counted(forged, 'record')} "
                "that no device of yours signed"
            )
    session.need(session.state.committee.witnesses, "a full audit")
    reader = _Reader(session)
    return [reader.read(each, holders[each]) for each in sorted(holders, key=lambda s: s.time)]


def _download(session: Session, log: int) -> Iterator[Stored]:
    after = ""
    for _ in range(limits.MAX_RECORDS // limits.RECORDS_PAGE + 2):
        try:
            page = session.ask(log, m.GetRecords(after), m.Records)
        except PinfoldError as error:
            raise session.fail(log, error) from None
        yield from page.records
        if not (after := page.last):
            return
    raise session.fail(log, LogCheated("its records have no end"))


class _Reader:
    def __init__(self, session: Session) -> None:
        self._session, self._engine, self._journal = session, session.engine, session.journal

    def read(self, statement: Statement, holders: dict[int, str]) -> Record:
        name, site = self._subject(statement.kind, statement.body)
        return Record(
            time=statement.time // 1000,
            method=statement.kind.name.lower().replace("_", "-"),
            name=name,
            site=site,
            device=self._journal.device_name(statement.device),
            address=next(iter(holders.values())),
            logs=tuple(self._session.state.logs[log].address for log in holders),
        )

    def _subject(self, kind: Kind, body: bytes) -> tuple[str, str]:
        archive, nonce, ciphertext = self._session.archive, body[:NONCE_SIZE], body[NONCE_SIZE:]
        found: list[AccountEntry] = []
        if kind == Kind.FIDO2 and ciphertext:
            found = self._sites.get(archive.fido2_cipher(nonce, ciphertext), [])
        elif kind == Kind.TOTP and ciphertext:
            account = self._journal.accounts.get(archive.totp_cipher(nonce, ciphertext))
            found = [account] if isinstance(account, TotpEntry) else []
        elif kind == Kind.PASSWORD:
            with suppress(InvalidPoint, KeyError):
                c1, c2 = self._engine.point(body[:33]), self._engine.point(body[33:])
                found = [self._points[c2 - self._engine.sums([(archive.password_key, c1)])[0]]]
        elif kind in (Kind.NEW_DEVICE, Kind.REFRESH):
            devices = (body[at : at + 4] for at in range(0, len(body), 4))
            return ", ".join(map(self._journal.device_name, devices)), ""
        elif kind not in LOGINS:
            return body.hex(), ""
        if not found:
            return "(an account that this vault does not know)", ""
        return " or ".join(dict.fromkeys(account.name for account in found)), found[0].site

    @cached_property
    def _sites(self) -> dict[bytes, list[AccountEntry]]:
        """A FIDO2 record names the site, as its signature does, and not the account there."""
        sites = defaultdict(list)
        for account in self._journal.accounts.values():
            if isinstance(account, Fido2Entry):
                sites[self._engine.sha256(account.site.encode())].append(account)
        return dict(sites)  # type: ignore[arg-type]

    @cached_property
    def _points(self) -> dict[Point, AccountEntry]:
        accounts = self._journal.accounts.values()
        return {point_of(each.id): each for each in accounts if isinstance(each, PasswordEntry)}
