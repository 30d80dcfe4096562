"""A server's end of Assuan, the protocol of lines between GnuPG's programs."""

import re
from collections.abc import Iterator
from typing import BinaryIO
from urllib.parse import unquote_to_bytes

from pinfold.cks.gnupg.failures import CardError, Code

MAX_LINE = 1000  # bytes, before the line feed
MAX_DATA = 2**13
_MAX_TEXT = 850  # which leaves gpg-agent room for its own words when it passes a line on
_FROM_SCDAEMON = 6 << 24


class Hangup(Exception):
    """The other end has gone."""


class Line:
    """One connection."""

    def __init__(self, incoming: BinaryIO, outgoing: BinaryIO) -> None:
        self._incoming, self._outgoing = incoming, outgoing

    def receive(self) -> bytes:
        """The next line that is neither empty nor a comment."""
        while True:
            line = self._read()
            if not line.endswith(b"\n"):
                while not self._read().endswith(b"\n"):
                    pass
                raise CardError(Code.TOO_LARGE, f"a line is over the limit of {MAX_LINE:,} bytes")
            if line.strip() and not line.startswith(b"#"):
                return line[:-1]

    def ok(self) -> None:
        self._send(b"OK")

    def error(self, code: Code, cause: str) -> None:
        self._send(b"ERR %d %s" % (_FROM_SCDAEMON | code, _escaped(cause)))

    def status(self, keyword: str, *fields: object) -> None:
        """A space in a field becomes a plus, so each stays one word."""
        words = (_escaped(str(field), "+").replace(b" ", b"+") for field in fields)
        self._send(b" ".join([b"S", keyword.encode(), *words]))

    def data(self, data: bytes) -> None:
        step = (MAX_LINE - 2) // 3
        for at in range(0, len(data), step):
            piece = re.sub(rb"[%\r\n]", lambda byte: b"%%%02X" % byte[0][0], data[at : at + step])
            self._send(b"D " + piece)

    def inquire(self, keyword: str, text: str = "") -> bytes:
        """The whole answer is read even if it is refused, lest a secret be taken for a command."""
        self._send(b"INQUIRE " + _escaped(f"{keyword} {text}".strip()))
        data, fault = b"", None
        for line in self._answer():
            if isinstance(line, CardError):
                fault = line
            elif len(data) <= MAX_DATA:
                data += unquote_to_bytes(line)
        if len(data) > MAX_DATA:
            fault = CardError(Code.TOO_LARGE, f"the data is over the limit of {MAX_DATA:,} bytes")
        if fault:
            raise fault
        return data

    def _answer(self) -> Iterator[bytes | CardError]:
        while True:
            try:
                line = self.receive()
            except CardError as error:
                yield error
                continue
            if line.startswith(b"D "):
                yield line[2:]
            elif line.strip().upper() == b"END":
                return
            else:
                raise CardError(Code.CANCELED, "the prompt was cancelled, or could not be shown")

    def _read(self) -> bytes:
        try:
            if line := self._incoming.readline(MAX_LINE + 2):
                return line
        except OSError:
            pass
        raise Hangup

    def _send(self, line: bytes) -> None:
        try:
            self._outgoing.write(line + b"\n")
            self._outgoing.flush()
        except OSError:
            raise Hangup from None


def _escaped(text: str, also: str = "") -> bytes:
    """Text that is too long is cut between two characters."""
    result = b""
    for char in text:
        piece = char.encode(errors="replace")
        if char < " " or char in "%\x7f" + also:
            piece = b"%%%02X" % ord(char)
        if len(result) + len(piece) > _MAX_TEXT:
            return result + b"..."
        result += piece
    return result
