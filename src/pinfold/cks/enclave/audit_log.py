"""The audit log (sections 4.6 and 5.1.5). It lies with the host, as a sealed block for each commit.

An account names its latest block, and there its entries name the block before. A name is random and
is sealed under only once, so the host can neither swap a block nor drop one unseen.
"""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from pinfold.cks.enclave.outside import Host, Seal
from pinfold.common.encoding import pack
from pinfold.common.randomness import Random
from pinfold.errors import StoreDamaged

_PREFIX = "audit/"
_PAGE = 2**20  # bytes


class Line(NamedTuple):
    time: int
    user: str
    password: str
    operation: str
    key: bytes = b""
    detail: str = ""
    refused: str = ""
    input: bytes = b""
    output: bytes = b""


Run = tuple[bytes, list[Line]]  # the block before, and one account's lines in this one
_BLOCK = msgspec.msgpack.Decoder(dict[int, msgspec.Raw])
_RUN = msgspec.msgpack.Decoder(Run)


class AuditLog:
    def __init__(self, host: Host, secret: bytes, rng: Random) -> None:
        self._host, self._seal, self._rng = host, Seal(secret, rng), rng

    def block(self, commit: int, runs: dict[int, Run]) -> tuple[bytes, dict[str, bytes]]:
        """Its name, and what the host is to store."""
        name = commit.to_bytes(6) + self._rng(10)
        return name, {_PREFIX + name.hex(): self._seal.close(name, pack(runs))} if runs else {}

    def read(self, name: bytes, account: int) -> Run:
        block = self._seal.open(name, self._host.get(_PREFIX + name.hex()))
        if block is None or (run := _BLOCK.decode(block).get(account)) is None:
            raise StoreDamaged("the store's host has lost or altered a part of the audit log")
        return _RUN.decode(run)


def blocks_after(host: Host, commit: int) -> Iterator[dict[str, bytes]]:
    page, size, first = dict[str, bytes](), 0, _PREFIX + (commit + 1).to_bytes(6).hex()
    for name in host.keys(_PREFIX):
        if name >= first and (block := host.get(name)):
            page[name], size = block, size + len(block)
            if size >= _PAGE:
                yield page
                page, size = {}, 0
    yield page
