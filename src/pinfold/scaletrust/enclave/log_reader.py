"""The HSM's log as the host gives it, with each page checked by a second HSM (section VI-D)."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec

from pinfold.common.encoding import Mutable
from pinfold.errors import Refused
from pinfold.scaletrust.enclave.outside import Host
from pinfold.scaletrust.hsm import chain
from pinfold.scaletrust.hsm.certificates import Certified, Identity, Signed, Verdict, question, read
from pinfold.scaletrust.hsm.log_formats import FORMATS, Entry


class Position(Mutable):
    offset: int = 0
    number: int = 0  # of the last entry that was read
    mac: bytes = chain.FIRST_MAC


class Stale(Exception):
    """The log is not the rest of what has been read."""


class Forged(Exception):
    pass


class LogReader:
    def __init__(self, host: Host, vendor: bytes, hsm: Identity, position: Position) -> None:
        self._host, self._vendor, self._hsm, self._position = host, vendor, hsm, position
        self._format = FORMATS[hsm.log_format]
        self._verifier: tuple[Signed, Identity] | None = None

    def entries(self) -> Iterator[Entry]:
        """The position follows the caller, who stops at the entry that it expects."""
        position = self._position
        while page := self._host.read_log(position.offset):
            lines = page.split(b"\n")[:-1]
            with suppress(ValueError, IndexError):
                if self._parsed(lines[0])[0].number <= position.number:
                    raise Stale("the HSM's log was replayed")
            if not self._holds(page):
                raise Forged("the HSM's log fails its check")
            for line in lines:
                entry, position.mac = self._parsed(line)
                position.offset, position.number = position.offset + len(line) + 1, entry.number
                yield entry
        raise Stale("the HSM's log was cut short")

    def _parsed(self, line: bytes) -> tuple[Entry, bytes]:
        text, mac = chain.split(line)
        return self._format.read(text.decode()), mac

    def _holds(self, page: bytes) -> bool:
        asked = self._hsm.log_key, self._position.mac, page
        try:
            answer = msgspec.msgpack.decode(self._host.verify(*asked), type=Certified)
        except msgspec.DecodeError:
            raise Refused("the log's verifier gives no verdict") from None
        if not self._verifier or self._verifier[0] != answer.identity:
            self._verifier = answer.identity, read(self._vendor, answer.identity, Identity)
        verdict = read(self._verifier[1].key, answer.said, Verdict)
        if verdict.question != question(*asked):
            raise Refused("the log's verifier was asked about something else")
        return verdict.holds
