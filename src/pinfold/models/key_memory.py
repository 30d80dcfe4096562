"""The memory that secure deletion needs for its keys (Holepunch, sections 5.4 to 6.2)."""

from dataclasses import dataclass
from math import ceil

BLOCK, KEY = 4096, 32


@dataclass(frozen=True)
class KeyMemory:
    """Every size is in bytes, and is for a disk whose every inode has a key."""

    disk: float
    bytes_per_inode: int
    keys_per_block: int
    node_bytes: int  # in Holepunch's PPRF key
    entry_bytes: int  # in ERASER's tree

    @property
    def inodes(self) -> int:
        return ceil(self.disk / self.bytes_per_inode)

    @property
    def eraser(self) -> int:
        """All levels of its tree but the file keys."""
        fan_out = BLOCK // self.entry_bytes
        return self.entry_bytes * entries_above(self.inodes, fan_out)

    @property
    def table_blocks(self) -> int:
        return ceil(self.inodes / self.keys_per_block)

    @property
    def depth(self) -> int:
        """Of a PPRF with two tags for each block of the table."""
        return (2 * self.table_blocks - 1).bit_length()

    @property
    def most_growth(self) -> int:
        """In one puncture."""
        return 2 * self.depth * self.node_bytes

    def holepunch(self, punctures: int) -> int:
        """The worst case, in which no two punctures share any of their paths."""
        return punctures * self.most_growth


def entries_above(leaves: int, fan_out: int) -> int:
    """The inner nodes of a tree, with its root."""
    parents = ceil(leaves / fan_out)
    return parents + (entries_above(parents, fan_out) if parents > 1 else 0)


def keys_in_tree(pprf_bytes: int) -> int:
    """One for each block of the PPRF key, and those above them."""
    chunks = ceil(pprf_bytes / BLOCK)
    return chunks + entries_above(chunks, BLOCK // KEY)
