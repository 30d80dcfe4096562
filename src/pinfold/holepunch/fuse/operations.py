"""The kernel's requests about files, a method for each. It has checked the permissions itself."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from errno import EINVAL
from stat import S_IFDIR, S_IFLNK
from struct import Struct
from typing import Any

from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import BLOCK
from pinfold.holepunch.errors import failure
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.fuse import wire
from pinfold.holepunch.fuse.wire import Opcode, attr_out, entry_out
from pinfold.holepunch.inode import Inode
from pinfold.holepunch.namespace import MAX_NAME, Owner
from pinfold.holepunch.paths import link_target
from pinfold.holepunch.settings import KEYS_PER_BLOCK
from pinfold.holepunch.storage import RESERVE

Reply = list[bytes]
Handler = Callable[[int, memoryview, Owner], Reply]
"""Given the node, the request's body and who made it. It refuses with an OSError."""

_OPENED = wire.OPEN_OUT.pack(0, wire.FOPEN_KEEP_CACHE)
_FIRST_PLACE = 3  # in a listing, after the dot and the two dots


class Operations:
    def __init__(self, system: FileSystem) -> None:
        self._system, self._files, self._names = system, system.files, system.names
        # The kernel may still ask about what is deleted, such as a pipe or a working directory.
        self._tombstones: dict[int, Inode] = {}

    def handlers(self) -> dict[int, Handler]:
        named = ((opcode, getattr(self, opcode.name.lower(), None)) for opcode in Opcode)
        return {opcode: handler for opcode, handler in named if handler}

    def drop_tombstone(self, node: int) -> None:
        self._tombstones.pop(node, None)

    # Attributes

    def getattr(self, node: int, body: memoryview, caller: Owner) -> Reply:
        try:
            return [attr_out(self._files.get(node))]
        except FileNotFoundError:
            if node not in self._tombstones:
                raise
            return [attr_out(self._tombstones[node])]

    def setattr(self, node: int, body: memoryview, caller: Owner) -> Reply:
        valid, size, atime, mtime, a_ns, m_ns, mode, uid, gid = wire.SETATTR_IN.unpack_from(body)
        if valid & wire.FATTR_SIZE:
            self._files.truncate(node, size)
        now = self._files.now()
        atime = now if valid & wire.FATTR_ATIME_NOW else atime * wire.BILLION + a_ns
        mtime = now if valid & wire.FATTR_MTIME_NOW else mtime * wire.BILLION + m_ns
        inode = self._files.change(
            node,
            mode=mode if valid & wire.FATTR_MODE else None,
            uid=uid if valid & wire.FATTR_UID else None,
            gid=gid if valid & wire.FATTR_GID else None,
            atime=atime if valid & wire.FATTR_ATIME else None,
            mtime=mtime if valid & wire.FATTR_MTIME else None,
        )
        return [attr_out(inode)]

    def statfs(self, node: int, body: memoryview, caller: Owner) -> Reply:
        storage = self._system.storage
        free = max(0, storage.nodes.space.available() - storage.nodes.promised)
        blocks = storage.nodes.blocks_in_use + free, free, max(0, free - RESERVE)
        inodes = storage.settings.groups * KEYS_PER_BLOCK - 1
        files = inodes, inodes - storage.inodes.count
        return [wire.STATFS_OUT.pack(*blocks, *files, BLOCK, MAX_NAME, BLOCK)]

    # Contents

    def open(self, node: int, body: memoryview, caller: Owner) -> Reply:
        self._files.open(node)
        return [_OPENED]

    def release(self, node: int, body: memoryview, caller: Owner) -> Reply:
        self._files.release(node)
        return []

    def read(self, node: int, body: memoryview, caller: Owner) -> Reply:
        return self._files.read(node, *wire.READ_IN.unpack_from(body))

    def write(self, node: int, body: memoryview, caller: Owner) -> Reply:
        offset, size = wire.WRITE_IN.unpack_from(body)
        self._files.write(node, offset, body[wire.WRITE_IN.size :])
        return [wire.WRITE_OUT.pack(size)]

    def lseek(self, node: int, body: memoryview, caller: Owner) -> Reply:
        offset, whence = wire.LSEEK_IN.unpack_from(body)
        return [wire.LSEEK_OUT.pack(self._files.seek(node, offset, to_data=whence == os.SEEK_DATA))]

    def readlink(self, node: int, body: memoryview, caller: Owner) -> Reply:
        return [link_target(self._system, self._files.get(node))]

    def fsync(self, node: int, body: memoryview, caller: Owner) -> Reply:
        self._system.fsync()
        return []

    fsyncdir = fsync

    # Names

    def lookup(self, node: int, body: memoryview, caller: Owner) -> Reply:
        inode = self._names.look_up(node, bytes(body[:-1]))
        return [entry_out(inode) if inode else wire.NO_ENTRY]  # which the kernel does not cache

    def create(self, node: int, body: memoryview, caller: Owner) -> Reply:
        mode, name = _parse(wire.CREATE_IN, body)
        inode = self._names.make(node, name, mode, caller)
        self._files.open(inode.id)
        return [entry_out(inode), _OPENED]

    def mknod(self, node: int, body: memoryview, caller: Owner) -> Reply:
        mode, device, name = _parse(wire.MKNOD_IN, body)
        return [entry_out(self._names.make(node, name, mode, caller, device))]

    def mkdir(self, node: int, body: memoryview, caller: Owner) -> Reply:
        mode, name = _parse(wire.MKDIR_IN, body)
        return [entry_out(self._names.make(node, name, S_IFDIR | mode, caller))]

    def symlink(self, node: int, body: memoryview, caller: Owner) -> Reply:
        name, target = bytes(body[:-1]).split(b"\0")
        return [entry_out(self._names.make(node, name, S_IFLNK | 0o777, caller, target=target))]

    def link(self, node: int, body: memoryview, caller: Owner) -> Reply:
        file, name = _parse(wire.LINK_IN, body)
        return [entry_out(self._names.link(file, node, name))]

    def unlink(self, node: int, body: memoryview, caller: Owner) -> Reply:
        return self._removed(self._names.remove(node, bytes(body[:-1]), directory=False))

    def rmdir(self, node: int, body: memoryview, caller: Owner) -> Reply:
        return self._removed(self._names.remove(node, bytes(body[:-1]), directory=True))

    def rename(self, node: int, body: memoryview, caller: Owner) -> Reply:
        new_parent, name, new_name = _parse(wire.RENAME_IN, body)
        return self._removed(self._names.rename(node, name, new_parent, new_name))

    def rename2(self, node: int, body: memoryview, caller: Owner) -> Reply:
        new_parent, flags, name, new_name = _parse(wire.RENAME2_IN, body)
        if flags == wire.RENAME_EXCHANGE:
            self._names.exchange(node, name, new_parent, new_name)
        elif flags == wire.RENAME_NOREPLACE:
            self._names.rename(node, name, new_parent, new_name, replace=False)
        else:
            raise failure(EINVAL)
        return []

    def readdir(self, node: int, body: memoryview, caller: Owner) -> Reply:
        offset, size = wire.READ_IN.unpack_from(body)
        return _page((wire.dirent(*entry) for entry in self._listing(node, offset)), size)

    def readdirplus(self, node: int, body: memoryview, caller: Owner) -> Reply:
        offset, size = wire.READ_IN.unpack_from(body)
        entries = self._listing(node, offset)
        return _page((self._entry_of(entry[0]) + wire.dirent(*entry) for entry in entries), size)

    def _listing(self, node: int, offset: int) -> Iterator[tuple[int, int, bytes, int]]:
        directory = self._names.directory(node)
        dots = (directory.number, 1, b".", S_IFDIR), (directory.extra, 2, b"..", S_IFDIR)
        yield from dots[offset:]
        for place, name, number, kind in self._names.listing(node, max(-1, offset - _FIRST_PLACE)):
            yield number, place + _FIRST_PLACE, name, kind

    def _entry_of(self, number: int) -> bytes:
        with suppress(StoreDamaged):  # its name is listed all the same
            return entry_out(self._system.storage.inodes.peek(number, keep=True))
        return wire.NO_ENTRY

    def _removed(self, inode: Inode | None) -> Reply:
        if inode and not inode.links:
            self._tombstones[inode.id] = inode
        return []


def _parse(layout: Struct, body: memoryview) -> tuple[Any, ...]:
    """The fields, and then the names that follow them."""
    return *layout.unpack_from(body), *bytes(body[layout.size : -1]).split(b"\0")


def _page(records: Iterator[bytes], size: int) -> Reply:
    page = bytearray()
    for record in records:
        if len(page) + len(record) > size:
            break
        page += record
    return [bytes(page)]
