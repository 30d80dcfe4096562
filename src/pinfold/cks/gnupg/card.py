"""What one GnuPG home knows of its store, so that gpg can list keys without a password."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
from cryptography.exceptions import UnsupportedAlgorithm
from msgspec import Meta, Struct, field

from pinfold.cks.gnupg import formats
from pinfold.cks.gnupg.failures import CardError, Code
from pinfold.cks.messages import KeyType
from pinfold.cks.store import Store
from pinfold.common.encoding import check_version
from pinfold.common.files import write_durably
from pinfold.common.locking import exclusive
from pinfold.common.user_files import read_text
from pinfold.errors import InputError

VERSION = 1
FILE = "card.json"
MAX_SIZE = 2**22
MAX_REMEMBER = 7 * 86_400

# An OpenPGP card of version 3.4, from the range that needs no registration. It is the same for
# every store, so that GnuPG's pointers to the card outlast a migration.
SERIAL = "D276000124010304FFFE434B53310000"

Slot = Literal["sign", "decrypt", "auth"]
SLOTS: tuple[Slot, ...] = get_args(Slot)


class CardKey(Struct, frozen=True, forbid_unknown_fields=True):
    key_id: str
    type: KeyType
    label: str
    owner: str
    public_key_pem: str
    created: Annotated[int, Meta(ge=0, le=formats.MAX_TIME)]  # as OpenPGP's fingerprint has it

    @property
    def public(self) -> formats.Public:
        return formats.public_key(self.public_key_pem)

    @property
    def grip(self) -> str:
        return formats.keygrip(self.public)

    def fingerprint(self, slot: Slot) -> str:
        return formats.fingerprint(self.public, algorithm(self.type, slot), self.created)


class Route(Struct, frozen=True, forbid_unknown_fields=True):
    """Whose account, in which store."""

    store: str
    user: str
    fingerprint: Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]
    enclave: str | None = None
    ca_file: str | None = None
    anchor_dir: str | None = None
    patience: Annotated[int, Meta(ge=0)] = 2

    def open(self, folder: Path) -> Store:
        return Store(
            self.store,
            fingerprint=self.fingerprint,
            enclave=self.enclave,
            ca_file=self.ca_file,
            client_dir=folder / "known",
            anchor_dir=self.anchor_dir,
            patience=self.patience,
        )


class Card(Struct, forbid_unknown_fields=True):
    version: int
    route: Route
    remember: Annotated[int, Meta(ge=0, le=MAX_REMEMBER)] = 600  # a login, in seconds
    type: KeyType = "p256"  # of an empty slot
    next_types: dict[Slot, KeyType] = field(default_factory=dict)  # as `key-attr` chose
    slots: dict[Slot, str] = field(default_factory=dict)  # ids
    keys: list[CardKey] = field(default_factory=list)  # also those that have left their slots

    def key_in(self, slot: Slot) -> CardKey | None:
        return next((key for key in self.keys if key.key_id == self.slots.get(slot)), None)

    def next_type(self, slot: Slot) -> KeyType:
        key = self.key_in(slot)
        return self.next_types.get(slot, key.type if key else self.type)


class _Versioned(Struct):
    version: int


def algorithm(type: KeyType, slot: Slot) -> int:
    if type == "rsa3072":
        return formats.RSA
    return formats.ECDH if slot == "decrypt" else formats.ECDSA


def load(folder: Path) -> Card:
    path = folder / FILE
    try:
        text = read_text(path, MAX_SIZE)
        found = msgspec.json.decode(text, type=_Versioned).version
        check_version(f"file {path}", found=found, known=VERSION)
        card = msgspec.json.decode(text, type=Card)
        for key in card.keys:
            formats.public_key(key.public_key_pem)
    except (InputError, OSError) as error:
        raise CardError(Code.CONFIGURATION, str(error)) from None
    except (msgspec.DecodeError, RecursionError, ValueError, UnsupportedAlgorithm):
        cause = f"{path} is damaged; run `pinfold cks gpg-remove`, and set up again"
        raise CardError(Code.CONFIGURATION, cause) from None
    return card


def save(folder: Path, card: Card) -> None:
    write_durably(folder / FILE, [msgspec.json.format(msgspec.json.encode(card)), b"\n"])


@contextmanager
def changing(folder: Path) -> Iterator[Card]:
    with exclusive(folder / "card.lock"):
        yield (card := load(folder))
        save(folder, card)
