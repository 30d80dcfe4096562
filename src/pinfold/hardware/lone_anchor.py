"""The one trust anchor of a store that lies in a folder."""

import os
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from pinfold.common.files import real_path, remove_tree, sync_folder
from pinfold.common.text import check_recordable
from pinfold.errors import DeviceUnavailable, InputError, PinfoldError, Refused
from pinfold.hardware.anchor import FullAnchor
from pinfold.hardware.layout import Layout
from pinfold.hardware.link import Link

NAMES = ("sim", "swtpm", "tpm", "pkcs11")
LOCK = "lock"
_LITTLE_ROOM = 2**20  # bytes
_USUAL_TPM = "tpm:path=/dev/tpmrm0"


class _Durable:
    """An emulator does not sync its own files, and the store must never be ahead of it."""

    def __init__(self, anchor: FullAnchor, folder: Path) -> None:
        self._anchor, self._folder = anchor, folder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._anchor, name)

    def write(self, name: str, value: bytes) -> None:
        self._anchor.write(name, value)
        self._sync()

    def increment(self) -> int:
        count = self._anchor.increment()
        self._sync()
        return count

    def _sync(self) -> None:
        try:
            for folder, _, files in os.walk(self._folder):
                for path in (*(Path(folder, file) for file in files), Path(folder)):
                    sync_folder(path)
        except OSError as error:
            raise DeviceUnavailable(f"cannot sync {self._folder}: {error.strerror}") from None


def read_kind(text: str) -> str:
    """A backend's name and settings, in the form in which a store remembers them."""
    layout = Layout.parse(_USUAL_TPM if text == "tpm" else text)
    if len(layout.groups) > 1 or layout.size or layout.kinds[0].name not in NAMES:
        raise InputError(f"an anchor is one of {', '.join(NAMES)}, not {layout.summary!r:.40}")
    # This is read from a store before anything is authenticated, so it must name no code to load.
    if layout.kinds[0].settings and layout.kinds[0].name != "tpm":
        raise InputError("only a tpm anchor has a setting, as in tpm:path=/dev/tpmrm1")
    return str(layout.fitted(1))


@contextmanager
def open_anchor(folder: Path, kind: str, *, provision: bool = False) -> Iterator[FullAnchor]:
    found: list[FullAnchor] = []

    def keep(anchor: FullAnchor) -> Link:
        found.append(anchor)
        return bytes

    opener = Layout.parse(read_kind(kind)).kinds[0].opener()
    failure = Refused if provision else DeviceUnavailable  # nothing else refuses a new store
    with naming_a_full_disk(folder, failure), closing(opener(folder)) as backend:
        if provision:
            backend.provision(0)
        backend.connect(0, keep)
        yield found[0] if kind == "sim" else cast(FullAnchor, _Durable(found[0], folder))


@contextmanager
def naming_a_full_disk(folder: Path, kind: type[Refused] = DeviceUnavailable) -> Iterator[None]:
    """An emulated device that cannot write its files says only that it has failed."""
    try:
        yield
    except kind as error:
        with suppress(OSError):
            if shutil.disk_usage(folder).free < _LITTLE_ROOM:
                error.args = (f"{error}; the disk that holds {folder} is full",)
        raise


def discard(folder: Path, kind: str) -> bool:
    """Frees what the anchor holds in a TPM or on a token. Returns whether it held anything."""
    with closing(Layout.parse(read_kind(kind)).kinds[0].opener()(folder)) as backend:
        return bool(getattr(backend, "discard", int)())


def check_apart(store: Path, anchor_dir: Path) -> None:
    inner, outer = sorted(map(real_path, (store, anchor_dir)), key=lambda p: -len(p.parts))
    if inner.is_relative_to(outer):
        raise InputError("the store and its anchor must lie apart, with neither inside the other")


def check_present(anchor_dir: Path, kind: type[Refused] = Refused) -> None:
    if not anchor_dir.is_dir() or all(path.name == LOCK for path in anchor_dir.iterdir()):
        raise kind(
            f"the anchor {anchor_dir} is missing; if it has moved, give its place with --anchor-dir"
        )


def check_vacant(store: Path, anchor_dir: Path, header: str) -> None:
    """`header` is the file by which a store is known."""
    check_apart(store, anchor_dir)
    check_recordable(anchor_dir.absolute())
    if (store / header).exists():
        raise InputError(f"{store} already holds a store")
    check_empty(store, anchor_dir)


def check_empty(*folders: Path) -> None:
    """Or missing. An interrupted setup may have left a lock, or one of them inside another."""
    for folder in folders:
        if os.path.lexists(folder) and not folder.is_dir():
            raise InputError(f"{folder} is not a folder")
        for path in folder.iterdir() if folder.is_dir() else ():
            if path not in folders and (path.name != LOCK or path.lstat().st_size):
                raise InputError(f"{folder} is not empty")


@contextmanager
def all_or_nothing(store: Path, anchor_dir: Path, kind: str) -> Iterator[None]:
    """While a store is made, under its lock. A failure leaves both folders empty."""
    check_empty(store, anchor_dir)  # or a store that another command has just made would go
    try:
        yield
        sync_folder(store.absolute().parent)
    except BaseException:
        with suppress(PinfoldError, OSError):
            discard(anchor_dir, kind)
        for path in (*store.iterdir(), *anchor_dir.iterdir()):
            remove_tree(path)
        raise
