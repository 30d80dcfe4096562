"""A link over a serial port."""

import errno
import os
import threading
import time
from contextlib import suppress
from typing import Any

import serial

from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware.frames import MAX_FRAME, Decoder, Frame, Status
from pinfold.hardware.link import RequestTooLarge

MAX_TIMEOUT = 86_400  # seconds
_TRIES = 3
_COMPLAINTS: dict[int, str] = {
    Status.LOST: "lost its reply, and may have carried out the request",
    Status.FAULT: "reports that its storage has failed",
}


class NotSupported(DeviceUnavailable):
    """The device is there, and does not do what the frame asks."""

    retry = False


class SerialLink:
    """Opens its port when first used, and again after a failure.

    `timeout` is the longest wait for a whole reply, in seconds. `name` is for error messages.
    """

    concurrent = True

    def __init__(
        self, port: str, *, name: str | None = None, timeout: float = 60, baud: int = 115_200
    ) -> None:
        check_timeout(timeout)
        self.port, self.name, self.timeout = port, name or f"the device on {port}", timeout
        self._baud = baud
        self._serial: Any = None
        self._lock = threading.RLock()
        self._number = int.from_bytes(os.urandom(4))  # unlike those of the port's last user

    def __call__(self, request: bytes) -> bytes:
        return self.exchange(Status.REQUEST, request)

    def exchange(self, status: Status, payload: bytes) -> bytes:
        with self._lock:
            try:
                reply = self._exchange(status, payload)
            except OSError as error:
                self.close()
                raise DeviceUnavailable(f"{self.name} {explain(error)}") from None
        if reply.status == Status.TOO_LARGE:
            raise RequestTooLarge(self.name, int.from_bytes(reply.payload[:4]), len(payload))
        if reply.status == Status.UNSUPPORTED:
            raise NotSupported(f"{self.name} does not support this request")
        if reply.status != Status.OK:
            complaint = _COMPLAINTS.get(reply.status, f"sent the unknown status {reply.status}")
            raise DeviceUnavailable(f"{self.name} {complaint}")
        return reply.payload

    def close(self) -> None:
        with self._lock:
            port, self._serial = self._serial, None
            if port is not None:
                with suppress(OSError):
                    port.close()

    def _exchange(self, status: Status, payload: bytes) -> Frame:
        if self._serial is None:
            self._serial = serial.Serial(
                self.port,
                self._baud,
                timeout=min(self.timeout, 0.1),
                write_timeout=self.timeout,
                exclusive=True,
            )
        self._number = (self._number + 1) % 2**32
        decoder, deadline = Decoder(), time.monotonic() + self.timeout
        retries = [Status.RETRY] * (_TRIES - 1) if status == Status.REQUEST else []
        for sent_as in (status, *retries):
            self._serial.write(Frame(sent_as, self._number, payload).encode())
            if reply := self._await_reply(decoder, deadline):
                return reply
        raise DeviceUnavailable(f"{self.name} sends or receives only damaged frames")

    def _await_reply(self, decoder: Decoder, deadline: float) -> Frame | None:
        """None if a frame was damaged, in either direction. Late replies are passed over."""
        heard = 0
        while time.monotonic() < deadline and heard <= 2 * MAX_FRAME:
            data = self._serial.read(self._serial.in_waiting or 1)
            heard += len(data)
            damaged = False
            for frame in decoder.feed(data):
                if frame is None or frame.status == Status.DAMAGED:
                    damaged = True
                elif frame.number == self._number and frame.status >= Status.OK:
                    return frame
            if damaged:
                return None
        if heard:
            raise DeviceUnavailable(f"{self.name} sends bytes that are no reply")
        raise DeviceUnavailable(f"{self.name} has been silent for {self.timeout:g} s")


def check_timeout(timeout: float) -> None:
    if not 0 < timeout <= MAX_TIMEOUT:
        raise InputError(
            f"the timeout must be over 0 and at most {MAX_TIMEOUT:,} seconds, not {timeout:g}"
        )


def explain(error: OSError) -> str:
    if isinstance(error, serial.SerialTimeoutException):
        return "takes no more bytes"
    if error.errno in (errno.EBUSY, errno.EAGAIN):
        return "is busy: another program has its port open"
    if error.errno == errno.EACCES:
        return "may not be opened by this user; on Debian, join the group dialout"
    return "is unplugged, or is not a serial port"
