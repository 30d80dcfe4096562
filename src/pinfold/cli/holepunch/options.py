"""The arguments that several commands share, and the store that they lead to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.values import option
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
Scheme = Annotated[str, option("holepunch|eraser|plain", "The last two are baselines.")]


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


@contextmanager
def reach(place: Path, anchor_dir: Path | None) -> "Iterator[Mounted | Volume]":
    from pinfold.holepunch import Volume

    store, mounted = locate(place)
    if mounted:
        yield mounted
        return
    with Volume(store, ask_password(store, anchor_dir), anchor_dir=anchor_dir) as volume:
        yield volume
