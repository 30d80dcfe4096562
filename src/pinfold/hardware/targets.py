"""One device, as a command line names it: `host`, `qemu`, a serial port, or a firmware's file."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from time import monotonic
from typing import Any, Literal, Protocol

import serial

from pinfold.common.temporary import temporary_folder
from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware.frames import Decoder, Frame, Status
from pinfold.hardware.registry import find_backend
from pinfold.hardware.serial_link import SerialLink, check_timeout, explain

BUILT_IN = ("host", "qemu")

# One packet that each firmware answers in its own way, and that changes nothing on either. The
# published one reads a reset of its exchange counter, and Pinfold's a frame of no known status.
_RESET = b"\0\0\x7d".ljust(64, b"\0")
_GREETING = (_RESET[:5] + Frame(127, 0).encode()).ljust(64, b"\xc0")
_GREETINGS = 3  # another program's stray bytes can swallow one


class Target(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def port(self) -> str | None:
        """None for a process that was started here."""

    def exchange(self, status: Status, payload: bytes) -> bytes: ...

    def restart(self, *, wipe: bool) -> None:
        """Kills the process. The next exchange starts it again, on a blank flash if `wipe`."""

    def close(self) -> None: ...


class _Port(SerialLink):
    def restart(self, *, wipe: bool) -> None:
        raise InputError(f"{self.name} cannot be restarted from here")


@contextmanager
def open_target(target: str, *, test_build: bool = False, timeout: float = 60) -> Iterator[Target]:
    """`test_build` chooses the build of `host` and `qemu`. A port is opened when first used."""
    check_timeout(timeout)
    if target not in BUILT_IN and _is_port(target):
        with closing(_Port(target, timeout=timeout)) as port:
            yield port
        return
    firmware: Any = find_backend("firmware")
    with (
        temporary_folder() as folder,
        closing(firmware.launch(target, folder, test_build, timeout)) as process,
    ):
        yield process


def profile_of(port: str, timeout: float) -> Literal["pinfold", "published"]:
    """Which firmware answers on a port. No link may have the port open."""
    decoder, heard = Decoder(), b""
    try:
        with serial.Serial(
            port, 115_200, timeout=0.05, write_timeout=timeout, exclusive=True
        ) as opened:
            for _ in range(_GREETINGS):
                opened.write(_GREETING)
                deadline = monotonic() + timeout / _GREETINGS
                while monotonic() < deadline:
                    data = opened.read(opened.in_waiting or 1)
                    heard = heard[-len(_RESET) :] + data
                    if _RESET in heard:
                        return "published"
                    if Frame(Status.UNSUPPORTED, 0) in decoder.feed(data):
                        return "pinfold"
    except OSError as error:
        raise DeviceUnavailable(f"the device on {port} {explain(error)}") from None
    fault = "answers as neither firmware does" if heard else f"has been silent for {timeout:g} s"
    raise DeviceUnavailable(f"the device on {port} {fault}")


def is_emulated(port: str) -> bool:
    """Whether it is a pseudo-terminal, as on Linux or macOS."""
    return os.path.realpath(port).startswith(("/dev/pts/", "/dev/ttys"))


def _is_port(target: str) -> bool:
    if os.name == "nt" and target.upper().startswith("COM"):
        return True
    if not os.path.exists(target):
        raise InputError(
            f"{target!r:.200} does not exist; a target is host, qemu, a serial port, an "
            "executable or an .elf image"
        )
    if os.path.isdir(target):
        raise InputError(f"{target} is a folder, not a serial port or a firmware's file")
    if not os.path.isfile(target) and not Path(target).is_char_device():
        raise InputError(f"{target} is neither a serial port nor a firmware's file")
    return not os.path.isfile(target)
