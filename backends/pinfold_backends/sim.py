"""Simulated devices: each runs in this process, and keeps its anchor in one file.

Moving a device's file away takes it offline, and moving it back returns it to service.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pinfold.common.encoding import Format, Record
from pinfold.common.files import create_private, sync, sync_folder
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.anchor import check_record
from pinfold.hardware.copies import checked, intact
from pinfold.hardware.link import Link
from pinfold.hardware.registry import Program
from pinfold.hardware.simulated import Simulated

_PAGE = 4096
_RESIDENT = ""  # holds the counter and the keys; no record can have this name


class _Contents(Record):
    serial: int
    records: dict[str, bytes]


_CONTENTS = Format[_Contents]("state of a simulated device", _Contents)


class FileAnchor(Simulated):
    """Two pages, used in turn as flash would be: write the spare one, then blank the other.

    Writing in place leaves no old key behind in a renamed or deleted file.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._parsed = b"", _Contents(0, {})  # the file as last read, and what it held

    @staticmethod
    def create(path: Path) -> "FileAnchor":
        with create_private(path) as file:
            file.write(_page(_Contents(0, {})) + bytes(_PAGE))
        return FileAnchor(path)

    def read(self, name: str) -> bytes | None:
        return None if name == _RESIDENT else self._records().get(name)

    def write(self, name: str, value: bytes) -> None:
        with self._open() as file:
            old = self._current(file)
            check_record(old.records.keys() - {_RESIDENT}, name, value)
            _replace(file, old, name, value)

    def _load_resident(self) -> bytes | None:
        return self._records().get(_RESIDENT)

    def _save_resident(self, data: bytes) -> None:
        with self._open() as file:
            _replace(file, self._current(file), _RESIDENT, data)

    def _records(self) -> dict[str, bytes]:
        with self._open() as file:
            return self._current(file).records

    def _current(self, file: BinaryIO) -> _Contents:
        data = file.read(2 * _PAGE)
        if data and data == self._parsed[0]:
            return self._parsed[1]
        pages = [data[:_PAGE], data[_PAGE:]]
        valid = [contents for page in pages if (contents := _parse(page))]
        if not valid:
            raise DeviceUnavailable(f"the simulated device {self._path} is damaged")
        current = max(valid, key=lambda contents: contents.serial)
        spare = 1 - current.serial % 2
        if pages[spare] != bytes(_PAGE):  # a write was cut short; finish its erasure
            sync(file)
            _overwrite(file, spare, bytes(_PAGE))
        else:
            self._parsed = data, current
        return current

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        try:
            with self._path.open("r+b") as file:
                yield file
        except OSError as error:
            raise DeviceUnavailable(f"{self._path}: {error.strerror}") from None


def _page(contents: _Contents) -> bytes:
    return checked(_CONTENTS.encode(contents)).ljust(_PAGE, b"\0")


def _parse(page: bytes) -> _Contents | None:
    return _CONTENTS.load(body) if (body := intact(page)) else None


def _replace(file: BinaryIO, old: _Contents, name: str, value: bytes) -> None:
    new = _Contents(old.serial + 1, old.records | {name: value})
    _overwrite(file, new.serial % 2, _page(new))
    _overwrite(file, old.serial % 2, bytes(_PAGE))


def _overwrite(file: BinaryIO, number: int, page: bytes) -> None:
    file.seek(number * _PAGE)
    file.write(page)
    sync(file)


class SimBackend:
    caveat = (
        "simulated HSMs keep their keys on this disk, where they can be copied or rolled back, "
        "and an erased key may linger"
    )
    shared = True

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._provisioned = False

    def provision(self, index: int) -> None:
        self._path(index).unlink(missing_ok=True)
        FileAnchor.create(self._path(index))
        self._provisioned = True

    def connect(self, index: int, program: Program) -> Link:
        return program(FileAnchor(self._path(index)))

    def close(self) -> None:
        if self._provisioned:
            sync_folder(self._folder)

    def _path(self, index: int) -> Path:
        return self._folder / f"{index:04d}.hsm"
