"""A file's bytes: chunks of 64 KiB, at the leaves of a tree. What no chunk holds is zeros."""

from collections.abc import Callable, Iterator

from pinfold.hardware.disk import blocks_in
from pinfold.holepunch.inode import Inode
from pinfold.holepunch.nodes import CHUNK, FAN_BITS, FAN_OUT, IS_CHUNK, Nodes, Slot

MAX_FILE_SIZE = 2**50
MAX_HEIGHT = 7


class Contents:
    """Any method may raise StoreDamaged, and then leaves the file whole."""

    def __init__(self, nodes: Nodes, on_damage: Callable[[], None]) -> None:
        self._nodes, self._on_damage = nodes, on_damage

    def read(self, inode: Inode, offset: int, size: int) -> list[bytes]:
        """In pieces, so that nothing is copied to join them."""
        pieces, end = [], min(offset + size, inode.size)
        while offset < end:
            index, start = divmod(offset, CHUNK)
            stop = min(CHUNK, start + end - offset)
            more_to_come = stop < CHUNK and end < inode.size
            chunk = self._nodes.view(self._find(inode, index), keep=more_to_come) or b""
            pieces.append(bytes(chunk[start:stop]).ljust(stop - start, b"\0"))
            offset += stop - start
        return pieces

    def write(self, inode: Inode, offset: int, data: memoryview) -> None:
        nodes = self._nodes
        while data:
            index, start = divmod(offset, CHUNK)
            piece, data = data[: CHUNK - start], data[CHUNK - start :]
            branch, at = self._reach(inode, index)
            slot = branch[at] if branch else inode.root
            if len(piece) == CHUNK:
                inode.blocks += blocks_in(CHUNK) - nodes.discard(slot, self._on_damage)
                slot = nodes.store(IS_CHUNK, piece)
            else:
                slot = bytearray() if slot is None else nodes.own(slot)
                self._resize(inode, slot, max(len(slot), start + len(piece)))
                slot[start : start + len(piece)] = piece
            if branch:
                branch[at] = slot
            else:
                inode.root = slot
            offset += len(piece)
            inode.size = max(inode.size, offset)

    def truncate(self, inode: Inode, size: int) -> None:
        if size == 0:
            self._nodes.discard(inode.root, self._on_damage)
            inode.root, inode.height, inode.blocks = None, 0, 0
        elif size < inode.size and (size - 1) // CHUNK < FAN_OUT**inode.height:
            last = self._find(inode, (size - 1) // CHUNK)  # damage must show before any change
            self._nodes.view(last if size % CHUNK else None)
            inode.root = self._cut(inode, inode.root, inode.height, size)
        inode.size = size

    def stored_chunks(self, inode: Inode, first: int) -> Iterator[int]:
        """From the chunk `first` on, those that are not holes."""

        def walk(slot: Slot, height: int, start: int) -> Iterator[int]:
            if slot is None or start + FAN_OUT**height <= first:
                return
            if height == 0:
                yield start
                return
            for at, child in enumerate(self._nodes.view(slot)):
                yield from walk(child, height - 1, start + at * FAN_OUT ** (height - 1))

        return walk(inode.root, inode.height, 0)

    def _find(self, inode: Inode, index: int) -> Slot:
        slot = None if index >> FAN_BITS * inode.height else inode.root
        for height in reversed(range(inode.height)):
            if slot is not None:
                slot = self._nodes.view(slot)[index >> FAN_BITS * height & FAN_OUT - 1]
        return slot

    def _reach(self, inode: Inode, index: int) -> tuple[list[Slot] | None, int]:
        """Makes the branch above a chunk ready to change. A file of one chunk has none."""
        nodes = self._nodes
        while index >> FAN_BITS * inode.height:
            if inode.root is not None:
                below, inode.root = inode.root, nodes.new_branch()
                inode.root[0] = below
            inode.height += 1
        if not inode.height:
            return None, 0
        branch = inode.root = nodes.own(inode.root) or nodes.new_branch()
        for height in range(inode.height - 1, 0, -1):
            at = index >> FAN_BITS * height & FAN_OUT - 1
            branch[at] = nodes.own(branch[at]) or nodes.new_branch()
            branch = branch[at]
        return branch, index & FAN_OUT - 1

    def _cut(self, inode: Inode, slot: Slot, height: int, size: int) -> Slot:
        """Keeps the first `size` bytes under a slot, which is at least one."""
        if slot is None or size >= CHUNK * FAN_OUT**height:
            return slot
        node = self._nodes.own(slot)
        if height == 0:
            self._resize(inode, node, min(len(node), size))
            return node
        span = CHUNK * FAN_OUT ** (height - 1)
        last = (size - 1) // span
        node[last] = self._cut(inode, node[last], height - 1, size - last * span)
        for at in range(last + 1, FAN_OUT):
            inode.blocks -= self._nodes.discard(node[at], self._on_damage)
            node[at] = None
        return node

    def _resize(self, inode: Inode, chunk: bytearray, size: int) -> None:
        more = blocks_in(size) - blocks_in(len(chunk))
        self._nodes.promised += more
        inode.blocks += more
        if size > len(chunk):
            chunk += bytes(size - len(chunk))
        del chunk[size:]
