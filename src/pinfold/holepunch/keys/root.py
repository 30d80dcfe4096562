"""The one block that the master key opens. It starts with that key's generation."""

from pinfold.common.randomness import Random
from pinfold.errors import StoreDamaged, StoreRolledBack
from pinfold.hardware.disk import BLOCK, Disk
from pinfold.holepunch.errors import WrongAnchor
from pinfold.holepunch.layout import COPY_OF, KEYS, Blocks
from pinfold.holepunch.master import Master
from pinfold.holepunch.sealing import OVERHEAD, derive, seal, unseal

ROOM = BLOCK - 8 - OVERHEAD
BOTH = KEYS, COPY_OF[KEYS]


def twice(number: int, block: bytes) -> Blocks:
    """A block of the key tree is kept in two places, since every file depends on it."""
    return {(region, number): block for region in BOTH}


def seal_root(master: Master, next_key: bytes | None, contents: bytes, rng: Random) -> bytes:
    stamp = (master.generation + bool(next_key)).to_bytes(8)
    key = derive(next_key or master.key, "root")
    return stamp + seal(key, contents.ljust(ROOM, b"\0"), stamp, rng)


def open_root(master_key: bytes, block: bytes) -> bytes | None:
    return unseal(derive(master_key, "root"), block[8:], block[:8])


def load_root(disk: Disk, master: Master) -> bytes:
    copies = [disk.read(region, 0) for region in BOTH]
    for block in copies:
        if contents := open_root(master.key, block):
            return contents
    first, second = (int.from_bytes(block[:8]) for block in copies)
    ages = f"its keys are of generation {first:,}, and the anchor's of {master.generation:,}"
    if first == second < master.generation and any(copies[0]):
        raise StoreRolledBack(f"the store is older than its anchor: {ages}")
    if first == second and 0 < first - master.generation < 2**32:
        raise WrongAnchor(f"the store is newer than its anchor: {ages}")
    raise StoreDamaged("the store is damaged: the root of its key tree does not open")
