"""How a store stands."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pinfold.common.locking import is_held
from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import BLOCK, EMPTY_BLOCK, FileDisk
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.folder import LOCK, read_header
from pinfold.holepunch.layout import JOURNAL, KEYS, REGIONS
from pinfold.holepunch.state import State, read_state

_OWN_INODES = 2  # the root and the trash


@dataclass(frozen=True)
class Status:
    """What is None is known only to whoever has the store open."""

    scheme: str
    state: str  # open, closed or interrupted
    files: int  # of every kind, with those in their grace period
    used_bytes: int
    size_bytes: int
    pending_deletions: int | None  # which a thief with the password could still undo
    batch_seconds: float  # the longest that those wait while the store is open
    in_grace: int
    grace_seconds: float
    master_generation: int
    seconds_to_commit: float | None = None
    open_after_unlink: int | None = None
    key_bytes: int | None = None
    punctures: int | None = None  # since the last refresh
    refreshes: int | None = None


def status_of(system: FileSystem, batch_seconds: float, seconds_to_commit: float | None) -> Status:
    storage, settings = system.storage, system.storage.settings
    inodes, keys = storage.inodes, storage.keys
    return Status(
        scheme=settings.scheme,
        state="open",
        files=inodes.count - _OWN_INODES,
        used_bytes=storage.nodes.blocks_in_use * BLOCK,
        size_bytes=settings.size,
        pending_deletions=storage.pending_deletions,
        batch_seconds=batch_seconds,
        in_grace=storage.in_grace,
        grace_seconds=settings.grace_seconds,
        master_generation=storage.master.generation,
        seconds_to_commit=seconds_to_commit,
        open_after_unlink=sum(not (i.links or i.trashed) for i in inodes.open.values()),
        key_bytes=keys.memory,
        punctures=keys.punctures,
        refreshes=keys.refreshes,
    )


def status_on_disk(store: Path, *, ask_lock: bool = True) -> Status:
    """As of the last commit that reached its place. Nothing here is authenticated."""
    settings = read_header(store).settings
    with closing(FileDisk(store, REGIONS)) as disk:
        state, journal, root = read_state(disk), disk.read(JOURNAL, 0), disk.read(KEYS, 0)
    if state is None and journal == EMPTY_BLOCK:
        raise StoreDamaged("the store's state is damaged; fsck will write it anew")
    state, standing = state or State(), "closed" if journal == EMPTY_BLOCK else "interrupted"
    if is_open := ask_lock and is_held(store / LOCK):
        standing = "open"
    return Status(
        scheme=settings.scheme,
        state=standing,
        files=max(0, state.inodes - _OWN_INODES),
        used_bytes=state.blocks * BLOCK,
        size_bytes=settings.size,
        pending_deletions=None if is_open else state.deletions,
        batch_seconds=settings.batch_seconds,
        in_grace=state.in_grace,
        grace_seconds=settings.grace_seconds,
        master_generation=int.from_bytes(root[:8]),
    )
