"""What a user's devices tell each other: a set of entries that only grows.

A thief's device can add entries too, and logs may show them in any order. So no entry replaces
another, and an id that has two accounts is shown as both.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Annotated, ClassVar, TypeVar

from msgspec import Meta

from pinfold.common.encoding import Bytes4, Bytes16, Bytes32, Bytes33, Format, Malformed, Record
from pinfold.larch.limits import MAX_ENTRY
from pinfold.larch.messages import Share
from pinfold.larch.statements import MAX_PERIOD


class AccountEntry(Record):
    method: ClassVar[str]

    id: Bytes16
    name: str
    site: str
    user: str


class Fido2Entry(AccountEntry, tag=0):
    method = "fido2"

    user_id: bytes
    key: Bytes32  # section 3.3's y


class TotpEntry(AccountEntry, tag=1):
    method = "totp"

    digits: Annotated[int, Meta(ge=6, le=8)]
    period: Annotated[int, Meta(ge=1, le=MAX_PERIOD)]
    shares: list[Share]  # for each quorum


class PasswordEntry(AccountEntry, tag=2):
    method = "password"

    shares: list[Bytes33]  # section 5.2's k_id, for each log
    sealed: bytes


class Removal(Record, tag=3):
    id: Bytes16


class DeviceEntry(Record, tag=4):
    id: Bytes4
    name: str
    key: Bytes33
    backup: bool


class Restoration(Record, tag=5):
    """A backup has become a device in use."""

    id: Bytes4


class Revocation(Record, tag=6):
    id: Bytes4


Entry = Fido2Entry | TotpEntry | PasswordEntry | Removal | DeviceEntry | Restoration | Revocation
ENTRY = Format[Entry]("journal's entry", Entry, limit=MAX_ENTRY)

A = TypeVar("A", bound=AccountEntry)


class Journal:
    def __init__(self, entries: Iterable[bytes]) -> None:
        self.accounts: list[AccountEntry] = []  # removed ones too, for audits
        self.devices: dict[bytes, DeviceEntry] = {}
        self.removed: set[bytes] = set()
        self.restored: set[bytes] = set()
        self.revoked: set[bytes] = set()
        for entry in entries:
            self.read(entry)

    def read(self, data: bytes) -> None:
        """An entry that this version cannot read is passed over, but stays in the vault."""
        with suppress(Malformed):
            match entry := ENTRY.decode(data):
                case AccountEntry():
                    self.accounts.append(entry)
                case DeviceEntry():
                    self.devices.setdefault(entry.id, entry)
                case Removal():
                    self.removed.add(entry.id)
                case Restoration():
                    self.restored.add(entry.id)
                case Revocation():
                    self.revoked.add(entry.id)

    def live(self, kind: type[A]) -> list[A]:
        """Oldest first."""
        return [a for a in self.accounts if isinstance(a, kind) and a.id not in self.removed]

    def ids(self, kind: type[AccountEntry]) -> list[bytes]:
        return sorted({account.id for account in self.live(kind)})

    def device_name(self, device: bytes) -> str:
        if device in self.restored:
            return f"restored-{device.hex()}"
        return self.devices[device].name if device in self.devices else f"unknown-{device.hex()}"

    def is_backup(self, device: bytes) -> bool:
        return device in self.devices.keys() - self.restored and self.devices[device].backup
