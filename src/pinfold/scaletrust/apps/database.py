"""Database key provisioning: a column of SQLite, under a key that the HSM made for it.

The database keeps that key only encrypted. A cell is bound to its column and its row's primary key.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from pinfold.common import randomness
from pinfold.common.encoding import check_version, pack
from pinfold.common.names import unknown
from pinfold.errors import InputError, Refused
from pinfold.hardware.block_store import check_sqlite_path
from pinfold.scaletrust.apps import at_rest
from pinfold.scaletrust.apps.calls import Keys
from pinfold.scaletrust.errors import BadCiphertext

_DISK_FAULTS = "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY"
_KEYS = "pinfold_column_keys"
_MAGIC, _VERSION, _NONCE, _TAG = b"PFSD", 1, 12, 16
_HEADER = _MAGIC + bytes([_VERSION])
_TRIGGERS = """SELECT name, ?2 FROM sqlite_master
    WHERE type = 'trigger' AND tbl_name = ?1 COLLATE NOCASE AND sql LIKE '%update%'"""
_REFERENCES = """SELECT t.name FROM sqlite_master t, pragma_foreign_key_list(t.name) k
    WHERE (k."table" = ?1 COLLATE NOCASE AND k."to" = ?2 COLLATE NOCASE)
    OR (t.name = ?1 AND k."from" = ?2 COLLATE NOCASE)"""


class Column:
    def __init__(self, database: sqlite3.Connection, table: str, name: str) -> None:
        self._database, self._place = database, (table, name)
        listed = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")
        if table not in (tables := [each for (each,) in listed]):
            raise unknown("table", table, tables)
        self._has_keys = _KEYS in tables
        columns = dict(database.execute("SELECT name, pk FROM pragma_table_info(?)", [table]))
        if name not in columns:
            raise unknown("column", name, list(columns))
        self.primary_key = [each for each, place in columns.items() if place]
        if name in self.primary_key:
            raise InputError(f"{name!r} is in the primary key, which stays in the clear")
        if not self.primary_key:
            raise InputError(f"{table!r} needs a primary key, to which each cell is bound")

    def encrypt(self, keys: Keys, master: str) -> int:
        """Every cell the first time, and after that those that are new. Returns how many."""
        self._check_alone()
        cipher, (table, name) = self._restored(keys, master), map(_quoted, self._place)
        cells = [(row, cell) for row, cell in self._cells() if not (cipher and _is_sealed(cell))]
        cipher = cipher or self._provisioned(keys, master)
        where = " AND ".join(f"{_quoted(each)} = ?" for each in self.primary_key)
        for row, cell in cells:
            if None in row:
                raise InputError(f"a row of {table} has NULL in its primary key")
            nonce = randomness.system(_NONCE)
            sealed = _HEADER + nonce + cipher.encrypt(nonce, pack(cell), pack((self._place, row)))
            update = f"UPDATE OR ABORT {table} SET {name} = ? WHERE {where}"
            self._database.execute(update, [sealed, *row])
        return len(cells)

    def read(self, keys: Keys, master: str) -> list[tuple[Any, ...]]:
        """Each row's primary key, and then its cell."""
        if not (cipher := self._restored(keys, master)):
            raise InputError(f"the column {self._place[1]!r} is not encrypted")
        return [(*row, self._opened(cipher, row, cell)) for row, cell in self._cells()]

    def _check_alone(self) -> None:
        """A trigger could copy a plaintext elsewhere, and a foreign key has a copy already."""
        for query, what in (
            (_TRIGGERS, "the trigger"),
            (_REFERENCES, "a foreign key of the table"),
        ):
            if found := self._database.execute(query, self._place).fetchone():
                raise InputError(f"the column cannot be encrypted under {what} {found[0]!r}")

    def _opened(self, cipher: AESGCM, row: list[Any], cell: Any) -> Any:
        which = f"the cell of row {', '.join(map(repr, row)):.60}"
        if not _is_sealed(cell):
            raise BadCiphertext(
                f"{which} is in the clear; if it is yours, encrypt the column again"
            )
        body = cell.removeprefix(_HEADER)
        try:
            plain = cipher.decrypt(body[:_NONCE], body[_NONCE:], pack((self._place, row)))
        except (InvalidTag, ValueError):
            raise BadCiphertext(f"{which} has been altered or moved") from None
        return msgspec.msgpack.decode(plain)

    def _cells(self) -> list[tuple[list[Any], Any]]:
        (table, name), key = map(_quoted, self._place), ", ".join(map(_quoted, self.primary_key))
        rows = self._database.execute(f"SELECT {key}, {name} FROM {table} ORDER BY {key}")
        return [(row, cell) for *row, cell in rows]

    def _provisioned(self, keys: Keys, master: str) -> AESGCM:
        key, run = keys.generate_data_key(master), self._database.execute
        run(f"CREATE TABLE IF NOT EXISTS {_KEYS} (of_table, of_column, key)")
        run(f"INSERT INTO {_KEYS} VALUES (?, ?, ?)", [*self._place, key.ciphertext])
        self._has_keys = True
        return AESGCM(key.plaintext)

    def _restored(self, keys: Keys, master: str) -> AESGCM | None:
        query = f"SELECT key FROM {_KEYS} WHERE of_table = ? AND of_column = ?"
        found = self._has_keys and self._database.execute(query, self._place).fetchone()
        return AESGCM(at_rest.restore(keys, master, found[0])) if found else None


@contextmanager
def opened(path: Path, table: str, column: str, *, write: bool = False) -> Iterator[Column]:
    """One transaction. After writing, the file is rebuilt, so that no free page has plaintext."""
    if not path.is_file():
        raise InputError(f"cannot use the database {path}: there is no such file")
    check_sqlite_path(path)
    uri = f"{path.absolute().as_uri()}?mode={'rw' if write else 'ro'}"
    try:
        with closing(sqlite3.connect(uri, uri=True, isolation_level=None)) as database:
            database.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield Column(database, table, column)
            database.execute("COMMIT")
            if write:
                database.execute("VACUUM")
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    except sqlite3.Error as error:
        bad_disk = getattr(error, "sqlite_errorname", "").startswith(_DISK_FAULTS)
        kind = Refused if bad_disk else InputError
        raise kind(f"cannot use the database {path}: {error}") from None


def _is_sealed(cell: object) -> bool:
    """A later version's cell is refused, or it would be taken for plaintext and sealed again."""
    if not (isinstance(cell, bytes) and cell.startswith(_MAGIC)):
        return False
    if len(cell) > len(_HEADER) + _NONCE + _TAG:
        check_version("encrypted cell", found=cell[len(_MAGIC)], known=_VERSION)
    return cell.startswith(_HEADER)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
