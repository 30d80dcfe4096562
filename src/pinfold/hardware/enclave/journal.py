"""An enclave's sealed database, tied to the counter.

Each commit is written under the counter's next value, and then the counter moves. Only the commit
that has its present value opens.

A crash between the two leaves a commit that could later pass for its successor. So an enclave
commits twice before it does anything else, as in Strackx and Piessens, "Ariadne: A Minimal
Approach to State Continuity". No earlier enclave can have written the second.
"""

from collections.abc import Iterator, Mapping

import msgspec

from pinfold.common.encoding import Record, pack
from pinfold.common.randomness import Random
from pinfold.errors import Refused, StoreDamaged, StoreRolledBack
from pinfold.hardware.enclave.inside import Platform
from pinfold.hardware.enclave.sealing import Seal, Storage

Table = dict[int, bytes]

_PAGE = 2**19  # bytes
_LEAST_DEBT = 2**20  # before a snapshot is worth taking
_COMMIT_COST = 2**12  # what reading a commit costs, as bytes
_NOTHING: Mapping[str, bytes] = {}


class _Commit(Record):
    state: bytes  # all that is not in the table
    changes: Table
    previous: bytes  # the tag of the commit before; empty if the pages hold all the rest
    pages: list[str]


class Journal:
    def __init__(self, platform: Platform, host: Storage, rng: Random) -> None:
        self._platform, self._host, self._rng = platform, host, rng
        self._seal, self._counter = Seal(platform.sealing_key(), rng), platform.counter()
        self.table: Table = {}
        self._tag, self._debt, self._size = b"", 0, 0

    def load(self) -> bytes:
        """Returns the state. Newer commits are read first, so that memory holds each row once."""
        self._check_age()
        head, self._tag = self._read(number := self._counter)
        commit = head
        while True:
            self._debt += self._fill(commit.changes) + _COMMIT_COST
            if not commit.previous:
                break
            wanted, (commit, tag) = commit.previous, self._read(number := number - 1)
            if tag != wanted:
                raise StoreDamaged("the store is damaged: a commit is from another history")
        for name in commit.pages:
            self._size += self._fill(msgspec.msgpack.decode(self._open(name)[0], type=Table))
        for _ in range(2):
            self.commit(head.state, {})
        return head.state

    def commit(self, state: bytes, changes: Table, beside: Mapping[str, bytes] = _NOTHING) -> None:
        self.table.update(changes)
        if self._debt > max(_LEAST_DEBT, self._size):
            self.snapshot(state, beside)
        else:
            self._write(_Commit(state, changes, self._tag, []), beside)

    def snapshot(self, state: bytes, beside: Mapping[str, bytes] = _NOTHING) -> None:
        """Commits the whole table, and removes all that came before."""
        old = [*self._host.keys("commit/"), *self._host.keys("page/")]
        names, self._size = list[str](), 0
        for page in pages(self.table):
            names.append(name := f"page/{self._rng(16).hex()}")
            self._size += len(sealed := self._seal.close(name.encode(), pack(page)))
            self._host.write({name: sealed})
        self._debt = 0
        self._write(_Commit(state, {}, b"", names), beside)
        self._host.write({name: None for name in old if name != _name(self._counter)})

    def _write(self, commit: _Commit, beside: Mapping[str, bytes]) -> None:
        name = _name(self._counter + 1)
        sealed = self._seal.close(name.encode(), pack(commit))
        self._host.write({**beside, name: sealed})
        if self._platform.increment() != self._counter + 1:
            raise Refused("something else has moved the anchor's counter")
        self._counter, self._tag = self._counter + 1, sealed[-16:]
        self._debt += len(sealed) + _COMMIT_COST

    def _check_age(self) -> None:
        """The seal refuses a wrong commit in any case. This says why, and overwrites nothing."""
        latest = max(self._host.keys("commit/"), default=None)
        if latest is None:
            raise StoreDamaged("the store is damaged: its database is empty")
        if latest < _name(self._counter):
            self._open(latest)
            raise StoreRolledBack(
                "the store is older than its anchor's counter: it has been rolled back. "
                "Put back its latest copy"
            )
        if latest > _name(self._counter + 1):
            self._open(latest)
            raise StoreRolledBack("the anchor is older than its store: it has been rolled back")

    def _read(self, number: int) -> tuple[_Commit, bytes]:
        data, tag = self._open(_name(number))
        return msgspec.msgpack.decode(data, type=_Commit), tag

    def _open(self, name: str) -> tuple[bytes, bytes]:
        sealed = self._host.get(name) or b""
        if (data := self._seal.open(name.encode(), sealed)) is None:
            raise StoreDamaged(
                "the store does not unseal: it is damaged, or is another enclave's or anchor's"
            )
        return data, sealed[-16:]

    def _fill(self, older: Table) -> int:
        for row, value in older.items():
            self.table.setdefault(row, value)
        return sum(map(len, older.values()))


def pages(table: Table) -> Iterator[Table]:
    page, size = Table(), 0
    for row, value in table.items():
        page[row], size = value, size + len(value)
        if size >= _PAGE:
            yield page
            page, size = {}, 0
    yield page


def _name(counter: int) -> str:
    return f"commit/{counter:016x}"
