"""The two ways to a TPM. Each opens on first use, and again after a failure."""

import os
import select
import shutil
import socket
import stat
import subprocess
import time
from abc import ABC, abstractmethod
from pathlib import Path

from pinfold.errors import DeviceUnavailable

_HEADER_SIZE = 10
_MAX_RESPONSE = 4096
_EXIT_SECONDS = 2


class Channel(ABC):
    """A descriptor that takes a whole command, and gives back a whole response."""

    def __init__(self, name: str, timeout: float) -> None:
        self.name, self._timeout = name, timeout
        self._descriptor: int | None = None

    @property
    def is_open(self) -> bool:
        return self._descriptor is not None

    def exchange(self, command: bytes) -> bytes:
        try:
            if self._descriptor is None:
                self._descriptor = self._open()
            os.write(self._descriptor, command)
            return self._receive(self._descriptor)
        except BaseException as error:
            self.close()  # or a late response would be taken for the next one
            if isinstance(error, OSError):
                raise self._failure(error.strerror or str(error)) from None
            raise

    def close(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        if descriptor is not None:
            os.close(descriptor)

    @abstractmethod
    def _open(self) -> int: ...

    def _receive(self, descriptor: int) -> bytes:
        response, size, deadline = b"", _HEADER_SIZE, time.monotonic() + self._timeout
        waiting = select.poll()
        waiting.register(descriptor, select.POLLIN)
        while len(response) < size:
            if not waiting.poll(1000 * max(0, deadline - time.monotonic())):
                raise self._failure(f"no answer in {self._timeout:g} s")
            if not (more := os.read(descriptor, _MAX_RESPONSE)):
                raise self._failure("it has stopped")
            response += more
            if len(response) >= _HEADER_SIZE:
                size = int.from_bytes(response[2:6])
                tagged = response[:2] in (b"\x80\x01", b"\x80\x02")
                if not tagged or not len(response) <= size <= _MAX_RESPONSE:
                    raise self._failure("it does not answer as a TPM 2.0 does")
        return response

    def _failure(self, cause: str) -> DeviceUnavailable:
        return DeviceUnavailable(f"{self.name}: {cause}")


class DeviceFile(Channel):
    def __init__(self, path: Path, timeout: float = 30) -> None:
        super().__init__(f"the TPM {path}", timeout)
        self._path = path

    def _open(self) -> int:
        if not stat.S_ISCHR(self._path.stat().st_mode):  # a command would overwrite a file
            raise self._failure("it is not a character device")
        return os.open(self._path, os.O_RDWR | os.O_NOCTTY)


class Emulator(Channel):
    """One swtpm, on a socket pair.

    The pair has no path to be too long or to be left behind, and no other process can connect to
    it. swtpm exits when our end closes, as it does however this process ends.
    """

    def __init__(self, folder: Path, timeout: float = 30) -> None:
        super().__init__(f"the swtpm in {folder}", timeout)
        self._folder = folder
        self.process: subprocess.Popen[bytes] | None = None

    @staticmethod
    def missing() -> str | None:
        if os.name != "posix":
            return "the swtpm backend needs Linux or macOS"
        if shutil.which("swtpm"):
            return None
        return "swtpm is not installed; on Debian: apt install swtpm"

    def close(self) -> None:
        super().close()
        process, self.process = self.process, None
        if process:
            process.kill()  # it has saved its state before each response
            process.wait()

    def _open(self) -> int:
        lock = os.open(self._folder, os.O_RDONLY | os.O_DIRECTORY)
        try:
            self._await_turn(lock)
            ours, theirs = socket.socketpair()
            with ours, theirs:
                options = "--tpmstate dir=.,mode=0600 --flags not-need-init,startup-clear"
                self.process = subprocess.Popen(
                    ["swtpm", "chardev", "--tpm2", "--fd", str(theirs.fileno()), *options.split()],
                    cwd=self._folder,
                    pass_fds=(theirs.fileno(), lock),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                )
                return ours.detach()
        finally:
            os.close(lock)

    def _await_turn(self, lock: int) -> None:
        """swtpm inherits the lock, so this waits for one that a killed command has just left."""
        import fcntl  # not on Windows, where `missing` must still answer

        deadline = time.monotonic() + _EXIT_SECONDS
        while True:
            try:
                return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise self._failure("another process is using it") from None
                time.sleep(0.01)
