"""The blocks that deletions write, counted on a recording disk."""

from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from stat import S_IFREG

from pinfold.hardware.disk import BLOCK, MemoryDisk
from pinfold.hardware.recording import RecordingDisk
from pinfold.holepunch.evidence.rig import Rig
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import ROOT
from pinfold.holepunch.keys.key_tree import FAN_OUT
from pinfold.holepunch.layout import COPY_OF, GROUP, JOURNAL, KEYS, TABLE
from pinfold_experiments.holepunch.keys import filled, settings_for, victims

PARTS = ("key_tree", "key_table", "file_system", "copies", "journal")
_PART_OF = {KEYS: "key_tree", TABLE: "key_table", JOURNAL: "journal"}
_PART_OF |= dict.fromkeys(COPY_OF.values(), "copies")

FILES, COMMITS = 8192, 8  # in a store, and in each way of deleting from it
GROUPS, PUNCTURES = 4096, 300  # of the keys that are punctured with no file system

Blocks = Counter[str]  # by part


def deletions(scheme: str, size: float, batch: int, seed: int) -> Iterator[tuple[str, int, Blocks]]:
    """For each order and size of batch, all that COMMITS batches write."""
    rig = Rig(settings_for(scheme, size), seed)
    system = FileSystem.create(rig.medium, "password")
    names = [b"%07d" % number for number in range(FILES)]
    for name in names:
        system.names.make(ROOT, name, S_IFREG, (0, 0))
    system.sync()

    def delete(count: int) -> None:
        for _ in range(COMMITS):
            for _ in range(count):
                system.names.remove(ROOT, names.pop(), directory=False)
            system.sync()

    for order in ("sequential", "random"):
        if order == "random":
            Random(seed).shuffle(names)
        for count in (1, batch):
            yield order, count, _written(rig.disk, partial(delete, count))


def lone_punctures(size: float, seed: int) -> list[Blocks]:
    """What each writes, once deletions in a few busy blocks have filled the key's first branch.

    The node that changes and the nodes that are added then lie under different branches.
    """
    disk, settings = RecordingDisk(MemoryDisk()), settings_for("holepunch", size)
    keys = filled(settings, GROUPS, seed, disk)

    def puncture(*groups: int) -> None:
        for group in groups:
            keys.replace(group * GROUP)
        keys.commit({})

    while keys.memory < FAN_OUT * BLOCK:
        puncture(*range(0, GROUPS, 8))
    groups = victims(GROUPS, PUNCTURES, "random", seed)
    return [_written(disk, partial(puncture, group)) for group in groups]


def _written(disk: RecordingDisk, action: Callable[[], None]) -> Blocks:
    disk.events.clear()
    action()
    blocks = Blocks()
    for write in disk.writes:
        blocks[_PART_OF.get(write.region, "file_system")] += write.count
    return blocks
