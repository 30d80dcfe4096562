"""Which of a store's copies is the one to open.

Copies share the anchor, so the first to replace its master key locks the others out, and even an
fsck may do that. The anchor's folder therefore notes where the store was last opened.
"""

import os
from contextlib import suppress
from pathlib import Path

from pinfold.common.encoding import Format
from pinfold.common.files import write_durably
from pinfold.common.limited import read_limited
from pinfold.errors import PinfoldError
from pinfold.holepunch.errors import StoreInUse
from pinfold.holepunch.folder import read_header

_NOTE = "store-path"
_PLACE = Format[bytes]("place of a Holepunch store", bytes)


def check_not_a_copy(store: Path, anchor_dir: Path) -> None:
    """A store that has only moved is none."""
    is_copy = False
    with suppress(OSError, PinfoldError, ValueError):
        original = _noted(anchor_dir)
        header = read_header(original)
        is_copy = (
            header.store == read_header(store).store
            and anchor_dir.samefile(header.anchor_dir)
            and not original.samefile(store)
        )
    if is_copy:
        raise StoreInUse(
            f"{store} is a copy of {original}, and may be older than their anchor; opening it "
            "could lock the original out for good, so move that away first if you mean to"
        )


def note_place(store: Path, anchor_dir: Path) -> None:
    with suppress(OSError, PinfoldError):
        if _noted(anchor_dir) == store.resolve():
            return
    with suppress(OSError):  # a full disk must not keep the store shut
        write_durably(anchor_dir / _NOTE, [_PLACE.encode(bytes(store.resolve()))])


def _noted(anchor_dir: Path) -> Path:
    return Path(os.fsdecode(_PLACE.load(read_limited(anchor_dir / _NOTE, _PLACE.limit))))
