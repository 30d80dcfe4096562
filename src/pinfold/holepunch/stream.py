"""An open file of a volume, as Python's io module expects one."""

import io
import os
from errno import EINVAL
from typing import Any

from pinfold.holepunch.errors import failure
from pinfold.holepunch.files import MAX_WRITE
from pinfold.holepunch.session import Session


class Stream(io.RawIOBase):
    def __init__(self, session: Session, file: int, name: str, mode: str) -> None:
        """It takes over a handle on the file."""
        self._session, self._file, self._position = session, file, 0
        self.name, self.mode = name, mode

    def readable(self) -> bool:
        return "r" in self.mode or "+" in self.mode

    def writable(self) -> bool:
        return "r" not in self.mode or "+" in self.mode

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        view = memoryview(buffer).cast("B")
        data = self._read(len(view))
        view[: len(data)] = data
        return len(data)

    def readall(self) -> bytes:
        return self._read(2**63)

    def write(self, data: Any) -> int:
        self._check(self.writable())
        view = memoryview(data).cast("B")
        for start in range(0, len(view), MAX_WRITE):
            piece = view[start : start + MAX_WRITE]
            with self._session as system:
                if "a" in self.mode:
                    self._position = system.files.get(self._file).size
                system.files.write(self._file, self._position, piece)
            self._position += len(piece)
        return len(view)

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._check(True)
        with self._session as system:
            size = system.files.get(self._file).size
        start = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: size}.get(whence)
        if start is None or start + offset < 0:
            raise failure(EINVAL)
        self._position = start + offset.__index__()
        return self._position

    def truncate(self, size: int | None = None) -> int:
        self._check(self.writable())
        size = self._position if size is None else size.__index__()
        with self._session as system:
            system.files.truncate(self._file, size)
        return size

    def close(self) -> None:
        if not (self.closed or self._session.is_closed or self._session.broken):
            with self._session as system:
                system.files.release(self._file)
        super().close()

    def _read(self, size: int) -> bytes:
        self._check(self.readable())
        with self._session as system:
            data = b"".join(system.files.read(self._file, self._position, size))
        self._position += len(data)
        return data

    def _check(self, allowed: bool) -> None:
        if self.closed:
            raise ValueError("the file is closed")
        if not allowed:
            raise io.UnsupportedOperation(f"the file was opened with the mode {self.mode!r}")
