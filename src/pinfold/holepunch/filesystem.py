"""A store that is open: its parts, put together on any disk and any anchor."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from pinfold.common import randomness
from pinfold.common.randomness import Random
from pinfold.hardware.anchor import TrustAnchor
from pinfold.hardware.disk import Disk
from pinfold.holepunch.files import Files
from pinfold.holepunch.grace import Grace
from pinfold.holepunch.master import Master
from pinfold.holepunch.namespace import Namespace, Owner
from pinfold.holepunch.settings import Settings
from pinfold.holepunch.storage import CACHE_BYTES, Storage


@dataclass(frozen=True)
class Medium:
    """All that a store is made of, but its password. Give it a seed and a clock, and it replays."""

    disk: Disk
    anchor: TrustAnchor
    store: bytes  # 16 random bytes, by which the anchor knows it
    settings: Settings
    rng: Random = randomness.system
    clock: Callable[[], int] = time.time_ns
    cache_bytes: int = CACHE_BYTES

    def storage(self) -> Storage:
        master = Master(self.anchor, self.store, self.settings, self.rng)
        return Storage(self.disk, master, self.settings, self.cache_bytes, self.rng)


class FileSystem:
    """It has no thread and no lock, and commits only when it is asked or must. See `Session`."""

    def __init__(self, storage: Storage, clock: Callable[[], int]) -> None:
        self.storage, self.files = storage, Files(storage, clock)
        self.names = Namespace(self.files)

    @classmethod
    def create(cls, medium: Medium, password: str, owner: Owner = (0, 0)) -> "FileSystem":
        storage = medium.storage()
        storage.master.create(password)
        storage.create()
        system = cls(storage, medium.clock)
        system.names.create_top(owner)
        storage.commit()
        return system

    @classmethod
    def open(cls, medium: Medium, password: str) -> "FileSystem":
        """Recovers from a crash, if there was one. If it refuses, it has changed nothing."""
        storage = medium.storage()
        storage.master.unlock(password)
        orphans = storage.load()
        system = cls(storage, medium.clock)
        if not system.names.trash.load():
            system.grace.end_the_unlisted()
        for number in orphans:
            storage.make_room(0, deleting=True)
            system.files.end_if_unwanted(storage.inodes.peek(number))
        system.grace.expire()
        if storage.has_changes:
            storage.commit()
        return system

    @property
    def grace(self) -> Grace:
        return Grace(self.files, self.names)

    def fsync(self) -> None:
        """All that has been done survives a crash. Deletions may go on waiting for their batch."""
        if self.storage.inodes.changed:
            self.storage.commit(erase=False)

    def sync(self) -> None:
        """Likewise, and every deletion is irreversible, unless it is in its grace period."""
        self.grace.expire()
        if self.storage.has_changes:
            self.storage.commit()

    def change_password(self, password: str) -> None:
        """It takes one write of the anchor. The master key is then replaced as well."""
        self.storage.master.choose_password(password)
        self.storage.master.rewrap()
        self.storage.commit(rotate=True)

    def close(self) -> None:
        for inode in list(self.storage.inodes.open.values()):
            inode.handles = 1
            self.files.release(inode.id)
        self.grace.expire()
        self.storage.close()
