"""A file system that threads share, and that commits each change within its batch interval."""

import logging
import threading
from errno import EBADF, EDEADLK, EIO
from math import inf
from time import monotonic
from types import TracebackType

from pinfold.errors import InputError, StoreDamaged
from pinfold.holepunch.errors import WrongPassword, failure
from pinfold.holepunch.filesystem import FileSystem

_LONGEST_SLEEP = 60.0  # so that a change of the wall clock delays the end of a grace no more
_REFUSALS = OSError, StoreDamaged, InputError, WrongPassword  # which leave all in order


class Session:
    """`with session as system:` gives the file system to one operation.

    If an operation or a commit breaks off, what is in memory may be half changed. It is then never
    committed, and all that follows fails with EIO. The store opens again as of its last commit.
    """

    def __init__(self, system: FileSystem, batch_seconds: float) -> None:
        self._system, self._storage, self.batch_seconds = system, system.storage, batch_seconds
        self._lock, self._wake = threading.RLock(), threading.Event()
        self._due, self._next_expiry, self._is_busy = inf, -inf, False
        self.broken: BaseException | None = None
        self.is_closed = False
        self._timer = threading.Thread(target=self._keep_time, daemon=True)
        self._timer.start()

    @property
    def seconds_to_commit(self) -> float | None:
        return None if self._due == inf else max(0.0, self._due - monotonic())

    def __enter__(self) -> FileSystem:
        self._lock.acquire()
        if self.broken or self.is_closed or self._is_busy:  # a finalizer can run inside anything
            self._lock.release()
            if self.is_closed:
                raise OSError(EBADF, "the volume is closed")
            raise failure(EIO if self.broken else EDEADLK)
        self._is_busy = True
        return self._system

    def __exit__(
        self, kind: type | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        try:
            if error is not None and not isinstance(error, _REFUSALS):
                self.broken = error
            elif self._due == inf:
                if self._storage.has_changes:
                    self._due = monotonic() + self.batch_seconds
                    self._wake.set()
            elif not self._storage.has_changes:
                self._due = inf
            if self._due != inf and not self.broken and monotonic() >= self._due:
                self._sync()
        finally:
            self._is_busy = False
            self._lock.release()
        if isinstance(error, StoreDamaged):
            raise OSError(EIO, str(error)) from None

    def close(self) -> None:
        """Raises whatever broke the session, if something did."""
        with self._lock:
            was_open, self.is_closed = not self.is_closed, True
            self._wake.set()
        self._timer.join()
        if was_open and self.broken:
            raise self.broken
        if was_open:
            self._system.close()

    def _sync(self) -> None:
        self._is_busy = True
        try:
            self._system.sync()
        except BaseException as error:
            self.broken = error
            raise
        finally:
            self._is_busy = False
        self._due, self._next_expiry = inf, monotonic() + self.batch_seconds

    def _keep_time(self) -> None:
        while True:
            with self._lock:
                if self.is_closed or self.broken:
                    return
                self._wake.clear()
                if (sleep := self._seconds_to_work()) <= 0:
                    try:
                        self._sync()
                    except Exception as error:
                        logging.getLogger("pinfold").error("the store has stopped: %s", error)
                    continue
            self._wake.wait(sleep)

    def _seconds_to_work(self) -> float:
        """Ends of grace are batched too, to spare the anchor."""
        end, now = self._system.grace.next_end, monotonic()
        to_end = inf if end is None else (end - self._system.files.now()) / 1e9
        return min(self._due - now, max(to_end, self._next_expiry - now), _LONGEST_SLEEP)
