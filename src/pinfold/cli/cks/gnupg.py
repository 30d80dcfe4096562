"""Letting GnuPG use a store as its smart card."""

from dataclasses import replace
from functools import partial
from os.path import expanduser
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.cks.connection import Login
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_table, report, say
from pinfold.cli.paths import folder_or_url
from pinfold.cli.values import option, period_of
from pinfold.common.prompts import ask_secret
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.cks.gnupg.card import Card, Route, Slot
    from pinfold.cks.gnupg.install import Home
    from pinfold.cks.messages import KeyType

Homedir = Annotated[Path | None, option("DIR", "GnuPG's home. Default: the one that gpg uses.")]


def _key_option(use: str) -> object:
    return option("ID", f"A key to {use} with: an id, or the label of your own.")


def gpg_setup(
    me: Login,
    homedir: Homedir = None,
    uid: Annotated[
        str | None, option("'NAME <EMAIL>'", "Make a certificate, and any key it lacks.")
    ] = None,
    type: Annotated[
        str | None,
        typer.Option("--type", metavar="TYPE", help="Of new keys: p256, the default, or rsa3072."),
    ] = None,
    sign_key: Annotated[str | None, _key_option("sign")] = None,
    decrypt_key: Annotated[str | None, _key_option("decrypt")] = None,
    auth_key: Annotated[str | None, _key_option("log in over SSH")] = None,
    remember: Annotated[
        str | None, option("TIME", "How long a password is kept. Default: 10 min.")
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Take the place of another scdaemon, store or user.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Make the store GnuPG's smart card. It is safe to run again."""
    from pinfold.cks.account import user_name
    from pinfold.cks.gnupg import certificate, install, logins
    from pinfold.service.places import address_of

    uid = None if uid is None else certificate.user_id(uid)
    settings = _key_type(type), _seconds(remember)
    home = install.Home(homedir)
    me = replace(me, store=address_of(folder_or_url(me.store)), user=user_name(me.user))
    if earlier := home.earlier(me.store, me.user, force):
        me = _as_before(me, earlier.route)
    with me.patient() as store:
        me = replace(me, fingerprint=store.identity().fingerprint)
    if len((password := ask_secret("password")).strip().encode()) > logins.MAX_PASSWORD:
        raise InputError(
            f"the password is over GnuPG's limit of {logins.MAX_PASSWORD} bytes; "
            "`pinfold cks add-password` adds a shorter one"
        )
    card = install.new_card(_route(me), earlier, *settings)
    chosen: dict[Slot, str | None] = {"sign": sign_key, "decrypt": decrypt_key, "auth": auth_key}
    with me.patient() as store:
        account = store.account(me.user, password, code=partial(ask_secret, "one-time code"))
        home.fill(card, account, chosen, generate=uid is not None)
    home.join(card)
    if uid is not None and not home.certify(card, logins.Login.of(account), uid):
        say("The certificate exists, and keeps its names; `gpg --quick-add-uid` adds one.")
    _show(home, card, json)


def gpg_remove(homedir: Homedir = None, json: JsonFlag = False) -> None:
    """Undo gpg-setup. The keys stay in the store, and the certificates in the keyring."""
    from pinfold.cks.gnupg.install import Home

    removed = (home := Home(homedir)).part()
    say(f"{home.path} {'no longer uses' if removed else 'was not set up for'} a store.")
    report({"homedir": str(home.path), "removed": removed}, json)


def _key_type(text: str | None) -> "KeyType | None":
    from pinfold.cks.messages import KEY_TYPES
    from pinfold.common.arguments import among

    return None if text is None else among(KEY_TYPES, text, "a key's type")


def _seconds(period: str | None) -> int | None:
    from pinfold.cks.gnupg.card import MAX_REMEMBER

    if period is not None and period_of(period) > MAX_REMEMBER:
        raise InputError(f"a password is kept for at most {MAX_REMEMBER // 86_400} days")
    return None if period is None else period_of(period)


def _as_before(me: Login, route: "Route") -> Login:
    """So a store that has changed is refused, unless its new fingerprint is given."""
    return replace(
        me,
        fingerprint=me.fingerprint or route.fingerprint,
        enclave=me.enclave or route.enclave,
        ca_file=me.ca_file or (Path(route.ca_file) if route.ca_file else None),
        anchor_dir=me.anchor_dir or (Path(route.anchor_dir) if route.anchor_dir else None),
    )


def _route(me: Login) -> "Route":
    from pinfold.cks.gnupg.card import Route

    assert me.fingerprint
    ca_file, anchor_dir = (
        str(Path(expanduser(path)).absolute()) if path else None
        for path in (me.ca_file, me.anchor_dir)
    )
    patience = period_of(me.wait)
    return Route(me.store, me.user, me.fingerprint, me.enclave, ca_file, anchor_dir, patience)


def _show(home: "Home", card: "Card", json: bool) -> None:
    from pinfold.cks.gnupg import certificate
    from pinfold.cks.gnupg.card import SLOTS

    route = card.route
    slots = {
        slot: {
            "key_id": key.key_id,
            "type": key.type,
            "label": key.label,
            "certificate": certificate.holding(home.gnupg, key),
        }
        for slot in SLOTS
        if (key := card.key_in(slot))
    }
    say(f"{home.path} uses the keys of {route.user} at {route.store}.")
    say(f"The store's fingerprint is {route.fingerprint}.")
    if not slots:
        say("There are none yet: run this with --uid, or use `generate` in `gpg --card-edit`.")
    elif not any(each["certificate"] for each in slots.values()):
        say("They have no certificate here: `gpg --import` theirs, or run this with --uid.")
    if json:
        print_json({"homedir": str(home.path), "fingerprint": route.fingerprint, "slots": slots})
    elif slots:
        rows = [(slot, *(cell or "" for cell in each.values())) for slot, each in slots.items()]
        print_table(("Slot", "Id", "Type", "Label", "Certificate"), rows)
