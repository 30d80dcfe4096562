"""One running copy of the firmware."""

import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

from pinfold.common.files import create_private, sync
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.frames import Status
from pinfold.hardware.pseudo_terminal import open_pty
from pinfold.hardware.serial_link import NotSupported, SerialLink

FLASH_SIZE = 4096
QEMU = "qemu-system-arm"
_DYING_SECONDS = 0.2  # a process closes its port a moment before it can be seen to have ended

# Standard input is a pipe from us, which closes however we end; the whole group is then killed.
# Standard output is the device's end of the pty, which the firmware reads as well.
_TETHER = 'exec 3<&0; (read _ <&3; kill -9 0) >/dev/null & exec "$@" <&1 3<&-'


def blank_flash(path: Path) -> Path:
    path.unlink(missing_ok=True)
    with create_private(path) as file:
        file.write(b"\xff" * FLASH_SIZE)
        sync(file)
    return path


class Instance:
    """A link to an executable, or to an `.elf` image under QEMU. It starts when first used.

    One that has died stays dead until it is closed, as an unplugged key would.
    """

    concurrent = True
    port = None  # its pseudo-terminal is private

    def __init__(
        self,
        image: Path,
        flash: Path,
        *,
        name: str | None = None,
        timeout: float = 60,
        alone: bool = False,
    ) -> None:
        """An open port takes five descriptors, so only one that is `alone` keeps it open."""
        self._alone = alone
        self._image, self.flash, self._timeout = image.absolute(), flash, timeout
        self.name = name or f"the firmware with flash {flash}"
        self._running: tuple[subprocess.Popen[bytes], int, SerialLink] | None = None
        self._lock = threading.Lock()

    def __call__(self, request: bytes) -> bytes:
        return self.exchange(Status.REQUEST, request)

    def exchange(self, status: Status, payload: bytes) -> bytes:
        with self._lock:
            if not self.flash.is_file():
                raise DeviceUnavailable(f"the firmware's flash {self.flash} is missing")
            process, _, link = self._running = self._running or self._start()
            try:
                return link.exchange(status, payload)
            except NotSupported:
                raise
            except DeviceUnavailable:
                with suppress(subprocess.TimeoutExpired):
                    cause = _cause(process.wait(_DYING_SECONDS))
                    raise DeviceUnavailable(f"{self.name} has stopped, with {cause}") from None
                raise
            finally:
                if not self._alone:
                    link.close()

    def restart(self, *, wipe: bool) -> None:
        self.close()
        if wipe:
            blank_flash(self.flash)

    def close(self) -> None:
        with self._lock:
            if self._running:
                (process, host, link), self._running = self._running, None
                link.close()
                process.communicate()
                os.close(host)

    def _command(self) -> list[str]:
        if self._image.suffix != ".elf":
            return [str(self._image), self.flash.name]
        return [
            *(QEMU, "-M", "mps2-an386", "-display", "none", "-monitor", "none", "-nic", "none"),
            *("-chardev", "stdio,id=uart,signal=off", "-serial", "chardev:uart"),
            *("-semihosting-config", f"enable=on,target=native,arg={self.flash.name}"),
            *("-icount", "shift=7,sleep=off"),  # by which the board counts instructions
            *("-kernel", str(self._image)),
        ]

    def _start(self) -> tuple[subprocess.Popen[bytes], int, SerialLink]:
        ends: list[int] = []
        try:
            ends += open_pty()
            link = SerialLink(os.ttyname(ends[1]), name=self.name, timeout=self._timeout)
            process = subprocess.Popen(
                ["sh", "-c", _TETHER, "sh", *self._command()],
                cwd=self.flash.parent,
                stdin=subprocess.PIPE,
                stdout=ends[0],
                # QEMU warns of the board's unused network card at every start.
                stderr=subprocess.DEVNULL if self._image.suffix == ".elf" else None,
                start_new_session=True,
            )
            return process, ends.pop(), link
        except OSError as error:
            raise DeviceUnavailable(f"{self.name} does not start: {error.strerror}") from None
        finally:
            for end in ends:
                os.close(end)


def _cause(code: int) -> str:
    names = {each.value: each.name for each in signal.Signals}
    return f"signal {names.get(-code, -code)}" if code < 0 else f"exit status {code}"
