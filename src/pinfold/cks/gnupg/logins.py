"""Asking for the password, and keeping it in memory for a while, as a card stays unlocked."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from pinfold.cks.account import Account
from pinfold.cks.client import stretch
from pinfold.cks.errors import CodeNeeded, WrongPassword
from pinfold.cks.gnupg.card import Card, Route
from pinfold.cks.gnupg.failures import CardError, Code
from pinfold.cks.store import Store
from pinfold.common import randomness
from pinfold.common.pins import canonical_pin
from pinfold.errors import InputError

MAX_PASSWORD = 88  # bytes that gpg-agent passes on whole
_LENT_SECONDS = 300

T = TypeVar("T")
Prompt = Callable[[str], bytes]


@dataclass(frozen=True)
class Login:
    password: bytes = field(repr=False)  # stretched
    session: bytes = field(repr=False)  # which a one-time code lets in for a while

    @staticmethod
    def of(account: Account) -> "Login":
        return Login(account._password, account._session)


class _Resumed(Account):
    """An account ends when its store is closed, but its login can go on."""

    def __init__(self, store: Store, user: str, login: Login, code: str | None) -> None:
        self._client, self.user, self._code = store._client(), user, code
        self._password, self._session = login.password, login.session


class Logins:
    """Shared by all of a daemon's connections, which take turns."""

    def __init__(self, folder: Path, now: Callable[[], float] = time.time) -> None:
        self._folder, self._now, self._turn = folder, now, threading.Lock()
        self._session = randomness.system(16)
        self._kept: tuple[Route, Login, float] | None = None

    def run(self, card: Card, purpose: str, prompt: Prompt, work: Callable[[Account], T]) -> T:
        """The store is closed during each prompt, and afterwards."""
        route = card.route
        whose = f"of {route.user}\nat {route.store}\n{purpose}"
        with self._turn:
            if not (login := self._recall(route)):
                with route.open(self._folder) as store:
                    rounds = store._client().rounds  # which checks the quote, before any prompt
                typed = _typed(prompt(f"Enter the password {whose}"), "password")
                login = Login(stretch(route.user, typed, rounds), self._session)
            try:
                result = self._visit(route, login, None, work)
            except CodeNeeded:
                code = _typed(prompt(f"Enter the one-time code {whose}"), "one-time code")
                result = self._visit(route, login, code.decode(), work)
            if card.remember and not self._kept:
                self._kept = route, login, self._now() + card.remember
            return result

    def lend(self, route: Route, login: Login) -> None:
        """For set-up, whose user has just typed the password and spent a one-time code."""
        self._kept = route, login, self._now() + _LENT_SECONDS

    def forget(self) -> None:
        self._kept, self._session = None, randomness.system(16)

    def _recall(self, route: Route) -> Login | None:
        if (kept := self._kept) and kept[0] == route and self._now() < kept[2]:
            return kept[1]
        self._kept = None
        return None

    def _visit(
        self, route: Route, login: Login, code: str | None, work: Callable[[Account], T]
    ) -> T:
        with route.open(self._folder) as store:
            try:
                return work(_Resumed(store, route.user, login, code))
            except WrongPassword:
                self._kept = None
                raise


def _typed(answer: bytes, what: str) -> bytes:
    """gpg-agent pads its answer with zeros, and cuts one that is too long."""
    typed = answer.partition(b"\0")[0]
    if len(typed) > MAX_PASSWORD:
        raise CardError(Code.BAD_PIN, f"the {what} is over GnuPG's limit of {MAX_PASSWORD} bytes")
    try:
        return canonical_pin(typed.decode(errors="surrogateescape"), what)
    except InputError as error:
        raise CardError(Code.BAD_PIN, str(error)) from None
