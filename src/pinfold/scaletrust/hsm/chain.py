"""The log as a file. A line ends with an HMAC of itself and of the line before's."""

import hmac
import os
from pathlib import Path

from pinfold.errors import StoreDamaged
from pinfold.scaletrust.hsm.log_formats import Entry, LogFormat

MAX_LINE = 2**19  # bytes
PAGE = 2**20
FIRST_MAC = b"0" * 32


def split(line: bytes) -> tuple[bytes, bytes]:
    """Its text, and its MAC."""
    text, _, mac = line.rpartition(b",")
    return text, mac


def holds(key: bytes, mac: bytes, page: bytes) -> bool:
    """Whether these are whole lines, and follow the one with that MAC."""
    *lines, rest = page.split(b"\n")
    for text, claimed in map(split, lines):
        if not hmac.compare_digest(mac := _mac(key, mac, text), claimed):
            return False
    return not rest


class LogFile:
    """Its caller appends one entry at a time. Whatever has been read is durable."""

    def __init__(self, path: Path, key: bytes, form: LogFormat) -> None:
        self._file, self._key, self._form = os.open(path, os.O_RDWR), key, form
        start = max(0, os.fstat(self._file).st_size - 2 * MAX_LINE)
        whole, newline, _ = os.pread(self._file, 2 * MAX_LINE, start).rpartition(b"\n")
        self._size, self.count, self._mac = start + len(whole + newline), 0, FIRST_MAC
        if whole:
            text, self._mac = split(whole.rpartition(b"\n")[2])
            try:
                self.count = form.read(text.decode()).number
            except ValueError:
                raise StoreDamaged(f"the HSM's log is damaged at its end: {path}") from None
        os.ftruncate(self._file, self._size)  # of a line that a power cut tore

    def append(self, entry: Entry) -> None:
        text = self._form.write(entry).encode()
        line = b"%s,%s\n" % (text, mac := _mac(self._key, self._mac, text))
        if os.pwrite(self._file, line, self._size) < len(line):
            raise OSError("the disk is full")
        self._size, self.count, self._mac = self._size + len(line), entry.number, mac

    def read(self, offset: int) -> bytes:
        """A page of whole lines."""
        page = os.pread(self._file, max(0, min(PAGE, self._size - offset)), offset)
        os.fsync(self._file)
        return page[: page.rfind(b"\n") + 1]


def _mac(key: bytes, previous: bytes, text: bytes) -> bytes:
    return hmac.digest(key, previous + text, "sha256")[:16].hex().encode()
