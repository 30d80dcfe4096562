"""Untrusted storage for small values."""

import os
import sqlite3
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from pinfold.common.encoding import check_version
from pinfold.common.files import check_room, real_path
from pinfold.errors import InputError, PinfoldError, ServiceUnavailable, StoreDamaged

_MAX_PATH = 504  # SQLite's 512 bytes, less its journal's suffix
_MAX_NAME = 247
_CACHE_KIB = 2**15

Changes = Mapping[str, bytes | None]
"""New values by key. None removes a key."""


class BlockStore(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def keys(self, prefix: str) -> list[str]:
        """The keys that start with a `prefix` that is not empty, in order."""

    def write(self, changes: Changes) -> None:
        """Makes all the changes or none, and returns once they are durable."""

    def clear(self, prefix: str) -> None:
        """Removes all that `keys` would list, however many that is."""


class MemoryStore:
    def __init__(self) -> None:
        self.blocks: dict[str, bytes] = {}

    def get(self, key: str) -> bytes | None:
        return self.blocks.get(key)

    def keys(self, prefix: str) -> list[str]:
        return sorted(key for key in self.blocks if key.startswith(prefix))

    def write(self, changes: Changes) -> None:
        for key, value in changes.items():
            if value is None:
                self.blocks.pop(key, None)
            else:
                self.blocks[key] = value

    def clear(self, prefix: str) -> None:
        self.write(dict.fromkeys(self.keys(prefix)))


class Transaction:
    """A view of a store, whose changes reach it only at `commit`."""

    def __init__(self, store: BlockStore) -> None:
        self._store = store
        self._changes: dict[str, bytes | None] = {}

    def get(self, key: str) -> bytes | None:
        return self._changes[key] if key in self._changes else self._store.get(key)

    def keys(self, prefix: str) -> list[str]:
        changed = {key: value for key, value in self._changes.items() if key.startswith(prefix)}
        kept = [key for key in self._store.keys(prefix) if key not in changed]
        return sorted(kept + [key for key, value in changed.items() if value is not None])

    def write(self, changes: Changes) -> None:
        self._changes.update(changes)

    def clear(self, prefix: str) -> None:
        self.write(dict.fromkeys(self.keys(prefix)))

    def commit(self) -> None:
        """If nothing differs, nothing is written."""
        if changes := {k: v for k, v in self._changes.items() if v != self._store.get(k)}:
            self._store.write(changes)
        self._changes = {}


def check_sqlite_path(path: Path) -> None:
    """It must leave room for the name of a journal."""
    whole = real_path(path)
    if len(os.fsencode(whole)) > _MAX_PATH:
        raise InputError(f"SQLite cannot use a whole path of over {_MAX_PATH} bytes: {path}")
    if len(os.fsencode(whole.name)) > _MAX_NAME:
        raise InputError(f"SQLite cannot use a file's name of over {_MAX_NAME} bytes: {path}")


class SqliteStore:
    """One table in one file. Each row has a checksum, so that damage is seen as damage."""

    VERSION = 1

    def __init__(self, path: Path, *, create: bool = False, any_thread: bool = False) -> None:
        """With `create`, a store that is missing is made. With `any_thread`, they take turns."""
        self._path = path
        if not create and not path.is_file():
            raise StoreDamaged(f"the store is damaged: {path} is missing")
        check_sqlite_path(path)
        with self._named_errors():
            self._db = sqlite3.connect(path, check_same_thread=not any_thread)
        try:
            self._start(create)
        except BaseException:
            self.close()
            raise

    def _start(self, create: bool) -> None:
        with self._named_errors():
            self._db.execute("PRAGMA synchronous = EXTRA")
            self._db.execute(f"PRAGMA cache_size = -{_CACHE_KIB}")
            (version,) = self._db.execute("PRAGMA user_version").fetchone()
            if create and not version:
                self._db.executescript(
                    "BEGIN IMMEDIATE; CREATE TABLE IF NOT EXISTS blocks"
                    " (key TEXT PRIMARY KEY, value BLOB, checksum INTEGER);"
                    f" PRAGMA user_version = {self.VERSION}; COMMIT;"
                )
        check_version(f"store {self._path}", found=version, known=self.VERSION)

    def get(self, key: str) -> bytes | None:
        try:
            query = "SELECT value, checksum FROM blocks WHERE key = ?"
            row = self._db.execute(query, (key,)).fetchone()
        except sqlite3.Error as error:
            raise self._named(error) from None
        if row is None:
            return None
        value, checksum = row
        if not isinstance(value, bytes) or checksum != _checksum(key, value):
            raise StoreDamaged(f"the store is damaged: a record in {self._path} fails its checksum")
        return value

    def keys(self, prefix: str) -> list[str]:
        with self._named_errors():
            query = "SELECT key FROM blocks WHERE key >= ? AND key < ? ORDER BY key"
            return [key for (key,) in self._db.execute(query, _range(prefix))]

    def write(self, changes: Changes) -> None:
        removed = ((key,) for key, value in changes.items() if value is None)
        rows = ((k, v, _checksum(k, v)) for k, v in changes.items() if v is not None)
        with self._named_errors(), self._db:
            self._db.executemany("DELETE FROM blocks WHERE key = ?", removed)
            self._db.executemany("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?)", rows)

    def clear(self, prefix: str) -> None:
        with self._named_errors(), self._db:
            self._db.execute("DELETE FROM blocks WHERE key >= ? AND key < ?", _range(prefix))

    def close(self) -> None:
        self._db.close()

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.Error as error:
            raise self._named(error) from None

    def _named(self, error: sqlite3.Error) -> PinfoldError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith("SQLITE_CANTOPEN"):  # which does not say why
            try:
                check_room(self._path)
            except OSError as cause:
                return ServiceUnavailable(f"cannot use {self._path}: {cause.strerror}")
        if name.startswith(_UNAVAILABLE):
            return ServiceUnavailable(f"cannot use {self._path}: {error}")
        return StoreDamaged(f"the store is damaged: {self._path}: {error}")


_UNAVAILABLE = tuple(f"SQLITE_{name}" for name in ("BUSY", "CANTOPEN", "FULL", "IOERR", "READONLY"))


def _range(prefix: str) -> tuple[str, str]:
    return prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1)


def _checksum(key: str, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(key.encode()))
