"""A store that has no more room still deletes, and the room then comes back."""

import errno
from itertools import count
from random import Random

import pytest

from holepunch.stores import PASSWORD
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.disk import MemoryDisk
from pinfold.holepunch.check import check
from pinfold.holepunch.filesystem import FileSystem, Medium
from pinfold.holepunch.inode import ROOT
from pinfold.holepunch.settings import Settings


def fill(system, prefix, size):
    written = []
    with pytest.raises(OSError, match="No space") as refusal:  # noqa: PT012
        for number in count():
            inode = system.names.make(ROOT, b"%s%d" % (prefix, number), 0o100644, (0, 0))
            system.files.write(inode.id, 0, bytes(size))
            written.append(b"%s%d" % (prefix, number))
    assert refusal.value.errno == errno.ENOSPC
    return written


@pytest.mark.parametrize(
    ("capacity", "settings", "size"),
    [
        *((1500, {}, size) for size in (0, 100, 100_000)),
        (1500, {"grace_seconds": 60}, 100),
        (1500, {"scheme": "eraser"}, 100),
        *((2**20, {"size": 2**22}, size) for size in (0, 100_000)),
    ],
    ids=str,
)
def test_it_fills_empties_and_fills_again(capacity, settings, size):
    disk = MemoryDisk(capacity)
    medium = Medium(disk, MemoryAnchor(), bytes(16), Settings(password_memory_kib=32, **settings))
    system = FileSystem.create(medium, PASSWORD)
    first = fill(system, b"first", size)
    disk.capacity = 0  # others have taken whatever was left
    system.close()
    system = FileSystem.open(medium, PASSWORD)
    before = system.storage.master.generation
    for number, name in enumerate(Random(0).sample(first, len(first))):
        system.names.remove(ROOT, name, directory=False)
        if number % 97 == 0:
            system.sync()
    system.grace.expire(everything=True)
    assert check(system).problems == []
    assert system.storage.master.generation > before
    assert len(fill(system, b"second", size)) >= 0.9 * len(first) > 5
    assert check(system).problems == []
