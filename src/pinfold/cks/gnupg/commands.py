"""scdaemon's commands, as gpg-agent sends them over one connection."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import takewhile
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote_plus

from pinfold.cks.account import Account
from pinfold.cks.gnupg import card as cards
from pinfold.cks.gnupg import failures, formats
from pinfold.cks.gnupg.assuan import MAX_DATA, Hangup, Line
from pinfold.cks.gnupg.attributes import attributes, find, listed
from pinfold.cks.gnupg.card import SERIAL, SLOTS, Card, CardKey, Slot
from pinfold.cks.gnupg.failures import Absent, CardError, Code
from pinfold.cks.gnupg.logins import Login, Logins
from pinfold.cks.gnupg.slots import Slots
from pinfold.errors import InputError

T = TypeVar("T")

LEND = "PINFOLD_LEND"
_USAGES = {"sign": "s", "encr": "e", "auth": "a"}


@dataclass(frozen=True)
class Shared:
    """By all of a daemon's connections."""

    folder: Path
    logins: Logins
    version: str  # GnuPG's own, since gpg warns of a daemon that is older
    socket: Path | None = None
    stop: Callable[[], object] = lambda: None


@dataclass(frozen=True)
class Arguments:
    options: dict[str, str]
    words: list[str]

    @staticmethod
    def of(words: list[str]) -> "Arguments":
        """Options come first."""
        flags = [word[2:].partition("=") for word in takewhile(lambda w: w[:2] == "--", words)]
        rest = words[len(flags) :]
        return Arguments({name: value for name, _, value in flags}, rest)

    def __getitem__(self, index: int) -> str:
        if index >= len(self.words):
            raise InputError("the command lacks an argument")
        return self.words[index]


