"""A store from Python, with no need of FUSE: opening it, and what concerns the whole of it."""

import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Self

from pinfold.common.locking import sole
from pinfold.common.numbers import check_whole
from pinfold.common.pins import canonical_new_pin
from pinfold.hardware import lone_anchor
from pinfold.holepunch import folder, original, paths, undelete
from pinfold.holepunch.by_path import ByPath
from pinfold.holepunch.check import Report, check
from pinfold.holepunch.errors import WrongPassword
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.paths import StrPath
from pinfold.holepunch.repair import repair
from pinfold.holepunch.session import Session
from pinfold.holepunch.settings import Settings, check_batch
from pinfold.holepunch.status import Status, status_of
from pinfold.holepunch.storage import CACHE_BYTES

Folder = str | os.PathLike[str]
_DEFAULTS = Settings()


class Volume(ByPath):
    """An open store. Its methods are named as in `os`, and refuse with the same OSErrors.

    Paths start at the store's root. No permission is checked, since the password opens everything.
    """

    def __init__(
        self,
        store: Folder,
        password: str,
        *,
        anchor_dir: Folder | None = None,
        batch_seconds: float | None = None,
        cache_bytes: int = CACHE_BYTES,
    ) -> None:
        check_tuning(batch_seconds, cache_bytes)
        with ExitStack() as stack:
            store, place = Path(store), _anchor_of(store, anchor_dir)
            medium = stack.enter_context(folder.opened(store, place))
            original.check_not_a_copy(store, place)
            system = FileSystem.open(replace(medium, cache_bytes=cache_bytes), password)
            original.note_place(store, place)
            batch = medium.settings.batch_seconds if batch_seconds is None else batch_seconds
            super().__init__(Session(system, batch))
            stack.callback(self._session.close)
            stack.callback(self._close_files)
            self._stack = stack.pop_all()

    @classmethod
    def create(
        cls,
        store: Folder,
        password: str,
        *,
        anchor_dir: Folder,
        anchor: str = "sim",
        scheme: str = _DEFAULTS.scheme,
        size: int = _DEFAULTS.size,
        batch_seconds: float = _DEFAULTS.batch_seconds,
        grace_seconds: float = _DEFAULTS.grace_seconds,
        refresh_every: int = _DEFAULTS.refresh_every,
        keep_history: bool = False,
        password_memory_kib: int = _DEFAULTS.password_memory_kib,
    ) -> Self:
        settings = Settings(
            scheme,
            size,
            batch_seconds,
            grace_seconds,
            refresh_every,
            keep_history,
            password_memory_kib,
        )
        folder.create(Path(store), Path(anchor_dir), anchor, settings, password)
        return cls(store, password)

    @staticmethod
    def release(store: Folder, *, anchor_dir: Folder | None = None) -> bool:
        """Destroys a master key that is in a TPM or on a token, and with it every file.

        It needs no password, as that may be what was lost. Returns whether there was such a key.
        """
        header, place = folder.read_header(Path(store)), _anchor_of(store, anchor_dir)
        with folder.opened(Path(store), place) as medium, suppress(WrongPassword):
            medium.storage().master.unlock("any")  # which first refuses another store's anchor
        with sole(place / folder.LOCK, f"the anchor {place} is in use"):
            return lone_anchor.discard(place, header.anchor)

    @property
    def session(self) -> Session:
        """For the mount, which goes by inodes and not by paths."""
        return self._session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Closes its files, and syncs."""
        self._stack.close()

    def fsync(self) -> None:
        """Returns once all that has been done would survive a crash."""
        with self._session as system:
            system.fsync()

    def sync(self, *, end_grace: bool = False) -> None:
        """Returns once every deletion is irreversible too, but for any in their grace period."""
        with self._session as system:
            system.grace.expire(everything=end_grace)
            system.sync()

    def status(self) -> Status:
        session = self._session
        with session as system:
            return status_of(system, session.batch_seconds, session.seconds_to_commit)

    def deleted(self) -> list[undelete.Deleted]:
        """What is in its grace period, oldest first."""
        with self._session as system:
            return undelete.deleted(system)

    def undelete(self, path: StrPath, to: StrPath | None = None) -> int:
        """Brings back what last had this path, with all that was in it. Returns how many files."""
        for named in filter(None, (path, to)):
            paths.split(named)
        with self._session as system:
            return undelete.undelete(system, path, to)

    def change_password(self, password: str, *, current: str | None = None) -> None:
        """With `current`, only if that is the password now."""
        canonical_new_pin(password, "password")
        with self._session as system:
            if current is not None:
                system.storage.master.unlock(current)
            system.change_password(password)

    def check(self) -> Report:
        """Syncs, and then reads everything."""
        with self._session as system:
            return check(system)

    def repair(self) -> None:
        """Gives up the files whose inodes or keys are lost, and names any that have no name."""
        with self._session as system:
            repair(system)


def check_tuning(batch_seconds: float | None, cache_bytes: int) -> None:
    check_whole("the cache in bytes", cache_bytes, 2**20, 2**40)
    check_batch(batch_seconds or 0)


def _anchor_of(store: Folder, moved_to: Folder | None) -> Path:
    return Path(folder.read_header(Path(store)).anchor_dir if moved_to is None else moved_to)
