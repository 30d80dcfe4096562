"""One logged-in session with a token."""

import ctypes
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pkcs11

from pinfold.errors import DeviceUnavailable, InputError

_CONFIGURATION = "SOFTHSM2_CONF"
_BAD_PIN = (
    pkcs11.PinIncorrect,
    pkcs11.PinInvalid,
    pkcs11.PinLenRange,
    pkcs11.PinLocked,
    pkcs11.PinExpired,
)

# A module is initialised once for a whole process, and python-pkcs11 asks it for no locking.
_LOCK = threading.RLock()
_USERS: dict[Path, list["Token"]] = {}


class Token:
    def __init__(self, module: Path, label: str, configuration: Path | None = None) -> None:
        """`configuration` is for SoftHSM, in place of the user's own."""
        self._module, self._label, self._configuration = module.resolve(), label, configuration
        place = configuration.parent if configuration else module
        self.name = f"the token {label!r} in {place}"
        self._session: Any = None
        self._pin_refused = False

    @property
    def is_open(self) -> bool:
        return self._session is not None

    def open(self, pin: str) -> None:
        with self._named_errors():
            if not self._pin_refused:  # each try brings a real token nearer to locking
                try:
                    self._session = self._find().open(rw=True, user_pin=pin)
                    return
                except _BAD_PIN:
                    self._pin_refused = True
            raise InputError(f"{self.name} refuses the PIN")

    def initialise(self, pin: str) -> None:
        """Makes the token in an empty SoftHSM, whose own tool takes the PIN as an argument."""
        with self._named_errors():
            (slot,) = self._library().get_slots()
            function = ctypes.CDLL(str(self._module)).C_InitToken  # python-pkcs11 has none
            number, text = ctypes.c_ulong, ctypes.c_char_p
            function.argtypes, function.restype = (number, text, number, text), number
            if code := function(
                slot.slot_id, pin.encode(), len(pin), self._label.encode().ljust(32)
            ):
                raise DeviceUnavailable(f"{self.name}: C_InitToken gave {code:#x}")
            with self._find().open(rw=True, so_pin=pin) as session:
                session.init_pin(pin)

    @contextmanager
    def session(self) -> Iterator[Any]:
        with self._named_errors():
            try:
                yield self._session
            except (pkcs11.DeviceRemoved, pkcs11.SessionClosed, pkcs11.SessionHandleInvalid):
                self.close()
                raise

    def close(self) -> None:
        with _LOCK:
            session, self._session = self._session, None
            if session is not None:
                with suppress(pkcs11.PKCS11Error):
                    session.close()
            if self in (users := _USERS.get(self._module, [])):
                users.remove(self)
                if not users:
                    with suppress(pkcs11.PKCS11Error):
                        pkcs11.lib(str(self._module)).finalize()

    def _find(self) -> Any:
        """By label, since the numbers of slots change."""
        return self._library().get_token(token_label=self._label)

    def _library(self) -> Any:
        users = _USERS.setdefault(self._module, [])
        if any(user._configuration != self._configuration for user in users):
            raise InputError(f"one process cannot use both {users[0].name} and {self.name}")
        with _configured(self._configuration):
            library = pkcs11.lib(str(self._module))
        if self not in users:
            users.append(self)
        return library

    @contextmanager
    def _named_errors(self) -> Iterator[None]:
        with _LOCK:
            try:
                yield
            except pkcs11.NoSuchToken:
                raise DeviceUnavailable(f"{self.name}: there is no such token") from None
            except pkcs11.PKCS11Error as error:
                cause = str(error) or type(error).__name__
                raise DeviceUnavailable(f"{self.name}: {cause}") from None


@contextmanager
def _configured(path: Path | None) -> Iterator[None]:
    """SoftHSM reads the variable as it is initialised, and not again."""
    before = os.environ.get(_CONFIGURATION)
    if path:
        os.environ[_CONFIGURATION] = str(path)
    try:
        yield
    finally:
        if before is None:
            os.environ.pop(_CONFIGURATION, None)
        else:
            os.environ[_CONFIGURATION] = before
