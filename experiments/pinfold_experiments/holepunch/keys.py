"""The schemes' real keys, without a file system above them."""

from functools import cache
from random import Random

from pinfold.common.randomness import seeded
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.disk import Disk, MemoryDisk
from pinfold.holepunch.journal import Journal
from pinfold.holepunch.keys import KINDS
from pinfold.holepunch.keys.scheme import Keys
from pinfold.holepunch.master import Master
from pinfold.holepunch.settings import Settings
from pinfold.primitives.pprf import SEED_SIZE, Pprf

_GROUPS_IN_COMMIT = 1024


def filled(settings: Settings, groups: int, seed: int, disk: Disk | None = None) -> Keys:
    """With keys for this many groups of files."""
    rng = seeded(seed, "keys")
    master = Master(MemoryAnchor(), rng(16), settings, rng)
    master.create("password")
    journal = Journal(disk or MemoryDisk(), master, rng)
    while journal.grow():
        pass
    keys = KINDS[settings.scheme](journal, settings, groups, rng)
    keys.create()
    while keys.groups < groups:
        for _ in range(min(_GROUPS_IN_COMMIT, groups - keys.groups)):
            keys.add_group(for_directories=False)
        keys.commit({})
    return keys


def settings_for(scheme: str, size: float, refresh_every: int = 0) -> Settings:
    return Settings(scheme, round(size), refresh_every=refresh_every, password_memory_kib=32)


def victims(groups: int, count: int, order: str, seed: int) -> list[int]:
    """The blocks of the table in which files are deleted."""
    if order == "sequential":
        return [number % groups for number in range(count)]
    return Random(seed).choices(range(groups), k=count)


@cache
def key_sizes(size: float, punctures: int, order: str, seed: int) -> tuple[int, ...]:
    """The bytes of a full disk's PPRF key, at first and after each puncture, while tags last.

    It is punctured at the tags that the scheme would use. The table, of gigabytes, is left out.
    """
    settings = settings_for("holepunch", size)
    pprf = Pprf.from_seed(settings.depth, seeded(seed, "pprf")(SEED_SIZE))
    tags: dict[int, int] = {}  # of the blocks that no longer have their first
    sizes, spare_tags = [len(pprf.nodes)], range(settings.groups, 2**settings.depth)
    groups = victims(settings.groups, punctures, order, seed)
    for group, next_tag in zip(groups, spare_tags, strict=False):
        pprf.puncture(tags.get(group, group))
        tags[group] = next_tag
        sizes.append(len(pprf.nodes))
    return tuple(sizes)
