"""Joining a GnuPG home to an account in a store, and parting them."""

import os
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path

from pinfold.cks.account import Account
from pinfold.cks.gnupg import card as cards
from pinfold.cks.gnupg import certificate
from pinfold.cks.gnupg.agent_conf import AgentConf
from pinfold.cks.gnupg.card import SERIAL, SLOTS, Card, Route, Slot
from pinfold.cks.gnupg.logins import Login
from pinfold.cks.gnupg.programs import GnuPG
from pinfold.cks.gnupg.slots import Slots
from pinfold.cks.messages import KeyType
from pinfold.common.files import remove_tree, write_durably
from pinfold.common.locking import exclusive
from pinfold.common.text import is_control
from pinfold.errors import InputError, Refused


class Home:
    """A GnuPG home. All that is ours is in one folder of it, but for two lines of its settings."""

    def __init__(self, path: Path | None) -> None:
        if os.name != "posix":
            raise InputError("GnuPG can be joined to a store only on Linux and macOS")
        self.gnupg = GnuPG(path)
        self.path, self._folder = self.gnupg.home, self.gnupg.home / "pinfold-cks"
        if any(map(is_control, str(self.path))):
            raise InputError("the GnuPG home's name holds a control character, or is not UTF-8")
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is not a folder")

    def earlier(self, store: str, user: str, force: bool) -> Card | None:
        """This account's card, if it is set up. Raises an error if something is in the way."""
        self.gnupg.version()
        AgentConf(self.path).check(force)
        if not (self._folder / cards.FILE).exists():
            return None
        route = (card := cards.load(self._folder)).route
        if (route.store, route.user) == (store, user):
            return card
        if not force:
            raise InputError(
                f"{self.path} is set up for {route.user} at {route.store}; "
                "pass --force to change that"
            )
        return None

    def fill(
        self, card: Card, account: Account, chosen: Mapping[Slot, str | None], generate: bool
    ) -> None:
        """With `generate`, the store makes the keys that a certificate would lack."""
        slots = Slots(card, account)
        named = ((slot, name) for slot in SLOTS if (name := chosen.get(slot)) is not None)
        keys = {slot: slots.candidate(slot, name) for slot, name in named}
        if generate and "sign" not in keys and not card.key_in("sign"):
            slots.generate("sign")  # first, since no subkey may be older
        for slot, key in keys.items():
            slots.choose(slot, key)
        if generate and (primary := card.key_in("sign")):
            is_whole = card.key_in("decrypt") or certificate.has_subkey(self.gnupg, primary)
            if primary.owner == account.user and not is_whole:
                slots.generate("decrypt")

    def join(self, card: Card) -> None:
        """gpg-agent is restarted only if its settings or our program have changed."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._folder.mkdir(mode=0o700, exist_ok=True)
        launcher, script = self._folder / "scdaemon", self._script()
        with exclusive(self._folder / "card.lock"):
            cards.save(self._folder, card)
            if is_new := not launcher.exists() or launcher.read_bytes() != script:
                write_durably(launcher, [script])
            launcher.chmod(0o700)
            if AgentConf(self.path).add(launcher) or is_new:
                self.gnupg.stop_agent()
        if f"S SERIALNO {SERIAL}".encode() not in self.gnupg.agent("LEARN --sendinfo"):
            raise Refused(f"gpg-agent does not run {launcher}; its settings may be overridden")
        self._drop_pointers(keep={key.grip for key in card.keys})

    def certify(self, card: Card, login: Login, uid: str) -> bool:
        """Whether the certificate is new."""
        primary, subkey = card.key_in("sign"), card.key_in("decrypt")
        assert primary
        is_new = not certificate.holding(self.gnupg, primary)
        certificate.make(self.gnupg, self._folder, login, uid, primary, subkey)
        return is_new

    def part(self) -> bool:
        """Whether it was set up. Certificates stay, and so do the keys in the store."""
        if not (AgentConf(self.path).remove() | self._folder.exists()):
            return False
        remove_tree(self._folder)
        self.gnupg.stop_agent()
        self._drop_pointers(keep=set())
        return True

    def _drop_pointers(self, keep: set[str]) -> None:
        """gpg-agent has a file for each key that it has seen on the card, with no secret in it."""
        keys = (
            line.decode(errors="replace").split() for line in self.gnupg.agent("KEYINFO --list")
        )
        for grip in {words[2] for words in keys if words[3:5] == ["T", SERIAL]} - keep:
            self.gnupg.agent(f"DELETE_KEY --force --stub-only {grip}")

    def _script(self) -> bytes:
        command = [sys.executable, "-P", "-m", "pinfold.cks.gnupg.daemon", str(self._folder)]
        return os.fsencode(f"#!/bin/sh\nexec {shlex.join(command)}\n")


def new_card(
    route: Route, earlier: Card | None, type: KeyType | None, remember: int | None
) -> Card:
    """What is not given stays as it was."""
    card = earlier or Card(cards.VERSION, route)
    card.route, card.remember = route, card.remember if remember is None else remember
    if type:
        card.type, card.next_types = type, {}
    return card
