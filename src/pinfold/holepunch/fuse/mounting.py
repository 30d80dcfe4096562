"""A mount from its start to its end."""

import logging
import os
import signal
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from pinfold.common.locking import exclusive
from pinfold.errors import InputError, Refused
from pinfold.holepunch import folder
from pinfold.holepunch.errors import StoreInUse
from pinfold.holepunch.fuse import mounts
from pinfold.holepunch.fuse.mounts import Mount, real
from pinfold.holepunch.fuse.server import Server
from pinfold.holepunch.status import status_on_disk
from pinfold.holepunch.volume import Volume


def prepare(store: Path, mountpoint: Path, anchor_dir: Path | None = None) -> None:
    """Refuses all that can be refused without the password, and clears a stale mount."""
    mounts.check_available()
    header = folder.read_header(store)
    for place in (store, mountpoint):
        if (mount := mounts.find(place)) and not _clear_if_stale(mount):
            raise StoreInUse(f"{mount.store} is already mounted at {mount.point}")
    if not mountpoint.is_dir():
        raise InputError(f"the mountpoint {mountpoint} is not a folder that exists")
    point = real(mountpoint)
    for name, other in (("store", store), ("anchor", anchor_dir or Path(header.anchor_dir))):
        if point.is_relative_to(real(other)) or real(other).is_relative_to(point):
            raise InputError(f"the mountpoint and the {name} must not lie inside one another")
    if any(point.iterdir()):
        raise InputError(f"the mountpoint {mountpoint} is not empty")


def serve(
    volume: Volume,
    store: Path,
    mountpoint: Path,
    *,
    allow_other: bool = False,
    on_ready: Callable[[], None] = lambda: None,
) -> None:
    """Until it is unmounted or a signal arrives. Then it closes the volume."""
    store, point, stoppers = real(store), real(mountpoint), list[Callable[[], None]]()
    with _signals_noted(stoppers) as arrived, volume, ExitStack() as stack:
        device = mounts.attach(store, point, allow_other=allow_other or os.getuid() == 0)
        stack.callback(_detach_if_left, store)
        server = stack.enter_context(closing(Server(volume, device)))
        stoppers.append(server.stop)
        stack.callback(stoppers.clear)
        if not arrived:
            on_ready()
            server.run()


def unmount(place: Path) -> Mount:
    """Given the store or its mountpoint. Returns once the store is closed and free."""
    if (mount := mounts.find(place)) is None:
        raise InputError(f"{place} is neither a mounted store nor the mountpoint of one")
    if _clear_if_stale(mount):
        return mount
    mounts.detach(mount.point)
    if not (mount.store / folder.HEADER).exists():  # it has been moved while it was mounted
        return mount
    with exclusive(mount.store / folder.LOCK):
        if status_on_disk(mount.store, ask_lock=False).state != "closed":
            raise Refused(f"{mount.store} is unmounted, but did not close cleanly; run fsck")
    return mount


def _clear_if_stale(mount: Mount) -> bool:
    if stale := mount.is_stale:
        mounts.detach(mount.point, even_if_busy=True)
        logging.getLogger("pinfold").info("cleared %s, whose process had died", mount.point)
    return stale


def _detach_if_left(store: Path) -> None:
    """While the store's lock is held, any mount of it is this one."""
    if mount := mounts.find(store):
        mounts.detach(mount.point, even_if_busy=True)


@contextmanager
def _signals_noted(listeners: list[Callable[[], None]]) -> Iterator[list[int]]:
    """No signal raises an exception, which could land inside an operation."""
    arrived: list[int] = []

    def note(number: int, _: object) -> None:
        arrived.append(number)
        for listener in listeners:
            listener()

    under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    numbers = signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])
    before = {number: signal.signal(number, note) for number in numbers}
    try:
        yield arrived
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
