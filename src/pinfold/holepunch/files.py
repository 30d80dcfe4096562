"""What can be done to a file that has been found: its bytes, its attributes, and its end."""

from collections.abc import Callable
from errno import EFBIG, EINVAL, EISDIR, ENOENT, ENXIO
from stat import S_IFMT, S_IMODE, S_ISREG

from pinfold.hardware.disk import blocks_in
from pinfold.holepunch.contents import MAX_FILE_SIZE, MAX_HEIGHT, Contents
from pinfold.holepunch.errors import failure
from pinfold.holepunch.inode import Inode
from pinfold.holepunch.nodes import CHUNK, CHUNK_BLOCKS
from pinfold.holepunch.storage import Storage

MAX_WRITE = 2**20  # in one call
_NUMBER = 2**32 - 1


class Files:
    """A file is named by its id. A refusal is an OSError, and damage is StoreDamaged."""

    def __init__(self, storage: Storage, clock: Callable[[], int]) -> None:
        self.storage, self.now, self._inodes = storage, clock, storage.inodes
        self._contents = Contents(storage.nodes, storage.note_leak)

    def get(self, file: int) -> Inode:
        inode = self._inodes.get(file & _NUMBER)
        if inode is None or inode.generation != file >> 32:
            raise failure(ENOENT)
        return inode

    def open(self, file: int) -> Inode:
        """It then outlives its names, until it is released."""
        inode = self.get(file)
        inode.handles += 1
        self._inodes.open[inode.number] = inode
        return inode

    def release(self, file: int) -> None:
        inode = self.get(file)
        if inode.handles == 1 and not (inode.links or inode.trashed):
            self.storage.make_room(0, deleting=True)
        inode.handles -= 1
        if not inode.handles:
            del self._inodes.open[inode.number]
            self.end_if_unwanted(inode)

    def read(self, file: int, offset: int, size: int) -> list[bytes]:
        """In pieces."""
        inode = self.get(file)
        if inode.is_directory:
            raise failure(EISDIR)
        return self._contents.read(inode, offset, size)

    def write(self, file: int, offset: int, data: bytes | memoryview) -> None:
        """Up to MAX_WRITE bytes. If there is no room, it writes nothing."""
        if offset + len(data) > MAX_FILE_SIZE:
            raise failure(EFBIG)
        self.storage.make_room(blocks_in(len(data)) + 2 * (CHUNK_BLOCKS + 2 * MAX_HEIGHT))
        inode = self.get(file)
        if inode.is_directory:
            raise failure(EISDIR)
        self._inodes.touch(inode)
        inode.mtime = inode.ctime = self.now()
        self._contents.write(inode, offset, memoryview(data))

    def truncate(self, file: int, size: int) -> None:
        """What is cut off is securely deleted, and with it all that was ever overwritten."""
        if not 0 <= size <= MAX_FILE_SIZE:
            raise failure(EINVAL if size < 0 else EFBIG)
        self.storage.make_room(CHUNK_BLOCKS + MAX_HEIGHT, deleting=True)
        inode = self.get(file)
        if not S_ISREG(inode.mode):
            raise failure(EISDIR if inode.is_directory else EINVAL)
        shrinks = size < inode.size
        self._contents.truncate(inode, size)
        self._inodes.touch(inode)
        inode.mtime = inode.ctime = self.now()
        if shrinks:
            self.storage.deletions += self._inodes.forget_past(inode)

    def change(
        self,
        file: int,
        *,
        mode: int | None = None,
        uid: int | None = None,
        gid: int | None = None,
        atime: int | None = None,
        mtime: int | None = None,
    ) -> Inode:
        self.storage.make_room(0, deleting=True)
        inode = self.get(file)
        self._inodes.touch(inode)
        if mode is not None:
            inode.mode = S_IFMT(inode.mode) | S_IMODE(mode)
        for name, value in (("uid", uid), ("gid", gid), ("atime", atime), ("mtime", mtime)):
            if value is not None:
                setattr(inode, name, value)
        inode.ctime = self.now()
        return inode

    def seek(self, file: int, offset: int, *, to_data: bool) -> int:
        """As lseek's SEEK_DATA and SEEK_HOLE, in whole chunks."""
        inode, index = self.get(file), offset // CHUNK
        stored = self._contents.stored_chunks(inode, index)
        if to_data:
            index = next(stored, inode.size)
        else:
            while next(stored, None) == index:
                index += 1
        found = max(offset, index * CHUNK)
        if not 0 <= offset < inode.size or (to_data and found >= inode.size):
            raise failure(ENXIO)
        return min(found, inode.size)

    def set_contents(self, inode: Inode, data: bytes) -> None:
        """Of a new inode, for which room has been made."""
        self._contents.write(inode, 0, memoryview(data))

    def end_if_unwanted(self, inode: Inode) -> None:
        if inode.links or inode.handles or inode.trashed:
            return
        self.storage.nodes.discard(inode.root, self.storage.note_leak)
        inode.root = None
        self.storage.deletions += self._inodes.remove(inode.number, stored=inode.stored)
