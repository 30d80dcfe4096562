"""What a power cut makes of the writes that were not yet synced."""

from collections.abc import Iterable, Sequence
from random import Random

from pinfold.hardware.disk import BLOCK, MemoryDisk
from pinfold.hardware.recording import Event, Resize, Sync, Write

SECTOR = 512
FATES = {
    "kept": "every unsynced write lands",
    "dropped": "none lands, and no region changes its size",
    "reordered": "some land, in any order",
    "torn": "each block is a mix of old and new sectors",
    "garbage": "some land, and the others leave noise",
    "stunted": "all land, but for those in a region's unsynced growth",
}
_MOST_SINGLED_OUT = 12

Change = Write | Resize


def settle(disk: MemoryDisk, events: Iterable[Event]) -> list[Change]:
    """Does to the disk all that was synced. Returns the rest, a block at a time."""
    unsynced: list[Change] = []
    for event in events:
        if isinstance(event, Sync):
            land(disk, unsynced)
            unsynced = []
        else:
            unsynced += event.blocks() if isinstance(event, Write) else [event]
    return unsynced


def land(disk: MemoryDisk, changes: Iterable[Change]) -> None:
    for change in changes:
        if isinstance(change, Resize):
            disk.shrink(change.region, change.size)
            disk.reserve(change.region, 0, change.size)
        elif change.first < disk.size(change.region):
            disk.write(change.region, change.first, change.data)


def fates_for(unsynced: Sequence[Change]) -> list[str]:
    """With `onlyN` the Nth change alone lands, and with `butN` all the others do."""
    if not unsynced:
        return ["kept"]
    resizes = any(isinstance(change, Resize) for change in unsynced)
    fates = [fate for fate in FATES if resizes or fate != "stunted"]
    singled_out = range(0, len(unsynced), -(-len(unsynced) // _MOST_SINGLED_OUT))
    kinds = ("only", "but")[: len(unsynced) - 1]
    return fates + [f"{kind}{at}" for kind in kinds for at in singled_out]


def survivors(disk: MemoryDisk, unsynced: Sequence[Change], fate: str, rng: Random) -> list[Change]:
    """What reaches a disk that holds all that was synced."""
    resizes: list[Change] = [change for change in unsynced if isinstance(change, Resize)]
    writes = [change for change in unsynced if isinstance(change, Write)]
    match fate.rstrip("0123456789"):
        case "kept":
            return list(unsynced)
        case "dropped":
            return []
        case "stunted":
            return list(writes)
        case "reordered":
            return resizes + [w for w in rng.sample(writes, len(writes)) if rng.random() < 0.5]
        case "torn":
            return resizes + [_torn(disk, write, rng) for write in writes]
        case "garbage":
            noisy = {at for at in range(len(writes)) if rng.random() < 0.3}
            noisy = noisy or {rng.randrange(len(writes) or 1)}
            return resizes + [_noise(w, rng) if at in noisy else w for at, w in enumerate(writes)]
        case "only":
            chosen = unsynced[int(fate.removeprefix("only"))]
            return [chosen] if isinstance(chosen, Resize) else [*resizes, chosen]
        case _:
            return [c for at, c in enumerate(unsynced) if at != int(fate.removeprefix("but"))]


def _torn(disk: MemoryDisk, write: Write, rng: Random) -> Write:
    versions = disk.read(write.region, write.first), write.data
    sectors = (rng.choice(versions)[at : at + SECTOR] for at in range(0, BLOCK, SECTOR))
    return Write(write.region, write.first, b"".join(sectors))


def _noise(write: Write, rng: Random) -> Write:
    return Write(write.region, write.first, rng.randbytes(BLOCK))
