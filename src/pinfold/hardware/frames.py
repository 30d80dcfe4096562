"""Frames on a byte stream, as docs/firmware.md describes them, and a device's side of them."""

import zlib
from dataclasses import dataclass
from enum import IntEnum

from pinfold.errors import DeviceUnavailable
from pinfold.hardware.link import Link

MAX_PAYLOAD = 2**20
_OVERHEAD = 13  # status, number, length and checksum
MAX_FRAME = 2 * (MAX_PAYLOAD + _OVERHEAD) + 2  # on the wire, if every byte is escaped

_END, _ESCAPE = b"\xc0", b"\xdb"  # SLIP, RFC 1055
_ESCAPED_END, _ESCAPED_ESCAPE = b"\xdb\xdc", b"\xdb\xdd"


class Status(IntEnum):
    # To a device
    REQUEST = 1
    RETRY = 2  # the last request again, under the same number
    CONTROL = 3  # for a test build
    MEASURE = 4  # repeat an operation on public inputs

    # From a device
    OK = 128
    DAMAGED = 129  # a frame failed its check, so its number is not known
    TOO_LARGE = 130  # the payload is the device's limit, in four bytes
    LOST = 131  # the retried request may have been carried out, and its reply is gone
    UNSUPPORTED = 132
    FAULT = 133  # the device's storage has failed


@dataclass(frozen=True)
class Frame:
    status: int
    number: int
    payload: bytes = b""

    def __repr__(self) -> str:
        return f"Frame({self.status}, {self.number}, {len(self.payload)} bytes)"

    def encode(self) -> bytes:
        """The length comes last, so that a device can send a reply that it has no room to hold."""
        body = bytes([self.status]) + self.number.to_bytes(4) + self.payload
        body += len(self.payload).to_bytes(4)
        body += zlib.crc32(body).to_bytes(4)
        return _END + body.replace(_ESCAPE, _ESCAPED_ESCAPE).replace(_END, _ESCAPED_END) + _END


class Decoder:
    """Finds the frames in a stream. Damage reaches no further than the next delimiter."""

    def __init__(self) -> None:
        self._partial = bytearray()

    def feed(self, data: bytes) -> list[Frame | None]:
        """The frames that these bytes complete, with None for each that is damaged."""
        *ended, rest = data.split(_END)
        if ended:
            ended[0] = bytes(self._partial) + ended[0]
            self._partial.clear()
        if len(self._partial) <= MAX_FRAME:
            self._partial += rest
        # Anything shorter than a frame is noise between two of them.
        return [_parse(piece) for piece in ended if len(piece) >= _OVERHEAD]


def _parse(piece: bytes) -> Frame | None:
    if piece.count(_ESCAPE) != piece.count(_ESCAPED_END) + piece.count(_ESCAPED_ESCAPE):
        return None
    body = piece.replace(_ESCAPED_END, _END).replace(_ESCAPED_ESCAPE, _ESCAPE)
    if int.from_bytes(body[-8:-4]) != len(body) - _OVERHEAD:
        return None
    if int.from_bytes(body[-4:]) != zlib.crc32(body[:-4]):
        return None
    return Frame(body[0], int.from_bytes(body[1:5]), body[5:-8])


def _measure(frame: Frame) -> Frame:
    from pinfold.hardware.operations_twin import measure  # which loads the libraries

    if measurement := measure(frame.payload):
        return Frame(Status.OK, frame.number, measurement)
    return Frame(Status.UNSUPPORTED, frame.number)


class Responder:
    """Puts a link behind frames: bytes from the host in, bytes for the host out."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._decoder = Decoder()
        self._last: Frame | None = None

    def __call__(self, data: bytes) -> bytes:
        frames = self._decoder.feed(data)
        # Answering a reply would keep a port that echoes busy for ever.
        asked = [frame for frame in frames if frame is None or frame.status < Status.OK]
        return b"".join(self._answer(frame).encode() for frame in asked)

    def _answer(self, frame: Frame | None) -> Frame:
        if frame is None:
            return Frame(Status.DAMAGED, 0)
        if len(frame.payload) > MAX_PAYLOAD:
            return Frame(Status.TOO_LARGE, frame.number, MAX_PAYLOAD.to_bytes(4))
        if frame.status == Status.MEASURE:
            return _measure(frame)
        if frame.status not in (Status.REQUEST, Status.RETRY):
            return Frame(Status.UNSUPPORTED, frame.number)
        if frame.status == Status.RETRY:
            if self._last is None:  # it may have been carried out just before a restart
                return Frame(Status.LOST, frame.number)
            if self._last.number == frame.number:
                return self._last
        try:
            self._last = Frame(Status.OK, frame.number, self._link(frame.payload))
        except DeviceUnavailable:
            self._last = Frame(Status.FAULT, frame.number)
        return self._last
