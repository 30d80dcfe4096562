"""Simulated devices, whose anchors are rows in one database."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from pinfold.extending import FullAnchor, Simulated, check_record

Link = Callable[[bytes], bytes]
_RESIDENT = "\n" * 40  # longer than any record's name


class RowAnchor(Simulated):
    """`Simulated` adds the counter, the clock, the keys and quotes."""

    def __init__(self, database: sqlite3.Connection, device: int) -> None:
        super().__init__()
        self._database, self._device = database, device

    def read(self, name: str) -> bytes | None:
        return self._rows().get(name)

    def write(self, name: str, value: bytes) -> None:
        check_record(self._rows().keys() - {_RESIDENT}, name, value)
        self._put(name, value)

    def _load_resident(self) -> bytes | None:
        return self._rows().get(_RESIDENT)

    def _save_resident(self, data: bytes) -> None:
        self._put(_RESIDENT, data)

    def _rows(self) -> dict[str, bytes]:
        query = "SELECT name, value FROM records WHERE device = ?"
        return dict(self._database.execute(query, [self._device]))

    def _put(self, name: str, value: bytes) -> None:
        self._database.execute("REPLACE INTO records VALUES (?, ?, ?)", [self._device, name, value])


class SqliteBackend:
    caveat = "these devices are rows in a file, which can be copied or rolled back"

    def __init__(self, folder: Path) -> None:
        path = folder / "devices.sqlite"
        self._database = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA secure_delete = ON;"
            "CREATE TABLE IF NOT EXISTS records (device, name, value, PRIMARY KEY (device, name))"
        )

    def provision(self, index: int) -> None:
        self._database.execute("DELETE FROM records WHERE device = ?", [index])

    def connect(self, index: int, program: Callable[[FullAnchor], Link]) -> Link:
        return program(RowAnchor(self._database, index))

    def close(self) -> None:
        self._database.close()
