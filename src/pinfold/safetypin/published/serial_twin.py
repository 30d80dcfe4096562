"""The twin of the insecure published firmware, behind its serial framing and on a pty."""

import os
import select
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from pinfold.errors import InputError
from pinfold.safetypin.published import serial_frames
from pinfold.safetypin.published.commands import Op
from pinfold.safetypin.published.serial_frames import FRAME, PAYLOAD, RESET, RESET_OPCODE
from pinfold.safetypin.published.twin import BadPath, Twin

_BUFFER_SIZE = 5000
_UNIMPLEMENTED = 0x73  # has the size of a decryption, and does nothing
_PACKET_GAP = 0.1  # seconds of quiet that end a short packet, since a pty marks no boundaries
_OPS = {op.value: op for op in Op}


class SerialTwin:
    """Calling it with a frame gives the frames that the key sends back."""

    def __init__(self, twin: Twin) -> None:
        self._twin = twin
        self._counter = 0
        self._buffer = bytearray(_BUFFER_SIZE)  # never cleared, so it stands in for lost frames

    def __call__(self, frame: bytes) -> list[bytes]:
        opcode, number, counter, payload = FRAME.unpack(frame)
        if opcode == RESET_OPCODE:
            self._counter = 0
            return [RESET]
        end = PAYLOAD * (number + 1)
        if counter != self._counter or end > _BUFFER_SIZE:
            return []
        self._buffer[end - PAYLOAD : end] = payload
        op = _OPS.get(opcode)
        sized_as = Op.DECRYPT_AND_PUNCTURE if opcode == _UNIMPLEMENTED else op or Op.NOTHING
        request_size, reply_size = self._twin.build.sizes(sized_as)
        if end < request_size:
            return []
        self._counter = (counter + 1) % 256
        if op is None:
            return serial_frames.split(opcode, counter, b"")
        with suppress(BadPath):  # which leaves the request where the reply would be
            self._buffer[:reply_size] = self._twin.run(op, bytes(self._buffer[:request_size]))
        return serial_frames.split(opcode, counter, bytes(self._buffer[:reply_size]))


@contextmanager
def on_pty(device: Callable[[bytes], list[bytes]]) -> Iterator[str]:
    """Serves a device from a thread for the length of a `with` block, and gives its port."""
    if os.name != "posix":
        raise InputError("an emulated key needs a pseudo-terminal, which this system lacks")
    import tty

    ours, theirs = os.openpty()  # holding their end too lets clients come and go
    stopped, stop = os.pipe()
    tty.setraw(theirs)
    os.set_blocking(ours, False)
    thread = threading.Thread(target=_serve, args=(device, ours, stopped), daemon=True)
    thread.start()
    try:
        yield os.ttyname(theirs)
    finally:
        os.close(stop)
        thread.join()
        for descriptor in (ours, theirs, stopped):
            os.close(descriptor)


def _serve(device: Callable[[bytes], list[bytes]], port: int, stopped: int) -> None:
    received = unsent = b""
    while True:
        while not unsent and len(received) >= FRAME.size:
            unsent, received = b"".join(device(received[: FRAME.size])), received[FRAME.size :]
        readable, writable, _ = select.select(
            [stopped, port],
            [port] if unsent else [],
            [],
            _PACKET_GAP if received and not unsent else None,
        )
        if stopped in readable:
            return
        if writable:
            unsent = unsent[os.write(port, unsent) :]
        if readable:
            received += os.read(port, 4096)
        elif not writable:
            received = received.ljust(FRAME.size, b"\0")
