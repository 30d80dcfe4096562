"""The audit log (sections 4.6 and 5.1.5). It lies with the host, as a sealed block for each commit.

An account names its latest block, and there its entries name the block before. A name is random and
is sealed under only once, so the host can neither swap a block nor drop one unseen.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from pinfold.cks.enclave.outside import Host
from pinfold.common.encoding import pack
from pinfold.common.randomness import Random
from pinfold.errors import StoreDamaged
from pinfold.hardware.enclave.sealing import Seal

_PREFIX = "audit/"
_NAME = re.compile(_PREFIX + "([0-9a-f]{32})")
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

    def blocks_between(self, after: int, last: int) -> Iterator[dict[str, bytes]]:
        """In pages, for a peer. Whatever else the host lists is left out."""
        page, size = dict[str, bytes](), 0
        for shelf in range(after >> 16, (last >> 16) + 1):  # so that no one list is long
            for name in self._host.keys(f"{_PREFIX}{shelf:08x}"):
                if (found := _NAME.fullmatch(name)) and int(found[1][:12], 16) > after:
                    block = self._host.get(name) or b""
                    if self._seal.open(bytes.fromhex(found[1]), block):
                        page[name], size = block, size + len(block)
                if size >= _PAGE:
                    yield page
                    page, size = {}, 0
        yield page
