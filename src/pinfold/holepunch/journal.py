"""The journal of section 3.4, which makes some blocks and the master key change together.

A record is one authenticated message, so one that is torn or partly dropped is no record at all,
and no write needs to be atomic. It is sealed under the master key of its time. Otherwise a record
that was cut short could leave file keys under a tag that is never punctured.
"""

from struct import Struct

import msgspec

from pinfold.common.randomness import Random
from pinfold.hardware.disk import BLOCK, EMPTY_BLOCK, Disk, blocks_in, padded
from pinfold.holepunch.layout import JOURNAL, Blocks
from pinfold.holepunch.master import Master
from pinfold.holepunch.sealing import TAG_SIZE, derive, open_once, seal_once_into

MIN_BLOCKS, MAX_BLOCKS = 256, 8192
HEADER = Struct(">32sI")  # a salt, and the length of the sealed record that follows
_IN_USE = padded(HEADER.pack(b"in use", 0))

_Record = tuple[bytes | None, list[tuple[str, int, bytes]]]  # the next master key, and the blocks
_DECODER = msgspec.msgpack.Decoder(_Record)


class Journal:
    def __init__(self, disk: Disk, master: Master, rng: Random) -> None:
        self.disk, self.master, self._rng = disk, master, rng
        self._size, self._is_in_use = disk.size(JOURNAL), False

    @property
    def capacity(self) -> int:
        """The blocks that one commit may change. Their addresses take the rest of the room."""
        return self._size - self._size // 128 - 1

    def grow(self) -> bool:
        size = max(MIN_BLOCKS, 2 * self._size)
        if grew := size <= MAX_BLOCKS and self.disk.reserve(JOURNAL, 0, size):
            self._size = size
        return grew

    def commit(self, blocks: Blocks, next_key: bytes | None = None) -> None:
        """Returns once the blocks are durable and, with `next_key`, the old master key is gone."""
        record = _sealed_record(self.master.key, self._rng(32), blocks, next_key)
        if len(record) > self._size * BLOCK:
            raise AssertionError(f"{len(blocks)} blocks do not fit a journal of {self._size}")
        if not self._is_in_use and self.is_clear():  # or else a lost record would leave no sign
            self.disk.write(JOURNAL, 0, _IN_USE)
        self._is_in_use = True
        self.disk.sync()  # all that the new blocks point to
        self.disk.write(JOURNAL, 0, record)
        self.disk.sync()
        self.apply(blocks, next_key)

    def apply(self, blocks: Blocks, next_key: bytes | None = None) -> None:
        """Doing it twice does no harm, so the record can stay until the next one replaces it."""
        run: list[bytes] = []
        for region, number in sorted(blocks):
            run.append(blocks[region, number])
            if (region, number + 1) not in blocks:
                self.disk.write(region, number + 1 - len(run), b"".join(run))
                run.clear()
        self.disk.sync()
        if next_key:
            self.master.replace(next_key)

    def is_clear(self) -> bool:
        return self.disk.read(JOURNAL, 0) == EMPTY_BLOCK

    def recover(self) -> None:
        """Redoes the last commit, unless it is incomplete or its master key has been replaced."""
        length = HEADER.unpack_from(self.disk.read(JOURNAL, 0))[1]
        count = min(blocks_in(HEADER.size + length), self._size)
        if length and (record := read_record(self.master.key, self.disk.read(JOURNAL, 0, count))):
            self.disk.sync()  # a process that was killed may have left the record only in a cache
            self.apply(*record)

    def clear(self) -> None:
        self._is_in_use = False
        self.disk.write(JOURNAL, 0, EMPTY_BLOCK)
        self.disk.sync()


def read_record(master_key: bytes, data: bytes) -> tuple[Blocks, bytes | None] | None:
    """The blocks and the next master key, if these bytes start with a whole record."""
    salt, length = HEADER.unpack_from(data)
    record = open_once(derive(master_key, "journal", salt), data[HEADER.size :][:length])
    if record is None:
        return None
    next_key, blocks = _DECODER.decode(record)
    return {(region, at): block for region, at, block in blocks if len(block) == BLOCK}, next_key


def _sealed_record(
    master_key: bytes, salt: bytes, blocks: Blocks, next_key: bytes | None
) -> memoryview:
    """In whole blocks. It is sealed where it will lie, since a copy may take 32 MiB."""
    data = msgspec.msgpack.encode((next_key, [(*at, block) for at, block in blocks.items()]))
    length = len(data) + TAG_SIZE
    record = memoryview(bytearray(blocks_in(HEADER.size + length) * BLOCK))
    HEADER.pack_into(record, 0, salt, length)
    seal_once_into(derive(master_key, "journal", salt), data, record[HEADER.size :][:length])
    return record
