"""What the serial and HID drivers of the insecure published firmware share: when to ask again."""

import threading
from abc import ABC, abstractmethod

from pinfold.errors import DeviceUnavailable
from pinfold.hardware.serial_link import check_timeout
from pinfold.safetypin.published.commands import CHANGES_STATE, Op

DEFAULT_TIMEOUT = 30.0


class OutOfStep(Exception):
    """The reply is late or makes no sense. The message says which."""


class Transport(ABC):
    """Carries one request at a time to one key. It opens the key when it is first used."""

    def __init__(self, name: str, timeout: float) -> None:
        check_timeout(timeout)
        self.name, self._timeout = name, timeout
        self._in_step = False
        self._lock = threading.Lock()

    def exchange(self, op: Op, request: bytes, reply_size: int) -> bytes:
        """Raises DeviceUnavailable. The next call then gets back in step, or opens the key anew."""
        with self._lock:
            try:
                return self._exchange(op, request, reply_size)
            except OutOfStep as error:
                raise DeviceUnavailable(f"{self.name}: {error}") from None
            except OSError as error:
                self.close()
                raise DeviceUnavailable(f"{self.name}: {self._explain(error)}") from None

    def close(self) -> None:
        self._in_step = False
        self._release()

    def _exchange(self, op: Op, request: bytes, reply_size: int) -> bytes:
        may_repeat = op not in CHANGES_STATE
        while True:
            if not self._in_step:
                self._synchronise()
            self._in_step = False  # until the whole reply is in, whatever interrupts it
            try:
                reply = self._ask(op, request, reply_size)
            except OutOfStep as error:
                if not may_repeat:
                    doubt = "; it may have been carried out" if op in CHANGES_STATE else ""
                    raise OutOfStep(f"{error} (command: {op.words}){doubt}") from None
                may_repeat = False
            else:
                self._in_step = True
                return reply

    @abstractmethod
    def _synchronise(self) -> None:
        """Opens the key if need be, and passes over all that it still had to say."""

    @abstractmethod
    def _ask(self, op: Op, request: bytes, reply_size: int) -> bytes: ...

    @abstractmethod
    def _explain(self, error: OSError) -> str: ...

    @abstractmethod
    def _release(self) -> None: ...
