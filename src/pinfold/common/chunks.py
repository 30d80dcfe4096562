"""Reads a stream of byte chunks in pieces of any size, in constant memory."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

CHUNK_SIZE = 2**18


class ChunkReader:
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._rest = memoryview(b"")
        self._position = 0

    def read(self, size: int) -> bytes:
        """The next `size` bytes. Fewer come back only at the end of the stream."""
        pieces = []
        while size > 0 and self.peek():
            piece, self._rest = self._rest[:size], self._rest[size:]
            pieces.append(piece)
            size -= len(piece)
            self._position += len(piece)
        return b"".join(pieces)

    def peek(self) -> bytes:
        """The next byte, which is still to be read. Empty at the end of the stream."""
        while not self._rest and (chunk := next(self._chunks, None)) is not None:
            self._rest = memoryview(chunk)
        return bytes(self._rest[:1])

    def tell(self) -> int:
        return self._position


def read_chunks(file: BinaryIO) -> Iterator[bytes]:
    while chunk := file.read(CHUNK_SIZE):
        yield chunk
