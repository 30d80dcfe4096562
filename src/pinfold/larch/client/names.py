"""The names of accounts and devices. They are text, and no log sees them."""

import unicodedata
from typing import TypeVar

from pinfold.common.names import unknown
from pinfold.common.text import canonical_text, is_control
from pinfold.errors import InputError
from pinfold.larch.client.journal import AccountEntry, Journal
from pinfold.larch.errors import UnknownAccount
from pinfold.larch.limits import MAX_NAME

A = TypeVar("A", bound=AccountEntry)


def canonical(text: str, what: str = "an account's name", *, least: int = 1) -> str:
    return canonical_text(text, what, least, MAX_NAME)


def tidied(text: str) -> str:
    """For a name that a site chose, which is no reason to refuse it."""
    kept = "".join(" " if is_control(char) else char for char in text)
    return unicodedata.normalize("NFC", kept)[:MAX_NAME].strip()


def find(journal: Journal, kind: type[A], name: str) -> A:
    """The oldest, if two devices chose one name at once."""
    name, accounts = canonical(name), journal.live(kind)
    for account in accounts:
        if account.name == name:
            return account
    if not accounts:
        raise UnknownAccount(f"the vault has no {kind.method} account")
    names = [account.name for account in accounts]
    raise UnknownAccount(str(unknown(f"{kind.method} account", name, names, most=5)))


def check_free(journal: Journal, kind: type[AccountEntry], name: str) -> None:
    if any(account.name == name for account in journal.live(kind)):
        raise InputError(f"there is a {kind.method} account named {name!r} already")
