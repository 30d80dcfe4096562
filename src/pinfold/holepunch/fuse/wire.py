"""The kernel's messages, named as in <linux/fuse.h>. Fields that are not used are padding here."""

from enum import IntEnum
from struct import Struct

from pinfold.hardware.disk import BLOCK
from pinfold.holepunch.inode import Inode

MAJOR, MINOR, OLDEST_MINOR = 7, 31, 23


class Opcode(IntEnum):
    LOOKUP = 1
    FORGET = 2
    GETATTR = 3
    SETATTR = 4
    READLINK = 5
    SYMLINK = 6
    MKNOD = 8
    MKDIR = 9
    UNLINK = 10
    RMDIR = 11
    RENAME = 12
    LINK = 13
    OPEN = 14
    READ = 15
    WRITE = 16
    STATFS = 17
    RELEASE = 18
    FSYNC = 20
    INIT = 26
    OPENDIR = 27
    READDIR = 28
    RELEASEDIR = 29
    FSYNCDIR = 30
    CREATE = 35
    IOCTL = 39
    BATCH_FORGET = 42
    READDIRPLUS = 44
    RENAME2 = 45
    LSEEK = 46


ASYNC_READ, BIG_WRITES, HAS_IOCTL_DIR = 1 << 0, 1 << 5, 1 << 11
DO_READDIRPLUS, READDIRPLUS_AUTO, MAX_PAGES = 1 << 13, 1 << 14, 1 << 22
FATTR_MODE, FATTR_UID, FATTR_GID, FATTR_SIZE, FATTR_ATIME, FATTR_MTIME = (1 << n for n in range(6))
FATTR_ATIME_NOW, FATTR_MTIME_NOW = 1 << 7, 1 << 8
FOPEN_KEEP_CACHE = 1 << 1
RENAME_NOREPLACE, RENAME_EXCHANGE = 1, 2
NOTIFY_INVAL_INODE = 2

IN_HEADER = Struct("=4xIQQII8x")  # opcode, unique, node, uid, gid
OUT_HEADER = Struct("=IiQ")  # length, error, unique
INIT_IN = Struct("=4I")  # major, minor, max_readahead, flags
INIT_OUT = Struct("=4I4xIIH34x")  # those; max_write, time_gran, max_pages
BATCH_FORGET_IN = Struct("=8x")
FORGET_ONE = Struct("=Q8x")  # node
SETATTR_IN = Struct("=I12xQ8xqq8xII4xI4xII4x")  # valid, size, times, their ns, mode, uid, gid
MKNOD_IN = Struct("=II8x")  # mode, rdev
MKDIR_IN = Struct("=I4x")  # mode
CREATE_IN = Struct("=4xI8x")  # mode
RENAME_IN = LINK_IN = Struct("=Q")  # the other node
RENAME2_IN = Struct("=QI4x")  # new directory, flags
OPEN_OUT = Struct("=QI4x")  # handle, flags
RELEASE_IN = Struct("=Q")  # handle
READ_IN = WRITE_IN = Struct("=8xQI20x")  # offset, size
WRITE_OUT = Struct("=I4x")  # size
LSEEK_IN = Struct("=8xqI4x")  # offset, whence
LSEEK_OUT = Struct("=Q")
STATFS_OUT = Struct("=5Q3I28x")  # blocks, free, available, files, free; bsize, namelen, frsize
IOCTL_IN = Struct("=Q4xI16x")  # handle, command
IOCTL_OUT = Struct("=i12x")  # result
INVAL_INODE_OUT = Struct("=Qq8x")  # node, offset

_ENTRY = Struct("=Q8xQQ8x")  # node, and the seconds for which its name and attributes hold
_ATTR = Struct("=3Q3q9I4x")
_DIRENT = Struct("=QQII")  # inode, offset, length, type
_VALID = 24 * 3600  # nothing changes but through the kernel, or with a notice to it
_ATTR_VALID = Struct("=Q8x").pack(_VALID)
NO_ENTRY = bytes(_ENTRY.size + _ATTR.size)
BILLION = 10**9


def attr_out(inode: Inode) -> bytes:
    return _ATTR_VALID + _attr(inode)


def entry_out(inode: Inode) -> bytes:
    return _ENTRY.pack(inode.id, _VALID, _VALID) + _attr(inode)


def dirent(number: int, offset: int, name: bytes, kind: int) -> bytes:
    return _DIRENT.pack(number, offset, len(name), kind >> 12) + name + bytes(-len(name) % 8)


def _attr(inode: Inode) -> bytes:
    atime, atime_ns = divmod(inode.atime, BILLION)
    mtime, mtime_ns = divmod(inode.mtime, BILLION)
    ctime, ctime_ns = divmod(inode.ctime, BILLION)
    return _ATTR.pack(
        inode.number, inode.size, inode.blocks * (BLOCK // 512),
        atime, mtime, ctime, atime_ns, mtime_ns, ctime_ns,
        inode.mode, inode.links, inode.uid, inode.gid,
        inode.extra,  # which the kernel reads only of a device
        BLOCK,
    )  # fmt: skip
