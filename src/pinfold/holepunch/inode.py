"""An inode, and the slot of 256 bytes in which it is sealed under its file's key."""

from dataclasses import dataclass
from stat import S_ISDIR
from struct import Struct

from pinfold.common.randomness import Random
from pinfold.holepunch.nodes import NO_POINTER, POINTER, Slot
from pinfold.holepunch.sealing import OVERHEAD, seal, unseal

SLOT_SIZE = 256
FREE_SLOT = bytes(SLOT_SIZE)
ROOT, TRASH = 1, 2  # the trash is a directory that no other names

_FIELDS = Struct(f">5I2QQ?B{'qI' * 3}16s{POINTER.size}s")
_BILLION = 10**9


@dataclass(slots=True, eq=False)
class Inode:
    number: int
    generation: int  # tells apart the files that have had this number
    mode: int
    links: int
    uid: int
    gid: int
    size: int = 0  # of a directory, its entries
    blocks: int = 0
    extra: int = 0  # a directory's parent, or a device's number
    trashed: bool = False
    height: int = 0  # of a file's tree
    atime: int = 0  # in nanoseconds
    mtime: int = 0
    ctime: int = 0
    salt: bytes = b""  # of a directory's hash
    root: Slot = None

    stored: bool = False  # whether any version has been committed
    named_on_disk: bool = False  # whether a name of its has been, if only as another file's
    handles: int = 0

    @classmethod
    def new(
        cls, number: int, generation: int, mode: int, owner: tuple[int, int], now: int, rng: Random
    ) -> "Inode":
        is_directory = S_ISDIR(mode)
        inode = cls(number, generation, mode, 1 + is_directory, *owner)
        inode.atime = inode.mtime = inode.ctime = now
        inode.salt = rng(16) if is_directory else b""
        return inode

    @property
    def id(self) -> int:
        """Never that of another file, unlike its number."""
        return self.generation << 32 | self.number

    @property
    def is_directory(self) -> bool:
        return S_ISDIR(self.mode)

    def sealed(self, key: bytes, rng: Random) -> bytes:
        fields = _FIELDS.pack(
            *(self.generation, self.mode, self.links, self.uid, self.gid, self.size, self.blocks),
            *(self.extra, self.trashed, self.height),
            *divmod(self.atime, _BILLION),
            *divmod(self.mtime, _BILLION),
            *divmod(self.ctime, _BILLION),
            self.salt,
            self.root or NO_POINTER,
        )
        return seal(key, fields.ljust(SLOT_SIZE - OVERHEAD, b"\0"), self.number.to_bytes(4), rng)

    @classmethod
    def opened(cls, number: int, slot: bytes, key: bytes) -> "Inode | None":
        if (data := unseal(key, slot, number.to_bytes(4))) is None:
            return None
        *head, a, a_ns, m, m_ns, c, c_ns, salt, root = _FIELDS.unpack_from(data)
        inode = cls(number, *head)
        inode.atime, inode.mtime = a * _BILLION + a_ns, m * _BILLION + m_ns
        inode.ctime, inode.salt = c * _BILLION + c_ns, salt
        inode.root, inode.stored, inode.named_on_disk = root if root[0] else None, True, True
        return inode
