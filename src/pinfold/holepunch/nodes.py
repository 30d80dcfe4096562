"""The trees that files and directories are made of.

A node is never overwritten. Each version is sealed under a fresh key, which only its parent holds,
so the key of an inode decides which versions can ever be read, and none can be swapped for another.
"""

from collections import OrderedDict
from collections.abc import Callable, Iterator
from struct import Struct
from typing import Any, TypeAlias

import msgspec

from pinfold.common.randomness import Random
from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import BLOCK, Disk, Unreadable, blocks_in
from pinfold.holepunch.layout import DATA
from pinfold.holepunch.sealing import KEY_SIZE, TAG_SIZE, open_once, seal_once
from pinfold.holepunch.space import Space

FAN_BITS, FAN_OUT = 5, 32
CHUNK_BLOCKS = 16
CHUNK = CHUNK_BLOCKS * BLOCK

IS_CHUNK, IS_BRANCH, IS_NAMES = 1, 2, 3
POINTER = Struct(f">BI{KEY_SIZE}s{TAG_SIZE}s{CHUNK_BLOCKS}I")  # kind, length, key, check, blocks
_POINTER_HEAD = Struct(f">BI{KEY_SIZE}s{TAG_SIZE}sI")  # with only its first block
NO_POINTER = bytes(POINTER.size)
_BRANCH = Struct(f"{POINTER.size}s" * FAN_OUT)
_UNUSED = (0,) * CHUNK_BLOCKS
_WEIGHT = {IS_CHUNK: 1, IS_BRANCH: 2, IS_NAMES: 6}  # about the bytes of memory for a byte on disk

Names: TypeAlias = dict[bytes, int]
Slot: TypeAlias = Any
"""None for nothing, or the bytes of a pointer. A node that has changed stands there itself: a
bytearray for a chunk of a file, a list of slots for a branch, and Names for a directory's leaf."""

_NAMES = msgspec.msgpack.Decoder(Names)


def blocks_of(pointer: bytes) -> tuple[int, ...]:
    fields = POINTER.unpack(pointer)
    return fields[4 : 4 + blocks_in(fields[1])]


def parse(kind: int, data: bytes) -> Any:
    if kind == IS_BRANCH:
        if len(data) != _BRANCH.size:
            raise StoreDamaged(f"a branch has {len(data)} bytes, and not {_BRANCH.size}")
        return [child if child[0] else None for child in _BRANCH.unpack(data)]
    return _NAMES.decode(data) if kind == IS_NAMES else data


def runs(blocks: tuple[int, ...] | list[int]) -> Iterator[tuple[int, int]]:
    """Where each stretch of consecutive blocks starts in the list, and its length."""
    if blocks[-1] - blocks[0] == len(blocks) - 1:  # they always rise
        yield 0, len(blocks)
        return
    start = 0
    for end in range(1, len(blocks) + 1):
        if end == len(blocks) or blocks[end] != blocks[end - 1] + 1:
            yield start, end - start
            start = end


