"""`mount` and `unmount`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.holepunch import options
from pinfold.cli.holepunch.options import Place, Store
from pinfold.cli.options import JsonFlag, MovedAnchor
from pinfold.cli.output import report, say
from pinfold.cli.values import size_option, time_option


def mount(
    store: Store,
    mountpoint: Annotated[
        Path, typer.Argument(metavar="MOUNTPOINT", help="An empty folder.", readable=False)
    ],
    batch: Annotated[
        float | None, time_option("The longest that a deletion waits. Default: the store's.")
    ] = None,
    cache: Annotated[int | None, size_option("Memory for caches. Default: 128M.")] = None,
    allow_other: Annotated[
        bool,
        typer.Option(
            "--allow-other", help="Let other users in, as permissions allow. Root's mounts do."
        ),
    ] = False,
    anchor_dir: MovedAnchor = None,
    json: JsonFlag = False,
) -> None:
    """Mount a store, and stay in the foreground until it is unmounted or interrupted."""
    from pinfold.holepunch.fuse import mounting
    from pinfold.holepunch.storage import CACHE_BYTES
    from pinfold.holepunch.volume import Volume, check_tuning

    def announce() -> None:
        say(f"Mounted {store} at {mountpoint}.")
        report({"store": store, "mountpoint": mountpoint}, json)
        sys.stdout.flush()

    cache = CACHE_BYTES if cache is None else cache
    check_tuning(batch, cache)
    mounting.prepare(store, mountpoint, anchor_dir)
    password = options.ask_password(store, anchor_dir)
    volume = Volume(store, password, anchor_dir=anchor_dir, batch_seconds=batch, cache_bytes=cache)
    del password
    mounting.serve(volume, store, mountpoint, allow_other=allow_other, on_ready=announce)
    say(f"Closed {store}.")


def unmount(place: Place, json: JsonFlag = False) -> None:
    """Unmount a store, and wait until it is closed."""
    from pinfold.holepunch.fuse import mounting

    gone = mounting.unmount(place)
    say(f"Unmounted {gone.point}.")
    report({"store": gone.store, "mountpoint": gone.point}, json)
