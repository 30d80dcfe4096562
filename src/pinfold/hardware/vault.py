"""A client's own small secrets, kept where the provider cannot read them."""

from pathlib import Path
from typing import Protocol

from pinfold.common.files import erase, write_durably


class Vault(Protocol):
    def read(self, name: str) -> bytes | None: ...

    def write(self, name: str, value: bytes) -> None:
        """Returns once the value is durable."""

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
        return path.read_bytes() if path.exists() else None

    def write(self, name: str, value: bytes) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_durably(self._folder / name, [value])

    def erase(self, name: str) -> None:
        if self._folder.exists():
            erase(self._folder / name)
