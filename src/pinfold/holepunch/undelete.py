"""Bringing back, by their paths, files that are in their grace period."""

import os
from collections import defaultdict
from dataclasses import dataclass
from errno import EEXIST, ENOENT

from pinfold.holepunch import paths
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.trash import Trashed


@dataclass(frozen=True)
class Deleted:
    path: str
    deleted_at: float  # in Unix seconds
    ends_at: float  # when it is deleted for good


def deleted(system: FileSystem) -> list[Deleted]:
    grace = system.grace
    return [
        Deleted(
            paths.join(path), item.deleted_at / 1e9, (item.deleted_at + grace.nanoseconds) / 1e9
        )
        for path, item in grace.listing()
    ]


def undelete(system: FileSystem, path: paths.StrPath, to: paths.StrPath | None = None) -> int:
    """The last file that had this path; a directory comes with all that was deleted from it.

    Deleted directories above it come back too. Returns how many files did.
    """
    system.grace.expire()
    wanted, newest = tuple(paths.split(path)), dict(system.grace.listing())
    if wanted not in newest:
        raise OSError(ENOENT, "nothing with this path is in its grace period", os.fsdecode(path))
    place = os.fsdecode(path if to is None else to)
    count = 0
    for length in range(1, len(wanted) if to is None else 0):
        parent, name, present = paths.locate(system, paths.join(wanted[:length]), follow=True)
        if not present and (above := newest.get(wanted[:length])):
            system.grace.restore(above, parent, name)
            count += 1
    try:
        parent, name, present = paths.locate(system, place, follow=False)
    except (FileNotFoundError, NotADirectoryError):
        raise OSError(ENOENT, "the store has no folder in which to put it there", place) from None
    if present:
        raise OSError(EEXIST, "that exists, so give another path to bring it back to", place)
    return count + _restore_with_contents(system, newest[wanted], parent, name)


def _restore_with_contents(system: FileSystem, top: Trashed, parent: int, name: bytes) -> int:
    inside: dict[int, dict[bytes, Trashed]] = defaultdict(dict)  # the newest under each name
    for item in system.names.trash.items.values():
        inside[item.parent][item.name] = item
    waiting, count = [(top, parent, name)], 0
    while waiting:
        restored = system.grace.restore(*waiting.pop()).id
        waiting += [(item, restored, item.name) for item in inside[restored].values()]
        count += 1
    return count
