"""What `--set` can change. The defaults are the paper's, apart from those from `seed` on."""

from dataclasses import dataclass

from pinfold.common.settings import flag, power_of_two, real, whole
from pinfold.models.key_memory import KeyMemory

KIB, MIB, GIB, TIB = 2**10, 2**20, 2**30, 2**40


@dataclass(frozen=True)
class Inputs:
    disk_tib: float = real(1, 1 / 16, 16, "size of the disk")
    large_disk_tib: float = real(5, 1 / 16, 16, "size of the disk in section 5.4's example")
    refresh_interval: int = whole(50_000, 50, 200_000, "punctures between refreshes, at most")
    key_limit_mib: float = real(50, 1, 100, "formulas: size at which the PPRF key is refreshed")
    bytes_per_inode: int = power_of_two(2**14, 2**10, 2**22, "formulas: disk space for each inode")
    keys_per_block: int = whole(127, 1, 255, "formulas: file keys in a block of the table")
    node_bytes: int = whole(33, 17, 128, "formulas: size of a node of the PPRF key")
    entry_bytes: int = power_of_two(64, 16, 1024, "formulas: size of an entry in ERASER's tree")
    seed: int = whole(0, 0, 2**32, "seed of the keys, and of the order of deletions")
    files: int = power_of_two(2**10, 2**6, 2**20, "small files in each timed run")
    runs: int = whole(3, 1, 100, "timed runs of each scheme")
    mounts: bool = flag(False, "whether to run bonnie++, cat and rm on real mounts")
    batch: int = whole(64, 2, 256, "deletions in a batch, where IOs are counted")
    share_of_cuts: float = real(0.25, 0.05, 1, "chance that each power cut in Holepunch is tried")


FORMULAS = ("bytes_per_inode", "keys_per_block", "node_bytes", "entry_bytes")


def formulas(inputs: Inputs, disk_tib: float) -> KeyMemory:
    return KeyMemory(disk_tib * TIB, *(getattr(inputs, name) for name in FORMULAS))
