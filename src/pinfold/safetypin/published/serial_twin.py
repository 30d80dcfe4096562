"""The twin of the insecure published firmware, behind its serial framing and on a pty."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from time import monotonic

from pinfold.hardware.pseudo_terminal import serve_bytes_on_pty
from pinfold.safetypin.published import serial_frames
from pinfold.safetypin.published.commands import Op
from pinfold.safetypin.published.serial_frames import FRAME, PAYLOAD, RESET, RESET_OPCODE
from pinfold.safetypin.published.twin import BadPath, Twin

_BUFFER_SIZE = 5000
_UNIMPLEMENTED = 0x73  # has the size of a decryption, and does nothing
_PACKET_GAP = 0.5  # seconds of quiet that end a short packet, since a pty marks no boundaries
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


def on_pty(device: Callable[[bytes], list[bytes]]) -> AbstractContextManager[str]:
    """Serves a device from a thread for the length of a `with` block, and gives its port."""
    partial, heard_at = b"", 0.0

    def respond(data: bytes) -> bytes:
        nonlocal partial, heard_at
        if partial and monotonic() - heard_at > _PACKET_GAP:
            partial = partial.ljust(FRAME.size, b"\0")
        data, replies = partial + data, []
        while len(data) >= FRAME.size:
            replies += device(data[: FRAME.size])
            data = data[FRAME.size :]
        partial, heard_at = data, monotonic()
        return b"".join(replies)

    return serve_bytes_on_pty(respond)
