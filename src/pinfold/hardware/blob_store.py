"""Untrusted storage for values too large to hold in memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, Protocol

from pinfold.common.chunks import read_chunks
from pinfold.common.files import partial_path, write_durably
from pinfold.errors import StoreDamaged


class BlobStore(Protocol):
    def put(self, name: str, chunks: Iterable[bytes]) -> None:
        """Returns once the blob is durable."""

    def get(self, name: str) -> Iterator[bytes]: ...

    def size(self, name: str) -> int | None: ...

    def remove(self, name: str) -> None:
        """Removes the blob and whatever an interrupted `put` left of it, if anything."""


class MemoryBlobs:
    def __init__(self) -> None:
        self.blobs: dict[str, bytes] = {}

    def put(self, name: str, chunks: Iterable[bytes]) -> None:
        self.blobs[name] = b"".join(chunks)

    def get(self, name: str) -> Iterator[bytes]:
        yield self.blobs[name]

    def size(self, name: str) -> int | None:
        return len(self.blobs[name]) if name in self.blobs else None

    def remove(self, name: str) -> None:
        self.blobs.pop(name, None)


class FolderBlobs:
    """A file for each blob. Names come from the program, never from a user."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def put(self, name: str, chunks: Iterable[bytes]) -> None:
        if not self._folder.is_dir():
            raise StoreDamaged(f"the store is damaged: {self._folder} is missing")
        write_durably(self._folder / name, chunks)

    def get(self, name: str) -> Iterator[bytes]:
        """Opens the file now, so that a blob that is then removed can still be read."""
        return _drain((self._folder / name).open("rb"))

    def size(self, name: str) -> int | None:
        path = self._folder / name
        return path.stat().st_size if path.is_file() else None

    def remove(self, name: str) -> None:
        partial_path(self._folder / name).unlink(missing_ok=True)
        (self._folder / name).unlink(missing_ok=True)


def _drain(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from read_chunks(file)
