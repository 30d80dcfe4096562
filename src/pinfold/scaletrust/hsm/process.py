"""The HSM's process: `python -m` this, with its folder and the descriptor of a listening socket.

It serves whoever has the token's PIN, and ends with its standard input.
"""

import hmac
import os
import socket
import sys
import threading
from contextlib import ExitStack, suppress
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import IO, cast

import msgspec
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.keywrap import InvalidUnwrap, aes_key_unwrap

from pinfold.common.encoding import pack
from pinfold.common.locking import sole
from pinfold.errors import DeviceUnavailable, InputError, Refused, Unauthorized
from pinfold.hardware import softhsm
from pinfold.hardware.enclave.pipe import Calls, Pipe
from pinfold.scaletrust.hsm import chain, factory
from pinfold.scaletrust.hsm.certificates import Certified, Verdict, question, sign
from pinfold.scaletrust.hsm.commands import Command
from pinfold.scaletrust.hsm.cryptoki import Code
from pinfold.scaletrust.hsm.device import Device
from pinfold.scaletrust.hsm.log_formats import FORMATS
from pinfold.scaletrust.hsm.module import Module, Session, TokenError

_COMMAND = msgspec.msgpack.Decoder(Command)
_WAIT_SECONDS = 10  # for the last process to end


class Hsm:
    def __init__(self, folder: Path) -> None:
        self._folder, self._starting, self._held = folder, threading.Lock(), ExitStack()
        self._pin: bytes | None = None
        self._numbers = count(1)

    def open_session(self, pin: bytes) -> tuple[Session, int]:
        with self._starting:
            if self._pin is None:
                self._power_on(pin)
            if not hmac.compare_digest(pin, self._pin or b""):
                raise Unauthorized("the token refuses the PIN")
            return Session(*self._token), next(self._numbers)

    def verify(self, log_key: bytes, mac: bytes, page: bytes) -> bytes:
        """Of another HSM's log. It needs no PIN and no token."""
        try:
            holds = chain.holds(aes_key_unwrap(self._memory.vendor_key, log_key), mac, page)
        except (InvalidUnwrap, ValueError):
            raise Refused("the log is of another vendor's HSM") from None
        verdict = sign(self._key, Verdict(question(log_key, mac, page), holds))
        return pack(Certified(self._memory.identity, verdict))

    @cached_property
    def _memory(self) -> factory.Memory:
        return factory.memory_in(self._folder)

    @cached_property
    def _key(self) -> ec.EllipticCurvePrivateKey:
        return self._memory.private_key

    @cached_property
    def _token(self) -> tuple[Module, int]:
        if not (token := self._memory.token):
            raise Refused("this HSM only verifies logs")
        self._held.enter_context(
            sole(self._folder / "lock", "the HSM is on", seconds=_WAIT_SECONDS)
        )
        if token.module:
            return (module := Module(Path(token.module))), module.slot(token.label)
        if not (path := softhsm.find_module()):
            raise InputError(softhsm.HINT)
        (home := softhsm.Home(self._folder / factory.SOFTHSM)).configure()
        os.environ["SOFTHSM2_CONF"] = str(home.configuration)
        module = Module(path)
        if not self._log.count:
            module.initialise(token.label, home.pin().encode())
        return module, module.slot(token.label)

    @cached_property
    def _log(self) -> chain.LogFile:
        form = FORMATS[self._memory.log_format]
        try:
            return chain.LogFile(self._folder / factory.LOG, self._memory.log_key, form)
        except OSError as error:
            raise DeviceUnavailable(f"cannot open the HSM's log: {error.strerror}") from None

    def _power_on(self, pin: bytes) -> None:
        try:
            Session(*self._token).log_in(pin)  # it stays open, and so logged in
        except TokenError as error:
            raise (
                Unauthorized("the token refuses the PIN")
                if error.code == Code.PIN_INCORRECT
                else error
            ) from None
        assert self._memory.token
        self.device, self._pin = Device(self._memory, self._log, self._memory.token.capacity), pin
        self.read_log = self._log.read


class _Caller:
    """One connection, and its session on the token."""

    def __init__(self, hsm: Hsm) -> None:
        self._hsm = hsm
        self._session: tuple[Session, int] | None = None

    def serve(self, connection: socket.socket) -> None:
        calls: Calls = {"verify": self._hsm.verify, "log_in": self._log_in}
        calls_after: Calls = {
            "run": self._run,
            "read_log": lambda offset: self._hsm.read_log(offset),
        }
        try:
            with suppress(EOFError, OSError), connection, connection.makefile("rwb") as stream:
                pipe = Pipe(*[cast(IO[bytes], stream)] * 2)
                while True:
                    pipe.answer(calls_after if self._session else calls)
        finally:
            if self._session:
                self._hsm.device.close(self._session[0])

    def _log_in(self, pin: bytes) -> None:
        self._session = self._hsm.open_session(pin)

    def _run(self, command: bytes) -> bytes:
        assert self._session
        try:
            return pack(self._hsm.device.run(*self._session, _COMMAND.decode(command)))
        except msgspec.DecodeError:
            raise InputError("the HSM's command does not parse") from None


def _accept(hsm: Hsm, listener: socket.socket) -> None:
    while True:
        threading.Thread(target=_Caller(hsm).serve, args=listener.accept()[:1]).start()


if __name__ == "__main__":
    arguments = Hsm(Path(sys.argv[1])), socket.socket(fileno=int(sys.argv[2]))
    threading.Thread(target=_accept, args=arguments).start()
    sys.stdin.buffer.read()
    os._exit(0)
