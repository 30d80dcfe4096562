"""How a store lies in a folder, and how its anchor is reached."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import msgspec

from pinfold.common import headers, randomness
from pinfold.common.files import create_private
from pinfold.common.locking import sole
from pinfold.common.pins import canonical_new_pin
from pinfold.errors import DeviceUnavailable, InputError, Refused, StoreDamaged
from pinfold.hardware import lone_anchor
from pinfold.hardware.disk import Disk, FileDisk
from pinfold.hardware.history import HistoryDisk, start_history
from pinfold.holepunch.errors import StoreInUse, WrongAnchor
from pinfold.holepunch.filesystem import FileSystem, Medium
from pinfold.holepunch.layout import REGIONS
from pinfold.holepunch.master import RECORD
from pinfold.holepunch.settings import Settings

VERSION = 1
HEADER, LOCK, HISTORY = "holepunch.json", lone_anchor.LOCK, "history"


class Header(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: int
    store: str  # 16 random bytes, in hexadecimal
    anchor: str  # its backend, with any settings
    anchor_dir: str
    settings: Settings


def read_header(store: Path) -> Header:
    _check_system()
    path = store / HEADER
    header = headers.read_header(path, Header, VERSION, "a Holepunch store")
    with suppress(ValueError):
        if len(bytes.fromhex(header.store)) == 16 and header.version == VERSION:
            return header
    raise StoreDamaged(f"the store is damaged: {path} has no valid version or name")


def create(store: Path, anchor_dir: Path, anchor: str, settings: Settings, password: str) -> None:
    """The header is written last. A failure leaves both folders empty."""
    _check_system()
    lone_anchor.check_vacant(store, anchor_dir, HEADER)
    canonical_new_pin(password, "password")
    name = randomness.system(16).hex()
    header = Header(
        VERSION, name, lone_anchor.read_kind(anchor), str(anchor_dir.absolute()), settings
    )
    for folder in (store, anchor_dir):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _locked(store, anchor_dir), lone_anchor.all_or_nothing(store, anchor_dir, header.anchor):
        for region in REGIONS:
            create_private(store / region).close()
        if settings.keep_history:
            start_history(store / HISTORY)
        with _medium(store, anchor_dir, header, provision=True) as medium:
            FileSystem.create(medium, password, (os.getuid(), os.getgid())).close()
        headers.write_header(store / HEADER, header)


@contextmanager
def opened(store: Path, anchor_dir: Path | None = None) -> Iterator[Medium]:
    """Holds the store and its anchor against all others. It needs no password."""
    header = read_header(store)
    anchor_dir = anchor_dir or Path(header.anchor_dir)
    lone_anchor.check_apart(store, anchor_dir)
    try:
        lone_anchor.read_kind(header.anchor)
    except InputError as error:
        raise InputError(f"{store / HEADER}: {error}") from None
    lone_anchor.check_present(anchor_dir, WrongAnchor)
    with _locked(store, anchor_dir), _medium(store, anchor_dir, header) as medium:
        try:
            with lone_anchor.naming_a_full_disk(anchor_dir):
                medium.anchor.read(RECORD)
        except DeviceUnavailable as error:
            raise WrongAnchor(f"the anchor cannot be read: {error}") from None
        yield medium


def _check_system() -> None:
    if os.name != "posix":
        raise InputError("a Holepunch store in a folder needs Linux or macOS")


@contextmanager
def _locked(store: Path, anchor_dir: Path) -> Iterator[None]:
    """Of two copies of a store, the first to delete a file would lock the other out."""
    with ExitStack() as stack:
        try:
            stack.enter_context(
                sole(store / LOCK, f"{store} is already mounted, or open elsewhere")
            )
            stack.enter_context(sole(anchor_dir / LOCK, f"the anchor {anchor_dir} is in use"))
        except Refused as error:
            raise StoreInUse(str(error)) from None
        yield


@contextmanager
def _medium(
    store: Path, anchor_dir: Path, header: Header, *, provision: bool = False
) -> Iterator[Medium]:
    with ExitStack() as stack:
        anchor = stack.enter_context(
            lone_anchor.open_anchor(anchor_dir, header.anchor, provision=provision)
        )
        disk: Disk = stack.enter_context(closing(FileDisk(store, REGIONS)))
        if header.settings.keep_history:
            disk = stack.enter_context(closing(HistoryDisk(disk, store / HISTORY)))
        yield Medium(disk, anchor, bytes.fromhex(header.store), header.settings)
