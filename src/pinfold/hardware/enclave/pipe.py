"""Calls in both directions over two streams. While one side waits, it answers the other.

A frame is a length in four bytes, and then MessagePack. Arguments and results are plain values.
"""

from collections.abc import Callable, Mapping
from typing import IO, Any

import msgspec

from pinfold.common.refusals import rebuilt
from pinfold.errors import PinfoldError, Refused

MAX_FRAME = 2**28
_CALL, _RESULT, _ERROR = range(3)
_FRAME = msgspec.msgpack.Decoder(tuple[int, str, Any])

Calls = Mapping[str, Callable[..., Any]]


class Pipe:
    """Raises EOFError when the other side has gone, or sends what is no frame."""

    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader, self._writer = reader, writer

    def call(self, name: str, arguments: tuple[Any, ...], offered: Calls) -> Any:
        """An error in one of the calls that are `offered` leaves the pipe of no more use."""
        self._send(_CALL, name, arguments)
        while True:
            kind, name, value = self._receive()
            if kind == _RESULT:
                return value
            if kind == _ERROR:
                raise rebuilt(name, str(value), ())
            self._send(_RESULT, "", _run(offered, name, value))

    def answer(self, offered: Calls) -> None:
        _, name, arguments = self._receive()
        try:
            self._send(_RESULT, "", _run(offered, name, arguments))
        except PinfoldError as error:
            self._send(_ERROR, type(error).__name__, str(error))

    def _send(self, kind: int, name: str, value: object) -> None:
        frame = msgspec.msgpack.encode((kind, name, value))
        try:
            self._writer.writelines((len(frame).to_bytes(4), frame))
            self._writer.flush()
        except BrokenPipeError:
            raise EOFError from None

    def _receive(self) -> tuple[int, str, Any]:
        size = int.from_bytes(self._reader.read(4))
        if not 0 < size <= MAX_FRAME or len(frame := self._reader.read(size)) < size:
            raise EOFError
        try:
            return _FRAME.decode(frame)
        except (ValueError, TypeError, OverflowError, RecursionError, msgspec.DecodeError):
            raise EOFError from None


def _run(offered: Calls, name: str, arguments: object) -> Any:
    if name not in offered:
        raise Refused(f"the enclave's interface has no call {name!r:.40}")
    if isinstance(arguments, list):
        try:
            return offered[name](*arguments)
        except TypeError as error:
            if error.__traceback__ and error.__traceback__.tb_next:  # it came from inside the call
                raise
    raise Refused(f"the enclave's interface has other arguments for {name!r}")
