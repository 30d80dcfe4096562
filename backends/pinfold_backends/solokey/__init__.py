"""Attached keys that run Pinfold's firmware, each on a serial port.

A key is known by its signing key, wherever it is plugged in. Nothing here can wipe one.
"""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from math import inf
from pathlib import Path
from time import monotonic

from pinfold.common.encoding import Bytes33, Format
from pinfold.common.files import write_durably
from pinfold.common.numbers import counted
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.device_files import load_device_file
from pinfold.hardware.discovery import serial_keys
from pinfold.hardware.link import Link
from pinfold.hardware.registry import Program
from pinfold.hardware.serial_link import SerialLink, check_timeout
from pinfold_backends.solokey import identity

PORTS_VARIABLE = "PINFOLD_SOLOKEY_PORTS"
_GREETING_SECONDS = 3.0
_SEARCH_EVERY = 30.0  # seconds; a silent port makes each search slow
_CAUSES_SHOWN = 3
_SIGNING_KEY = Format[bytes]("signing key of a SoloKey", Bytes33)


class SoloKeyBackend:
    caveat = (
        "this backend has run only against emulated keys, and a SoloKey is not built to resist "
        "an attacker who holds it"
    )

    def __init__(self, folder: Path, timeout: float = 60) -> None:
        """`timeout` is the longest wait for a reply, in seconds."""
        check_timeout(timeout)
        self._folder, self._timeout = folder, timeout
        self._lock = threading.Lock()
        self._held: dict[int, SerialLink] = {}
        self._blank: list[str] = []  # ports
        self._passed_over: list[str] = []  # why each other port is of no use
        self._searched_at = -inf

    def provision(self, index: int) -> None:
        """Takes a key that is blank already."""
        with self._lock:
            self._drop(index)
            self._path(index).unlink(missing_ok=True)
            if not self._blank:
                self._search()
            while self._blank:
                link = self._link(self._blank.pop(0))
                if self._greet(link) is None:  # it was let go meanwhile, so ask again
                    self._held[index] = link
                    return
                link.close()
            raise DeviceUnavailable(f"there is no blank key for HSM {index}: {self._causes()}")

    def connect(self, index: int, program: Program) -> Link:
        return _Seat(self, index)

    def close(self) -> None:
        with self._lock:
            for index in list(self._held):
                self._drop(index)

    def exchange(self, index: int, request: bytes) -> bytes:
        link = self._find(index)
        try:
            reply = link(request)
        except DeviceUnavailable:
            with self._lock:  # whatever is on that port next may be another key
                self._drop(index)
                self._searched_at = -inf
            raise
        if key := identity.introduced_key(request, reply):
            write_durably(self._path(index), [_SIGNING_KEY.encode(key)])
        return reply

    def _find(self, index: int) -> SerialLink:
        if link := self._held.get(index):  # without waiting for another key's search
            return link
        with self._lock:
            if index not in self._held and monotonic() - self._searched_at > _SEARCH_EVERY:
                self._search()
            if index in self._held:
                return self._held[index]
            key = load_device_file(_SIGNING_KEY, self._path(index))
            raise DeviceUnavailable(f"the key {key[1:5].hex()} is not found: {self._causes()}")

    def _search(self) -> None:
        """Greets every port that is not yet held, and keeps those that have this fleet's keys."""
        held = {os.path.realpath(link.port) for link in self._held.values()}
        ports = {os.path.realpath(port): port for port in _ports()}
        links = [self._link(port) for path, port in ports.items() if path not in held]
        with ThreadPoolExecutor(max(1, len(links))) as pool:
            answers = list(pool.map(self._greet, links))
        wanted, self._blank, self._passed_over = self._wanted(), [], []
        for link, answer in zip(links, answers, strict=True):
            if isinstance(answer, str):
                self._passed_over.append(answer)
            elif answer is None:
                self._blank.append(link.port)
            elif answer in wanted:
                self._held[wanted.pop(answer)] = link
                continue
            else:
                self._passed_over.append(f"{link.name} is in use by another deployment")
            link.close()
        self._searched_at = monotonic()

    def _greet(self, link: SerialLink) -> bytes | str | None:
        """The signing key of whoever is there, None if it is blank, or why it is of no use."""
        link.timeout = min(self._timeout, _GREETING_SECONDS)
        try:
            return identity.signing_key(link)
        except DeviceUnavailable as error:
            link.close()
            if identity.runs_published_firmware(link.port, link.timeout / 3):
                return (
                    f"{link.name} runs the published firmware, which is insecure (every copy has "
                    "the same keys) and may hold no backup"
                )
            return str(error)
        finally:
            link.timeout = self._timeout

    def _wanted(self) -> dict[bytes, int]:
        """The HSMs that are not held, by signing key. A damaged file costs only its own."""
        wanted = {}
        for path in self._folder.glob("[0-9]*.solokey"):
            try:
                wanted[load_device_file(_SIGNING_KEY, path)] = int(path.stem)
            except (DeviceUnavailable, ValueError):
                continue
        return {key: index for key, index in wanted.items() if index not in self._held}

    def _causes(self) -> str:
        causes = self._passed_over + [f"the key on {port} is blank" for port in self._blank]
        if not causes:
            return f"no other key is attached, or named in {PORTS_VARIABLE}"
        if (more := len(causes) - _CAUSES_SHOWN) > 0:
            causes[_CAUSES_SHOWN:] = [f"and {counted(more, 'more port')}"]
        return "; ".join(causes)

    def _link(self, port: str) -> SerialLink:
        return SerialLink(port, name=f"the key on {port}", timeout=self._timeout)

    def _drop(self, index: int) -> None:
        if link := self._held.pop(index, None):
            link.close()

    def _path(self, index: int) -> Path:
        return self._folder / f"{index:04d}.solokey"


class _Seat:
    concurrent = True

    def __init__(self, backend: SoloKeyBackend, index: int) -> None:
        self._backend, self._index = backend, index

    def __call__(self, request: bytes) -> bytes:
        return self._backend.exchange(self._index, request)


def _ports() -> list[str]:
    if named := os.environ.get(PORTS_VARIABLE, "").split():
        return named
    return [key.port for key in serial_keys() if key.port]
