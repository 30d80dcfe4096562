"""Switching an HSM on, and calling it."""

import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, Any, cast

import msgspec

from pinfold.common.encoding import pack
from pinfold.common.temporary import temporary_folder
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.enclave.pipe import Pipe
from pinfold.scaletrust.hsm.commands import Command, Result

_RESULT = msgspec.msgpack.Decoder(Result)


class HsmProcess:
    """It ends with this process, if it is not closed before."""

    def __init__(self, folder: Path) -> None:
        with ExitStack() as stack, socket.socket(socket.AF_UNIX) as listener:
            place = stack.enter_context(temporary_folder())  # short, and private
            self.address = f"{place}/hsm"
            listener.bind(self.address)
            listener.listen()
            program = [sys.executable, "-m", "pinfold.scaletrust.hsm.process"]
            self.process = subprocess.Popen(
                [*program, folder.absolute(), str(listener.fileno())],
                stdin=subprocess.PIPE,
                pass_fds=[listener.fileno()],
                start_new_session=True,  # Ctrl-C is for the host
            )
            stack.enter_context(self.process)
            self._resources = stack.pop_all()

    def close(self) -> None:
        self._resources.close()


class Wire:
    """One session, for one thread at a time. With no PIN, it can only have a log verified."""

    def __init__(self, address: str, pin: str | None = None) -> None:
        self._socket = socket.socket(socket.AF_UNIX)
        self._stream = cast(IO[bytes], self._socket.makefile("rwb"))
        self._pipe = Pipe(self._stream, self._stream)
        try:
            with suppress(OSError):  # the first call says so
                self._socket.connect(address)
            if pin is not None:
                self._call("log_in", pin.encode(errors="surrogateescape"))
        except BaseException:
            self.close()
            raise

    def run(self, command: Command) -> Result:
        return _RESULT.decode(self._call("run", pack(command)))

    def read_log(self, offset: int) -> bytes:
        return bytes(self._call("read_log", offset))

    def verify(self, log_key: bytes, mac: bytes, page: bytes) -> bytes:
        return bytes(self._call("verify", log_key, mac, page))

    def close(self) -> None:
        with suppress(OSError), self._socket:
            self._stream.close()

    def _call(self, name: str, *arguments: object) -> Any:
        try:
            return self._pipe.call(name, arguments, {})
        except (EOFError, OSError):
            raise DeviceUnavailable("the HSM has stopped") from None