class Nodes:
    def __init__(self, disk: Disk, space: Space, cache_bytes: int, rng: Random) -> None:
        self._disk, self.space, self._rng = disk, space, rng
        self.promised = 0  # the blocks that the changed nodes will take
        self._cache: OrderedDict[bytes, Any] = OrderedDict()
        self._cache_room = cache_bytes

    @property
    def blocks_in_use(self) -> int:
        """As they will be after the next commit."""
        return self.space.capacity - self.space.free - self.space.released + self.promised

    def view(self, slot: Slot, *, keep: bool = True) -> Any:
        """The node in a slot, to be read. Raises StoreDamaged."""
        if type(slot) is not bytes:
            return slot
        if (node := self._cache.get(slot)) is not None:
            self._cache.move_to_end(slot)
            return node
        node = parse(slot[0], self._read(slot))
        if keep:
            self._remember(slot, node)
        return node

    def own(self, slot: Slot) -> Any:
        """The node in a slot, to be changed and then put in its place. Raises StoreDamaged."""
        if type(slot) is not bytes:
            return slot
        node = self.view(slot, keep=False)
        self.promised += self._release(slot)
        return bytearray(node) if slot[0] == IS_CHUNK else node

    def new_branch(self) -> list[Slot]:
        self.promised += 1
        return [None] * FAN_OUT

    def store(self, kind: int, data: bytes | bytearray | memoryview) -> bytes:
        """Writes a node at once, and returns its pointer."""
        key, size = self._rng(KEY_SIZE), len(data)
        sealed, blocks = seal_once(key, data), self.space.take(blocks_in(size))
        body = sealed[:size].ljust(len(blocks) * BLOCK, b"\0") if size % BLOCK else sealed
        if size < BLOCK:
            self._disk.write(DATA, blocks[0], body)
        else:
            for at, count in runs(blocks):
                self._disk.write(DATA, blocks[at], memoryview(body)[at * BLOCK :][: count * BLOCK])
        return POINTER.pack(kind, size, key, sealed[size:], *blocks, *_UNUSED[len(blocks) :])

    def flush(self, slot: Slot) -> bytes | None:
        """Writes all that has changed under a slot, and returns what the slot now holds."""
        if slot is None or type(slot) is bytes:
            return slot
        if type(slot) is bytearray:
            self.promised -= blocks_in(len(slot))
            return self.store(IS_CHUNK, slot) if slot else None
        self.promised -= 1
        if type(slot) is list:
            slot[:] = [child if type(child) is bytes else self.flush(child) for child in slot]
            kind, data = IS_BRANCH, b"".join([child or NO_POINTER for child in slot])
        else:
            kind, data = IS_NAMES, msgspec.msgpack.encode(slot)
        if not any(slot):
            return None
        pointer = self.store(kind, data)
        self._remember(pointer, slot)
        return pointer

    def discard(self, slot: Slot, on_damage: Callable[[], None]) -> int:
        """Releases all that is under a slot. Returns how many of the blocks were file data."""
        if slot is None:
            return 0
        if type(slot) is bytearray:
            self.promised -= blocks_in(len(slot))
            return blocks_in(len(slot))
        if type(slot) is bytes and slot[0] != IS_BRANCH:
            return self._release(slot) * (slot[0] == IS_CHUNK)
        try:
            node = self.own(slot)
        except StoreDamaged:
            on_damage()
            self._release(slot)
            return 0
        self.promised -= 1
        return sum(self.discard(child, on_damage) for child in node) if type(node) is list else 0

    def pointers(self, slot: bytes | None) -> Iterator[bytes]:
        """Every pointer of a stored tree, apart from those under a damaged branch."""
        if slot:
            yield slot
            try:
                children = self.view(slot, keep=False) if slot[0] == IS_BRANCH else ()
            except StoreDamaged:
                return
            for child in children:
                yield from self.pointers(child)

    def is_sound(self, pointer: bytes) -> bool:
        try:
            self._read(pointer)
        except StoreDamaged:
            return False
        return True

    def _read(self, pointer: bytes) -> bytes:
        _, size, key, check, first = _POINTER_HEAD.unpack_from(pointer)
        try:
            if size <= BLOCK:
                body = self._disk.read(DATA, first)
            else:
                blocks = blocks_of(pointer)
                body = b"".join([self._disk.read(DATA, blocks[at], n) for at, n in runs(blocks)])
        except Unreadable as error:
            if pointer[0] != IS_CHUNK:  # all that is under it would be taken for lost
                raise
            raise StoreDamaged(str(error)) from None
        if (data := open_once(key, body[:size] + check)) is None:
            raise StoreDamaged(f"data near block {first} is damaged")
        return data

    def _release(self, pointer: bytes) -> int:
        if self._cache.pop(pointer, None) is not None:
            self._cache_room += _weight(pointer)
        self.space.release(blocks := blocks_of(pointer))
        return len(blocks)

    def _remember(self, pointer: bytes, node: Any) -> None:
        self._cache[pointer] = node
        self._cache_room -= _weight(pointer)
        while self._cache_room < 0 and self._cache:
            self._cache_room += _weight(self._cache.popitem(last=False)[0])


def _weight(pointer: bytes) -> int:
    return 400 + _WEIGHT[pointer[0]] * int.from_bytes(pointer[1:5])
