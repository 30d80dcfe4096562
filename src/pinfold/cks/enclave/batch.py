"""The accounts that a batch of requests has touched, and what it will add to their logs."""

from collections import defaultdict
from dataclasses import dataclass

from pinfold.cks.enclave.audit_log import AuditLog, Line
from pinfold.cks.enclave.records import Account, row_of, unpack
from pinfold.cks.enclave.state import Shared
from pinfold.common.encoding import pack
from pinfold.errors import ServiceUnavailable
from pinfold.hardware.enclave.journal import Table

_MAX_SLOW = 16


@dataclass(slots=True)
class Held:
    row: int
    account: Account


class Batch:
    def __init__(self, table: Table, shared: Shared, log: AuditLog) -> None:
        self.table, self.shared, self.log = table, shared, log
        self.size = 0  # about how many bytes its commit may hold
        self._slow = 0
        self._touched: dict[int, Account] = {}
        self._lines = defaultdict[int, list[Line]](list)

    def at(self, row: int) -> Held | None:
        if (account := self._touched.get(row)) is None:
            if (packed := self.table.get(row)) is None:
                return None
            account = self._touched[row] = unpack(packed)
            self.size += len(packed)
        return Held(row, account)

    def named(self, name: str) -> Held | None:
        held = self.at(row_of(name))
        return held if held and held.account.name == name else None

    def add(self, row: int, account: Account) -> Held:
        self._touched[row] = account
        return Held(row, account)

    def note(self, row: int, line: Line) -> None:
        self._lines[row].append(line)
        self.size += len(pack(line))

    def allow_slow(self, rsa_keys: int) -> None:
        """To be made or checked, while every other request waits."""
        if rsa_keys and self._slow >= _MAX_SLOW:
            raise ServiceUnavailable("the store is busy with other RSA keys; run this again")
        self._slow += rsa_keys

    def close(self) -> tuple[Table, dict[str, bytes]]:
        """The rows that have changed, and the log's new block."""
        touched, table = self._touched, self.table
        runs = {row: (touched[row].log, lines) for row, lines in self._lines.items()}
        name, block = self.log.block(self.shared.version[1] + 1, runs)
        for row in runs:
            touched[row].log = name
        rows = ((row, _row(account)) for row, account in touched.items())
        return {row: packed for row, packed in rows if packed != table.get(row)}, block


def _row(account: Account) -> bytes:
    """A copy, since what msgspec returns keeps the spare room that it was written in."""
    return memoryview(pack(account)).tobytes()
