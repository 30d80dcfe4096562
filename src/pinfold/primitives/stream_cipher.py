"""Authenticated encryption of a stream of any length, a segment at a time.

This is STREAM, of Hoang, Reyhanitabar, Rogaway and Vizar, over AES-GCM. A segment's nonce is its
number and whether it is the last, so segments cannot be moved, dropped or cut off.
"""

from collections.abc import Iterable, Iterator
from itertools import count

from pinfold.common.chunks import ChunkReader
from pinfold.engines.engine import TAG_SIZE, Engine

SEGMENT_SIZE = 2**18


def encrypt(engine: Engine, key: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """`key` must encrypt nothing else."""
    for nonce, segment in _segments(chunks, SEGMENT_SIZE):
        yield engine.seal(key, nonce, segment)


def decrypt(engine: Engine, key: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Raises Inauthentic at the first bad segment, having yielded only good ones."""
    for nonce, segment in _segments(chunks, SEGMENT_SIZE + TAG_SIZE):
        yield engine.open(key, nonce, segment)


def _segments(chunks: Iterable[bytes], size: int) -> Iterator[tuple[int, bytes]]:
    reader = ChunkReader(chunks)
    for number in count():
        segment = reader.read(size)
        last = len(segment) < size
        yield 2 * number + last, segment
        if last:
            return
