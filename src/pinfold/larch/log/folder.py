"""A log that is kept in a folder. Commands and a server may use it at the same time."""

import time
from contextlib import AbstractContextManager
from pathlib import Path

from pinfold.common.locking import exclusive
from pinfold.common.randomness import system
from pinfold.engines import new_engine
from pinfold.errors import InputError, ServiceUnavailable
from pinfold.hardware.block_store import SqliteStore
from pinfold.larch.log.service import Log

DATABASE, _LOCK = "larch-log.sqlite", "larch-log.lock"


class LogFolder:
    def __init__(self, path: Path, engine: str, *, create: bool = False) -> None:
        """With `create`, a folder that is missing or empty becomes a new log."""
        self.path, made = path, (path / DATABASE).exists()
        if not made and not create:
            raise ServiceUnavailable(f"there is no Larch log in {path}")
        if not made:
            if path.exists() and (not path.is_dir() or set(path.iterdir()) - {path / _LOCK}):
                raise InputError(f"{path} is neither a Larch log nor an empty folder")
            path.mkdir(mode=0o700, parents=True, exist_ok=True)
            (path / DATABASE).touch(mode=0o600)
        with self.locked():
            self._store = SqliteStore(path / DATABASE, create=create)
            try:
                self.log = Log(new_engine(engine), self._store, system, time.time)
            except BaseException:
                self.close()
                raise

    def locked(self) -> AbstractContextManager[None]:
        return exclusive(self.path / _LOCK)

    def call(self, token: str, request: bytes) -> bytes:
        with self.locked():
            return self.log.handle(token, request)

    def close(self) -> None:
        self._store.close()
