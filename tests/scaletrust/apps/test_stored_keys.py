"""Database key provisioning, and key encryption at rest."""

import json
import os
import sqlite3
from contextlib import closing

import pytest

from pinfold.errors import InputError
from pinfold.scaletrust import BadCiphertext
from pinfold.scaletrust.apps import at_rest, database

ROWS = [(1, "4111-1111-1111-1111"), (2, None), (3, b"\0\xff"), (4, 7), (5, 0.5)]
TABLE = 'odd "cards"'


def sql(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script.replace("CARDS", '"odd ""cards"""'))


@pytest.fixture
def path(tmp_path):
    sql(
        path := tmp_path / "shop?.db",
        """PRAGMA secure_delete = OFF;
        CREATE TABLE CARDS (id INTEGER PRIMARY KEY, number); CREATE TABLE loose (number);
        INSERT INTO CARDS VALUES (1, '4111-1111-1111-1111'), (2, NULL), (3, x'00ff'), (4, 7),
            (5, 0.5);
        CREATE TABLE old AS SELECT * FROM CARDS; DROP TABLE old""",
    )
    return path


def encrypt(keys, path, table=TABLE, column="number", master="aes"):
    with database.opened(path, table, column, write=True) as cells:
        return cells.encrypt(keys, master)


def read(keys, path):
    with database.opened(path, TABLE, "number") as cells:
        return cells.read(keys, "aes")


def test_the_file_keeps_neither_the_column_nor_its_key_in_the_clear(keys, path):
    assert b"4111-1111" in path.read_bytes()
    assert encrypt(keys, path) == len(ROWS)
    with closing(sqlite3.connect(path)) as connection:
        [(protected,)] = connection.execute("SELECT key FROM pinfold_column_keys")
    for secret in (b"4111-1111", at_rest.restore(keys, "aes", protected)):
        assert secret not in path.read_bytes()
    assert read(keys, path) == ROWS


def test_a_new_cell_is_refused_until_it_is_encrypted(vhsm, path):
    encrypt(vhsm, path)
    sql(path, "INSERT INTO CARDS VALUES (6, 'new')")
    with pytest.raises(BadCiphertext, match="row 6 is in the clear"):
        read(vhsm, path)
    assert encrypt(vhsm, path) == 1
    assert read(vhsm, path) == [*ROWS, (6, "new")]


@pytest.mark.parametrize(
    "cell", ["(SELECT number FROM CARDS WHERE id = 1)", "substr(number, 1, 7)"]
)
def test_a_cell_that_was_moved_or_cut_is_refused(vhsm, path, cell):
    encrypt(vhsm, path)
    sql(path, f"UPDATE CARDS SET number = {cell} WHERE id = 4")
    with pytest.raises(BadCiphertext, match="row 4 has been altered or moved"):
        read(vhsm, path)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"table": "cards"}, "unknown table"),
        ({"column": "numbr"}, "unknown column"),
        ({"column": "id"}, "in the primary key"),
        ({"table": "loose"}, "needs a primary key"),
        ({"master": "p256"}, "needs an AES key"),
        ({}, "not the fourth"),
    ],
)
def test_a_failure_is_named_and_changes_nothing(vhsm, path, change, cause):
    check = "CHECK (id != 4 OR typeof(number) != 'blob')"
    sql(path, f"ALTER TABLE CARDS ADD guard CONSTRAINT 'not the fourth' {check}")
    before = path.read_bytes()
    with pytest.raises(InputError, match=cause):
        encrypt(vhsm, path, **change)
    assert path.read_bytes() == before


def test_a_missing_database_is_not_made(vhsm, tmp_path):
    with pytest.raises(InputError, match="cannot use the database"):
        encrypt(vhsm, tmp_path / "none.db")
    assert not list(tmp_path.iterdir())


def test_the_commands(command, path):
    options = path, "--name", "aes", "--table", TABLE, "--column", "number", "--json"
    assert json.loads(command("encrypt-column", *options).stdout) == {"encrypted": 5}
    rows = json.loads(command("read-column", *options).stdout)
    assert [row["number"] for row in rows] == [ROWS[0][1], None, "00ff", 7, 0.5]


def test_a_key_rests_encrypted_and_comes_back(keys):
    protected = at_rest.protect(keys, "aes", key := os.urandom(32))
    assert key not in protected
    assert at_rest.restore(keys, "aes", protected) == key
    with pytest.raises(InputError, match="32 bytes, not 16"):
        at_rest.protect(keys, "aes", key[:16])
    with pytest.raises(BadCiphertext, match="other than an AES-256 key"):
        at_rest.restore(keys, "aes", keys.encrypt("aes", b"short"))


@pytest.mark.parametrize(
    "tie",
    [
        "CREATE TRIGGER g AFTER UPDATE ON T BEGIN SELECT old.n; END",
        "CREATE TABLE other (n REFERENCES t(n))",
    ],
)
def test_a_column_whose_plaintext_would_live_on_elsewhere_is_refused(vhsm, tmp_path, tie):
    with closing(sqlite3.connect(tmp_path / "tied")) as tied:
        tied.executescript(f"CREATE TABLE t (id INTEGER PRIMARY KEY, n UNIQUE); {tie}")
    with (
        pytest.raises(InputError, match="cannot be encrypted under"),
        database.opened(tmp_path / "tied", "t", "n", write=True) as column,
    ):
        column.encrypt(vhsm, "aes")
