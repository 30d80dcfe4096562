"""A volume and a folder of the host get the same random operations, and must agree."""

import os
import stat
from contextlib import suppress
from random import Random

import pytest

from holepunch.stores import PASSWORD, create
from pinfold.holepunch import Volume

SIZES = [0, 1, 100, 4095, 4096, 4097, 65_535, 65_536, 65_537, 200_000]
OFFSETS = [*SIZES, 2**21 - 1, 2**21, 2**21 + 70_000]


class Host:
    """A folder, with a volume's methods."""

    def __init__(self, root):
        self.root = root

    def __getattr__(self, name):
        def call(*arguments):
            inside = [self.root / a if isinstance(a, str) else a for a in arguments]
            return getattr(os, name)(*inside)

        return call

    def open(self, path, mode):
        return open(self.root / path, mode)

    def read_bytes(self, path):
        return (self.root / path).read_bytes()


def tree(system, path="."):
    found = {}
    for name in system.listdir(path):
        below = f"{path}/{name}"
        info = system.stat(below)
        if stat.S_ISDIR(info.st_mode):
            found[name] = tree(system, below)
        else:
            found[name] = (info.st_nlink, system.read_bytes(below))
    return found


def operation(dice):
    def path():
        return "/".join(dice.choices("abc", k=dice.choice([1, 1, 2, 2, 3])))

    def write(system, name, mode, offset, data):
        with system.open(name, mode) as file:
            file.seek(offset)
            file.write(data)

    kind = dice.choice(["write"] * 4 + ["truncate", "unlink", "mkdir", "rmdir", "rename", "link"])
    if kind == "write":
        mode, data = dice.choice(["wb", "r+b", "r+b", "ab"]), dice.randbytes(dice.choice(SIZES))
        arguments = path(), mode, dice.choice(OFFSETS), data
        return lambda system: write(system, *arguments)
    second = {"truncate": [dice.choice(OFFSETS)], "rename": [path()], "link": [path()]}
    arguments = path(), *second.get(kind, [])
    return lambda system: getattr(system, kind)(*arguments)


def succeeds(action, system):
    with suppress(OSError):
        action(system)
        return True
    return False


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"refresh_every": 3},
        {"grace_seconds": 3600},
        {"scheme": "eraser"},
        {"scheme": "plain"},
    ],
    ids=str,
)
def test_random_operations(tmp_path, settings):
    dice, host, volume = (
        Random(str(settings)),
        Host(tmp_path / "host"),
        create(tmp_path, **settings),
    )
    host.root.mkdir()
    granted = 0
    for step in range(600):
        action = operation(dice)
        granted += (worked := succeeds(action, host))
        assert succeeds(action, volume) == worked, step
        if (chance := dice.random()) < 0.1:
            dice.choice([volume.sync, volume.fsync])()
        elif chance < 0.13:
            assert volume.check().problems == []
            volume.close()
            volume = Volume(tmp_path / "store", PASSWORD, cache_bytes=2**20)
            assert tree(volume) == tree(host)
    assert (tree(volume), volume.check().problems) == (tree(host), [])
    assert granted > 80
    volume.close()


def test_a_large_directory_fills_and_empties(tmp_path):
    names = [f"{number}-{'x' * (number % 250)}" for number in range(3000)]
    with create(tmp_path) as volume:
        for name in names:
            volume.write_bytes(name, name.encode())
    with Volume(tmp_path / "store", PASSWORD, cache_bytes=2**20) as volume:
        assert volume.listdir() == sorted(names)
        for name in Random(0).sample(names, len(names)):
            assert volume.read_bytes(name) == name.encode()
            volume.unlink(name)
        assert (volume.listdir(), volume.check().problems) == ([], [])
        assert (volume.status().files, volume.status().used_bytes) == (0, 0)
