"""Commands on one folder take turns."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from pinfold.errors import Refused

WAIT_SECONDS = 3600


@contextmanager
def exclusive(lock_file: Path) -> Iterator[None]:
    """Excludes other threads and processes. The system releases the lock if its holder dies."""
    lock = FileLock(lock_file)
    try:
        lock.acquire(timeout=1)
    except Timeout:
        logging.getLogger("pinfold").info("waiting for another command on %s", lock_file.parent)
        try:
            lock.acquire(timeout=WAIT_SECONDS)
        except Timeout:
            raise Refused(f"another command has held {lock_file.parent} for an hour") from None
    try:
        yield
    finally:
        lock.release()


def is_held(lock_file: Path) -> bool:
    try:
        with FileLock(lock_file, timeout=0):
            return False
    except OSError as error:
        return isinstance(error, Timeout)


@contextmanager
def sole(lock_file: Path, complaint: str, *, seconds: float = 0) -> Iterator[None]:
    """As `exclusive`, for what lasts too long to wait for."""
    try:
        held = FileLock(lock_file, thread_local=False).acquire(timeout=seconds)
    except Timeout:
        raise Refused(complaint) from None
    with held:
        yield
