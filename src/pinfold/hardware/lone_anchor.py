"""A store's trust anchor."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from pinfold.common.files import sync_folder
from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware.anchor import FullAnchor, TrustAnchor
from pinfold.hardware.layout import Layout
from pinfold.hardware.link import Link

NAMES = ("sim", "swtpm", "tpm", "pkcs11")
CAVEATS = {
    "sim": "a simulated anchor is a file, so a deletion is only as final as that file's erasure",
    "swtpm": "swtpm's state is a file, so a deletion is only as final as that file's erasure",
    "pkcs11": "SoftHSM's token is files, so a deletion is only as final as their erasure",
}
_USUAL_TPM = "tpm:path=/dev/tpmrm0"


class _Durable:
    """An emulator does not sync its own files, and the store must never be ahead of it."""

    def __init__(self, anchor: TrustAnchor, folder: Path) -> None:
        self._anchor, self._folder = anchor, folder

    def read(self, name: str) -> bytes | None:
        return self._anchor.read(name)

    def write(self, name: str, value: bytes) -> None:
        self._anchor.write(name, value)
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
def open_anchor(folder: Path, kind: str, *, provision: bool = False) -> Iterator[TrustAnchor]:
    found: list[FullAnchor] = []

    def keep(anchor: FullAnchor) -> Link:
        found.append(anchor)
        return bytes

    with closing(Layout.parse(read_kind(kind)).kinds[0].opener()(folder)) as backend:
        if provision:
            backend.provision(0)
        backend.connect(0, keep)
        yield _Durable(found[0], folder)


def discard(folder: Path, kind: str) -> bool:
    """Frees what the anchor holds in a TPM or on a token. Returns whether it held anything."""
    with closing(Layout.parse(read_kind(kind)).kinds[0].opener()(folder)) as backend:
        return bool(getattr(backend, "discard", int)())
