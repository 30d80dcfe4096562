"""A vault's accounts: registering, logging in and auditing, for each of the three methods."""

from collections.abc import Mapping
from typing import Any

from pinfold.common.names import unknown
from pinfold.common.numbers import check_whole
from pinfold.errors import InputError
from pinfold.larch import limits, webauthn
from pinfold.larch.client import audit, greeting, names, passwords, totp
from pinfold.larch.client.authenticator import Authenticator
from pinfold.larch.client.base import Base
from pinfold.larch.client.journal import (
    AccountEntry,
    Fido2Entry,
    PasswordEntry,
    Removal,
    TotpEntry,
)
from pinfold.larch.otpauth import read_token
from pinfold.larch.results import Account, Code, Record

_METHODS = {kind.method: kind for kind in (Fido2Entry, TotpEntry, PasswordEntry)}


class Logins(Base):
    def add_fido2(
        self, options: Mapping[str, Any], origin: str, *, name: str | None = None
    ) -> dict[str, Any]:
        """Answers a site's options for `navigator.credentials.create`, both as WebAuthn's JSON."""
        name = None if name is None else names.canonical(name)
        with self._session() as session:
            if name:
                names.check_free(session.journal, Fido2Entry, name)
            return webauthn.register(Authenticator(session, name), options, origin)

    def fido2(
        self, options: Mapping[str, Any], origin: str, *, name: str | None = None
    ) -> dict[str, Any]:
        """Answers its options for `navigator.credentials.get`. `name` chooses among accounts."""
        with self._session() as session:
            only = None if name is None else names.find(session.journal, Fido2Entry, name)
            if only and only.site != (site := webauthn.read_login(options, origin).caller.rp_id):
                raise InputError(f"the account {only.name!r} is for {only.site}, not for {site}")
            return webauthn.authenticate(Authenticator(session, None, only), options, origin)

    def add_totp(
        self,
        name: str,
        secret: str,
        *,
        algorithm: str | None = None,
        digits: int | None = None,
        period: int | None = None,
    ) -> Account:
        """`secret` is base32 or an otpauth:// URI. The defaults are SHA1, 6 digits and 30 s."""
        name, token = names.canonical(name), read_token(secret, algorithm, digits, period)
        with self._session() as session:
            names.check_free(session.journal, TotpEntry, name)
            site, user = names.tidied(token.issuer), names.tidied(token.user)
            entry = totp.register(session, name, site, user, token)
            greeting.publish(session)
            return _account(entry)

    def prepare_totp(self) -> None:
        """Does now the slow part of the next TOTP login, whichever account it is for."""
        with self._session() as session:
            totp.prepare(session)

    def totp(self, name: str) -> Code:
        with self._session() as session:
            account = names.find(session.journal, TotpEntry, name)
            code, time = totp.code(session, account)
            return Code(code, time, time - time % account.period + account.period)

    def add_password(
        self,
        name: str,
        password: str | None = None,
        *,
        site: str = "",
        user: str = "",
        length: int = 20,
        symbols: bool = True,
    ) -> str:
        """Imports a password, or else generates one of that `length`. Returns it."""
        name = names.canonical(name)
        site = names.canonical(site, "a site", least=0)
        user = names.canonical(user, "a user's name", least=0)
        check_whole("a password's length", length, 8, limits.MAX_PASSWORD)
        if password is not None:
            _check_password(password)
        with self._session() as session:
            names.check_free(session.journal, PasswordEntry, name)
            password = password or passwords.generate(length, symbols, session.rng)
            passwords.register(session, name, site, user, password)
            greeting.publish(session)
            return password

    def password(self, name: str) -> str:
        with self._session() as session:
            return passwords.password(session, names.find(session.journal, PasswordEntry, name))

    def accounts(self) -> list[Account]:
        """Oldest first. With no log to ask, those that this device knows."""
        with self._session() as session:
            return list(map(_account, session.journal.live(AccountEntry)))

    def remove(self, method: str, name: str) -> None:
        """For good, and on every device. The account's records stay."""
        if method not in _METHODS:
            raise unknown("method", str(method), list(_METHODS))
        with self._session() as session:
            account = names.find(session.journal, _METHODS[method], name)
            session.need_all("removing an account")
            session.note(Removal(account.id))
            greeting.greet(session, skip=list(session.failures))

    def audit(self, *, changes: bool = False) -> list[Record]:
        """Every login, oldest first. With `changes`, also each change of devices or policy."""
        with self._session() as session:
            return audit.audit(session, changes)


def _account(entry: AccountEntry) -> Account:
    return Account(entry.method, entry.name, entry.site, entry.user, entry.id)


def _check_password(password: str) -> None:
    try:
        size = len(password.encode()) if isinstance(password, str) else 0
    except UnicodeError:
        size = 0
    if not 0 < size <= limits.MAX_PASSWORD:
        raise InputError(f"a password is UTF-8 text of 1 to {limits.MAX_PASSWORD:,} bytes")