class Conversation:
    def __init__(self, line: Line, shared: Shared) -> None:
        self._line, self._shared, self._data = line, shared, b""
        self._commands: dict[str, Callable[[Arguments], None]] = {
            "CHECKPIN": self._check_password,
            "GENKEY": self._generate,
            "GETATTR": self._get_attribute,
            "GETINFO": self._get_info,
            "KEYINFO": self._key_info,
            "LEARN": self._learn,
            "PASSWD": self._change_password,
            "PKAUTH": self._sign,
            "PKDECRYPT": self._decrypt,
            "PKSIGN": self._sign,
            "READKEY": self._read_key,
            "RESET": self._reset,
            "RESTART": self._restart,
            "SERIALNO": self._serial_number,
            "SETATTR": self._set_attribute,
            "SETDATA": self._set_data,
            "SWITCHCARD": self._serial_number,
            "WRITEKEY": self._import,
            LEND: self._lend,
        }

    def run(self) -> None:
        """Until the other end leaves."""
        try:
            self._line.ok()
            while True:
                self._answer()
        except Hangup:
            return

    def _answer(self) -> None:
        try:
            name, *words = self._line.receive().decode("ascii", "replace").split() or [""]
            if command := self._commands.get(name := name.upper()):
                command(Arguments.of(words))
            elif name not in ("OPTION", "NOP", "BYE", "KILLSCD"):
                raise Absent(Code.UNKNOWN_COMMAND, "a store has no such command")
        except Hangup:
            raise
        except Exception as error:
            if not isinstance(error, Absent):
                failures.record(self._shared.folder, error)
            return self._line.error(failures.code_of(error), failures.cause_of(error))
        self._line.ok()
        if name == "KILLSCD":
            self._shared.stop()
        if name in ("BYE", "KILLSCD"):
            raise Hangup
        return None

    def _get_info(self, given: Arguments) -> None:
        match given[0]:
            case "version":
                self._line.data(self._shared.version.encode())
            case "pid":
                self._line.data(b"%d" % os.getpid())
            case "socket_name" if self._shared.socket:
                self._line.data(os.fsencode(self._shared.socket))
            case "card_list":
                self._line.status("SERIALNO", SERIAL)
            case "all_active_apps" | "active_apps":
                self._line.status("SERIALNO", SERIAL, "openpgp")
            case _:
                raise Absent(Code.NOT_SUPPORTED, "a store has no such information")

    def _serial_number(self, given: Arguments) -> None:
        if given.options.get("demand", SERIAL).upper() != SERIAL:
            raise Absent(Code.CARD_NOT_PRESENT, "the store is this GnuPG home's only card")
        self._line.status("SERIALNO", SERIAL)

    def _learn(self, given: Arguments) -> None:
        card = self._card()
        if "keypairinfo" not in given.options:
            for name, lines in attributes(card, failures.logged(self._shared.folder)).items():
                for fields in () if name.startswith("$") else lines:
                    self._line.status(name, *fields)
        for each in listed(card):
            self._line.status("KEYPAIRINFO", *each.pair_info())

    def _get_attribute(self, given: Arguments) -> None:
        known = attributes(self._card(), failures.logged(self._shared.folder))
        if (name := given[0]) not in known:
            raise Absent(Code.NOT_SUPPORTED, "a store has no such attribute")
        for fields in known[name]:
            self._line.status(name, *fields)

    def _set_attribute(self, given: Arguments) -> None:
        """The slot keeps its key. The type is for the next one."""
        if given[0] != "KEY-ATTR":
            raise CardError(Code.NOT_SUPPORTED, f"a store does not keep a card's {given[0]:.40}")
        value = Arguments.of(unquote_plus(" ".join(given.words[1:])).split())
        types = {name: type for type, name in formats.NAMES.items()}
        types["NIST P-256"] = "p256"
        if not (type := types.get(name := " ".join(value.words[2:]))):
            raise CardError(Code.PUBKEY_ALGO, f"a store has rsa3072 and nistp256, not {name:.40}")
        with cards.changing(self._shared.folder) as card:
            card.next_types[_slot(value[0])] = type

    def _key_info(self, given: Arguments) -> None:
        if "list" in given.options:
            usage = _USAGES.get(given.options["list"], "")
            found = [each for each in listed(self._card()) if usage in each.usage]
            found = [each for each in found if usage != "a" or each.reference == "OPENPGP.3"]
        elif one := find(self._card(), given[0]):
            found = [one]
        else:
            raise Absent(Code.NOT_FOUND, "the card has no such key")
        for each in found:
            fields = each.key.grip, "T", SERIAL, each.reference, each.usage
            if "data" in given.options:
                self._line.data(f"{' '.join(fields)}\n".encode())
            else:
                self._line.status("KEYINFO", *fields)

    def _read_key(self, given: Arguments) -> None:
        if not (found := find(self._card(), given[0])):
            raise Absent(Code.NOT_FOUND, "the card has no such key")
        if given.options.keys() & {"info", "info-only"}:
            self._line.status("KEYPAIRINFO", *found.pair_info())
        if "info-only" not in given.options:
            self._line.data(formats.public_sexp(found.key.public))

    def _set_data(self, given: Arguments) -> None:
        earlier, self._data = self._data if "append" in given.options else b"", b""
        try:
            data = earlier + bytes.fromhex("".join(given.words))
        except ValueError:
            raise InputError("the data is not in hexadecimal") from None
        if len(data) > MAX_DATA:
            raise CardError(Code.TOO_LARGE, f"the data is over the limit of {MAX_DATA:,} bytes")
        self._data = data

    def _sign(self, given: Arguments) -> None:
        key, (digest, hash) = self._key(given[0]), formats.digest_in(self._data)
        signature = self._in_store(
            f"to sign with the key {key.label or key.key_id}",
            lambda account: account.sign_digest(key.key_id, digest, hash=hash),
        )
        self._line.data(formats.card_signature(key.type, signature))

    def _decrypt(self, given: Arguments) -> None:
        key = self._key(given[0])
        ciphertext = formats.store_ciphertext(key.type, self._data)
        plaintext = self._in_store(
            f"to decrypt with the key {key.label or key.key_id}",
            lambda account: account.decrypt(key.key_id, ciphertext, padding="pkcs1"),
        )
        self._line.status("PADDING", 0)
        self._line.data(formats.card_plaintext(key.type, plaintext))

    def _generate(self, given: Arguments) -> None:
        slot, created = self._free_slot(given), _time(given.options.get("timestamp"))
        key = self._change("to make a key", lambda slots: slots.generate(slot, created))
        self._line.status("KEY-FPR", SLOTS.index(slot) + 1, key.fingerprint(slot))
        self._line.status("KEY-CREATED-AT", key.created)

    def _import(self, given: Arguments) -> None:
        slot = self._free_slot(given)
        private, created = formats.private_key(self._line.inquire("KEYDATA"))
        self._change("to import a key", lambda slots: slots.take(slot, private, created))

    def _check_password(self, _: Arguments) -> None:
        """This also brings in what other devices have put in the slots."""
        self._change("to list the keys", lambda slots: None)

    def _change_password(self, given: Arguments) -> None:
        if "clear" not in given.options:
            raise CardError(Code.NOT_SUPPORTED, "`pinfold cks reset-password` changes the password")
        self._shared.logins.forget()

    def _reset(self, given: Arguments) -> None:
        self._restart(given)
        self._shared.logins.forget()

    def _restart(self, _: Arguments) -> None:
        self._data = b""

    def _lend(self, given: Arguments) -> None:
        try:
            login = Login(bytes.fromhex(given[0]), bytes.fromhex(given[1]))
        except ValueError:
            raise InputError("a login is two words in hexadecimal") from None
        self._shared.logins.lend(self._card().route, login)

    def _card(self) -> Card:
        return cards.load(self._shared.folder)

    def _key(self, name: str) -> CardKey:
        if not (found := find(self._card(), name)):
            raise CardError(Code.NO_SECKEY, f"the card has no key {name:.50}")
        return found.key

    def _free_slot(self, given: Arguments) -> Slot:
        if self._card().key_in(slot := _slot(given[0])) and "force" not in given.options:
            raise CardError(Code.EXISTS, f"the {slot} slot has a key already")
        return slot

    def _in_store(self, purpose: str, work: Callable[[Account], T]) -> T:
        return self._shared.logins.run(self._card(), purpose, self._prompt, work)

    def _change(self, purpose: str, work: Callable[[Slots], T]) -> T:
        def change(account: Account) -> T:
            with cards.changing(self._shared.folder) as card:
                return work(Slots(card, account))

        return self._in_store(purpose, change)

    def _prompt(self, text: str) -> bytes:
        """Two bars first make gpg-agent show the text as it is."""
        return self._line.inquire("NEEDPIN", f"||{text}")


def _slot(name: str) -> Slot:
    if (number := name.upper().removeprefix("OPENPGP.")) not in ("1", "2", "3"):
        raise InputError(f"a slot is 1, 2 or 3, not {name:.40}")
    return SLOTS[int(number) - 1]


def _time(text: str | None) -> int:
    if text is None:
        return int(time.time())
    try:
        seconds = int(datetime.strptime(text, "%Y%m%dT%H%M%S").replace(tzinfo=UTC).timestamp())
    except ValueError:
        seconds = -1
    if not 0 <= seconds <= formats.MAX_TIME:
        raise InputError(f"{text:.40} is not a time that OpenPGP has, such as 20300131T120000")
    return seconds
