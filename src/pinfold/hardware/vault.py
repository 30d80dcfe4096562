"""A client's own small secrets, kept where the provider cannot read them."""

import zlib
from pathlib import Path
from typing import Protocol

from pinfold.common.files import erase, replace_secret
from pinfold.common.limited import read_limited
from pinfold.errors import StoreDamaged

MAX_FILE = 2**31 + 4  # the largest is the list of a backup's files, with its checksum


class Vault(Protocol):
    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, value: bytes) -> None:
        """Returns once the value is durable, and the old one is erased."""

    def erase(self, name: str) -> None: ...


class MemoryVault:
    def __init__(self) -> None:
        self.secrets: dict[str, bytes] = {}

    def read(self, name: str) -> bytes | None:
        return self.secrets.get(name)

    def write(self, name: str, value: bytes) -> None:
        self.secrets[name] = value

    def erase(self, name: str) -> None:
        self.secrets.pop(name, None)


class FolderVault:
    """A private file for each secret. Names come from the program, never from a user."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def read(self, name: str) -> bytes | None:
        path = self._folder / name
        if not path.exists():
            return None
        data = read_limited(path, MAX_FILE)
        if data[-4:] != _checksum(data[:-4]):
            raise StoreDamaged(f"{path} is damaged; put back a good copy, or delete it")
        return data[:-4]

    def write(self, name: str, value: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        replace_secret(self._folder / name, value + _checksum(value))

    def erase(self, name: str) -> None:
        if self._folder.exists():
            erase(self._folder / name)


def _checksum(value: bytes) -> bytes:
    return zlib.crc32(value).to_bytes(4)
