"""The insecure published firmware over a serial port."""

import errno
import os
from time import monotonic
from typing import Any

import serial

from pinfold.safetypin.published import serial_frames
from pinfold.safetypin.published.commands import Op
from pinfold.safetypin.published.serial_frames import FRAME, RESET
from pinfold.safetypin.published.transport import DEFAULT_TIMEOUT, OutOfStep, Transport

_RESETS = 3  # another program's stray bytes can swallow one
_POLL_SECONDS = 0.05


class SerialTransport(Transport):
    """Only for a key built to use serial. The port of a HID build must not be written to."""

    def __init__(self, port: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        super().__init__(port, timeout)
        self._port: Any = None
        self._counter = 0

    def _synchronise(self) -> None:
        if self._port is None:
            self._port = serial.Serial(
                self.name,
                115200,
                timeout=_POLL_SECONDS,
                write_timeout=self._timeout,
                exclusive=True,
            )
        self._port.read(self._port.in_waiting)
        heard = b""
        for _ in range(_RESETS):
            self._write(RESET)
            deadline = monotonic() + self._timeout / _RESETS
            while monotonic() < deadline:
                # A byte at a time, since stray bytes may have moved the frames' boundaries.
                heard = (heard + self._port.read(1))[-FRAME.size :]
                if heard == RESET:
                    self._counter = 0
                    return
        raise OutOfStep(
            "it sends something other than the published firmware's frames"
            if heard
            else f"no answer in {self._timeout:g} s"
        )

    def _ask(self, op: Op, request: bytes, reply_size: int) -> bytes:
        counter, self._counter = self._counter, (self._counter + 1) % 256
        self._write(b"".join(serial_frames.split(op, counter, request)))
        deadline = monotonic() + self._timeout
        payloads: list[bytes] = []
        while len(payloads) < serial_frames.count(reply_size):
            frame = self._read_frame(deadline)
            opcode, number, echoed, payload = FRAME.unpack(frame)
            if frame[:2] != RESET[:2]:
                raise OutOfStep("its reply is garbled")
            if (opcode, echoed) == (op, counter):
                if number != len(payloads):
                    raise OutOfStep("part of its reply is missing")
                payloads.append(payload)
        reply = b"".join(payloads)
        if any(reply[reply_size:]):  # the only check that the frames allow
            raise OutOfStep("its reply is too long: it is garbled, or the key has other levels")
        return reply[:reply_size]

    def _write(self, frames: bytes) -> None:
        try:
            self._port.write(frames)
        except serial.SerialTimeoutException:
            raise OutOfStep(f"it has taken no input for {self._timeout:g} s") from None

    def _read_frame(self, deadline: float) -> bytes:
        frame = b""
        while len(frame) < FRAME.size:
            if monotonic() > deadline:
                raise OutOfStep(f"no whole answer in {self._timeout:g} s")
            frame += self._port.read(FRAME.size - len(frame))
        return frame

    def _explain(self, error: OSError) -> str:
        if error.errno in (errno.EAGAIN, errno.EBUSY):
            return "another program is using it"
        if error.errno in (errno.EACCES, errno.EISDIR):
            return os.strerror(error.errno)
        return "it is unplugged, or is not a serial port"

    def _release(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            port.close()
