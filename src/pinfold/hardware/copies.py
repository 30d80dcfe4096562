"""Atomic records on a device whose writes can be cut short: add a new copy, then erase the old."""

import zlib
from typing import Generic, Protocol, TypeVar

from pinfold.common.encoding import Format, Record
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.anchor import MAX_NAME_SIZE, MAX_RECORD_SIZE, check_record

MAX_COPY_SIZE = MAX_RECORD_SIZE + MAX_NAME_SIZE + 32  # with the checksum and the encoding

Place = TypeVar("Place")


class Medium(Protocol[Place]):
    """Room for one more copy than there are records. A copy may come back with padding."""

    def occupied(self) -> list[Place]: ...

    def load(self, place: Place) -> bytes: ...

    def add(self, copy: bytes, taken: list[Place]) -> Place: ...

    def erase(self, place: Place) -> None: ...


class _Copy(Record):
    serial: int
    name: str
    value: bytes


_COPY = Format[_Copy]("record of an anchor", _Copy)


class Records(Generic[Place]):
    """Remembers where each record is, but never its value. It must be the medium's only user."""

    def __init__(self, medium: Medium[Place], device: str) -> None:
        self._medium, self._device = medium, device
        self._places: dict[str, tuple[int, Place]] | None = None  # by name, with the serial

    def read(self, name: str) -> bytes | None:
        places, value = self._borrow_places(), None
        if name in places:
            serial, place = places[name]
            copy = _parse(self._medium.load(place))
            if copy is None or (copy.serial, copy.name) != (serial, name):
                raise DeviceUnavailable(f"{self._device}: the record {name!r} changed unexpectedly")
            value = copy.value
        self._places = places
        return value

    def write(self, name: str, value: bytes) -> None:
        places = self._borrow_places()
        check_record(places, name, value)
        old = places.get(name)
        serial = old[0] + 1 if old else 0
        taken = [place for _, place in places.values()]
        new = self._medium.add(_frame(_Copy(serial, name, value)), taken)
        if old:
            self._medium.erase(old[1])
        self._places = places | {name: (serial, new)}

    def _borrow_places(self) -> dict[str, tuple[int, Place]]:
        """A call that fails never gives them back, so the next looks at the medium afresh."""
        places, self._places = self._places, None
        return self._scan() if places is None else places

    def _scan(self) -> dict[str, tuple[int, Place]]:
        """Keeps the newest whole copy of each record, and erases what a crash left beside it."""
        found = [(_parse(self._medium.load(place)), place) for place in self._medium.occupied()]
        newest: dict[str, tuple[int, Place]] = {}
        for copy, place in sorted(found, key=lambda pair: -pair[0].serial if pair[0] else 0):
            if copy is None or copy.name in newest:
                self._medium.erase(place)
            else:
                newest[copy.name] = copy.serial, place
        return newest


def checked(body: bytes) -> bytes:
    """`body`, after its CRC-32 and its length."""
    return zlib.crc32(body).to_bytes(4) + len(body).to_bytes(2) + body


def intact(data: bytes) -> bytes | None:
    """The body that `checked` was given, unless it is torn."""
    body = data[6 : 6 + int.from_bytes(data[4:6])]
    return body if body and zlib.crc32(body).to_bytes(4) == data[:4] else None


def _frame(copy: _Copy) -> bytes:
    return checked(_COPY.encode(copy))


def _parse(data: bytes) -> _Copy | None:
    return _COPY.load(body) if (body := intact(data)) else None
