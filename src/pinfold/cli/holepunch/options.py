"""The arguments that several commands share, and the store that they lead to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pinfold.common.numbers import read_bytes, read_seconds
from pinfold.common.prompts import ask_secret

if TYPE_CHECKING:
    from pinfold.holepunch import Volume
    from pinfold.holepunch.fuse.control import Mounted

# Typer's own check of a path would fail on a stale mount.
Store = Annotated[Path, typer.Argument(metavar="STORE", help="The store's folder.", readable=False)]
Place = Annotated[
    Path,
    typer.Argument(metavar="STORE", help="The store's folder, or its mountpoint.", readable=False),
]
MovedAnchor = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The anchor's folder, if it has moved.")
]


def time_option(text: str) -> Any:
    return typer.Option(metavar="TIME", help=text, parser=_seconds)


def size_option(text: str) -> Any:
    return typer.Option(metavar="BYTES", help=text, parser=_size)


def _seconds(text: str) -> float:
    if (seconds := read_seconds(text)) is None:
        raise typer.BadParameter(f"{text!r:.40} is not a time, such as 5s or 1h")
    return seconds


def _size(text: str) -> int:
    if (size := read_bytes(text)) is None:
        raise typer.BadParameter(f"{text!r:.40} is not a size, such as 500M or 10G")
    return size


def locate(place: Path) -> "tuple[Path, Mounted | None]":
    """The store's folder, and its mount if it has one that is alive."""
    from pinfold.holepunch.fuse import mounts
    from pinfold.holepunch.fuse.control import Mounted

    if (mount := mounts.find(place)) is None:
        return place, None
    return mount.store, None if mount.is_stale else Mounted(mount.point)


def ask_password(store: Path, anchor_dir: Path | None) -> str:
    """Only once the store and its anchor have been found, and are free."""
    from pinfold.holepunch import folder

    with folder.opened(store, anchor_dir):
        pass
    return ask_secret("password")


def ask_new_password(name: str) -> str:
    from pinfold.common.pins import canonical_new_pin

    return ask_secret(name, confirm_as=lambda typed: canonical_new_pin(typed, "password"))


@contextmanager
def reach(place: Path, anchor_dir: Path | None) -> "Iterator[Mounted | Volume]":
    from pinfold.holepunch import Volume

    store, mounted = locate(place)
    if mounted:
        yield mounted
        return
    with Volume(store, ask_password(store, anchor_dir), anchor_dir=anchor_dir) as volume:
        yield volume
