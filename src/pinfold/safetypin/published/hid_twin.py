"""The twin of the insecure published firmware, behind its HID reports."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from pinfold.safetypin.published import hid_reports as hid
from pinfold.safetypin.published.commands import Op
from pinfold.safetypin.published.hid_reports import Command, Error
from pinfold.safetypin.published.twin import BadPath, Twin

HID_BUILD_LIMIT, SERIAL_BUILD_LIMIT = 4096, 128  # bytes in a message
_PATIENCE = 0.75  # seconds between the reports of one message
_FIRST_CHANNEL = 2
_VERSION = bytes([2, 0, 0, 0, 5])
_BOOTLOADER = 0xD1
_MISALIGNED = (Op.CHECK_INSERTION, Op.CHECK_CHUNK)  # their 64-bit fields, after an APDU's header
_OPS = {op.value: op for op in Op}


@dataclass
class _Partial:
    channel: bytes
    command: int
    size: int
    data: bytes
    heard_at: float
    sequence: int = 0


class HidTwin:
    """Calling it with a report gives the reports that the key sends back."""

    def __init__(
        self, twin: Twin, limit: int = HID_BUILD_LIMIT, clock: Callable[[], float] = monotonic
    ) -> None:
        self.halted = False  # by a crash or by the bootloader, until it is unplugged
        self._twin, self._limit, self._clock = twin, limit, clock
        self._channels: list[bytes] = []
        self._partial: _Partial | None = None

    def __call__(self, report: bytes) -> list[bytes]:
        if self.halted:
            return []
        expired = []
        if self._partial and self._clock() - self._partial.heard_at > _PATIENCE:
            expired = self._abandon(self._partial.channel, Error.TIMED_OUT)
        return expired + (self._begin(report) if hid.is_first(report) else self._extend(report))

    def _begin(self, report: bytes) -> list[bytes]:
        channel, command, size, data = hid.FIRST.unpack(report)
        if command != Command.INIT:
            if channel not in self._channels:
                return _error(channel, Error.BAD_CHANNEL)
            if self._partial and self._partial.channel != channel:
                return _error(channel, Error.BUSY)
            if self._partial:
                return self._abandon(channel, Error.BAD_SEQUENCE)
        if size > self._limit:
            return _error(channel, Error.TOO_LONG)
        return self._advance(_Partial(channel, command, size, data, self._clock()))

    def _extend(self, report: bytes) -> list[bytes]:
        (channel, sequence, data), partial = hid.NEXT.unpack(report), self._partial
        if partial is None or partial.channel != channel:
            return []
        if sequence != partial.sequence:
            return self._abandon(channel, Error.BAD_SEQUENCE)
        partial.data += data
        partial.sequence, partial.heard_at = sequence + 1, self._clock()
        return self._advance(partial)

    def _abandon(self, channel: bytes, error: Error) -> list[bytes]:
        self._partial = None
        return _error(channel, error)

    def _advance(self, partial: _Partial) -> list[bytes]:
        if len(partial.data) < partial.size:
            self._partial = partial
            return []
        self._partial = None
        channel, message = partial.channel, partial.data[: partial.size]
        if partial.command == Command.INIT:
            granted = self._new_channel() if channel == hid.BROADCAST else channel
            return hid.split(channel, Command.INIT, message[:8] + granted + _VERSION)
        if partial.command == Command.PING:
            return hid.split(channel, Command.PING, message)
        if partial.command not in (Command.MESSAGE, _BOOTLOADER):
            return _error(channel, Error.UNKNOWN_COMMAND)
        if partial.command == Command.MESSAGE and (reply := self._run(message)):
            return hid.split(channel, Command.MESSAGE, reply)
        self.halted = True
        return []

    def _new_channel(self) -> bytes:
        self._channels.append((_FIRST_CHANNEL + len(self._channels)).to_bytes(4, "little"))
        return self._channels[-1]

    def _run(self, apdu: bytes) -> bytes | None:
        """None if the firmware crashes. It pays no heed to the length that an APDU states."""
        apdu = apdu.ljust(HID_BUILD_LIMIT, b"\0")
        kind, opcode, _ = hid.APDU_HEADER.unpack_from(apdu)
        if kind:
            return hid.UNKNOWN_CLASS
        if (op := _OPS.get(opcode)) is None:
            return hid.UNKNOWN_OPCODE
        if op in _MISALIGNED:
            return None
        request = apdu[hid.APDU_HEADER.size :][: self._twin.build.sizes(op)[0]]
        try:
            return self._twin.run(op, request) + hid.RAN
        except BadPath:
            return None


def _error(channel: bytes, error: Error) -> list[bytes]:
    return hid.split(channel, Command.ERROR, bytes([error]))
