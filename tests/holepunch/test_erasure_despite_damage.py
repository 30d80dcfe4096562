"""Damage may cost a file, but must not keep a deleted one alive, or harm a bystander."""

import os
from contextlib import nullcontext
from stat import S_IFDIR, S_IFREG

import pytest

from holepunch.stores import PASSWORD, create, reopen
from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import EMPTY_BLOCK, Unreadable
from pinfold.holepunch.check import check
from pinfold.holepunch.evidence.forensics import examine
from pinfold.holepunch.evidence.rig import Rig
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import FREE_SLOT, ROOT, TRASH
from pinfold.holepunch.nodes import blocks_of
from pinfold.holepunch.repair import repair
from pinfold.holepunch.settings import Settings


class Store:
    """It starts with the file `secret`, synced."""

    def __init__(self, **settings):
        self.rig = Rig(Settings(password_memory_kib=32, **settings), 1)
        self.blocks, self.system = (
            self.rig.memory.blocks,
            FileSystem.create(self.rig.medium, PASSWORD),
        )
        self.number = self.put(b"secret", b"a secret").number
        self.system.sync()
        assert self.leaks()

    def put(self, name, data):
        inode = self.system.names.make(ROOT, name, S_IFREG | 0o644, (0, 0))
        self.system.files.write(inode.id, 0, data)
        return inode

    def delete(self):
        self.system.names.remove(ROOT, b"secret", directory=False)

    def crash(self):
        """With a journal that is of no use, and so mends nothing."""
        self.blocks["journal", 0] = b"\1" * 32 + EMPTY_BLOCK[32:]
        self.system = FileSystem.open(self.rig.medium, PASSWORD)

    def slot(self, number, value=None):
        block, at = self.blocks["inodes", number // 16], number % 16 * 256
        if value:
            self.blocks["inodes", number // 16] = block[:at] + value + block[at + 256 :]
        return block[at : at + 256]

    def leaks(self):
        self.system.sync()
        files = examine(self.rig.medium, PASSWORD, self.rig.history).files
        return any(file.contents == b"a secret" for file in files)


def test_a_refresh_takes_no_key_from_a_stale_copy():
    store = Store(refresh_every=1)
    store.rig.memory.reserve("table-copy", 1, 1)
    store.blocks["table-copy", 1] = store.blocks["table", 1]
    store.delete()
    assert not store.leaks()
    assert store.system.storage.keys.refreshes == 1


def test_a_waiting_deletion_whose_key_block_is_damaged():
    store = Store()
    store.delete()
    store.system.fsync()
    store.blocks["table", 1] = b"\xee" * 4096
    store.crash()
    assert not store.leaks()


def test_a_name_never_leads_to_the_next_file_with_its_number():
    store = Store()
    store.slot(store.number, FREE_SLOT)
    store.crash()
    assert store.put(b"next", b"next").number == store.number
    with pytest.raises(StoreDamaged):
        store.delete()
    repair(store.system)
    assert [name for _, name, *_ in store.system.names.listing(ROOT)] == [b"next"]
    assert check(store.system).clean


def test_what_a_repair_gives_up_is_erased():
    store = Store()
    store.slot(store.number, FREE_SLOT)
    store.crash()
    repair(store.system)
    assert not store.leaks()


def test_a_damaged_trash_ends_the_grace():
    store = Store(grace_seconds=10)
    store.delete()
    assert store.leaks()
    store.blocks["data", blocks_of(store.system.storage.inodes.peek(TRASH).root)[0]] = EMPTY_BLOCK
    store.crash()
    assert not store.leaks()


def test_directories_that_lie_inside_each_other():
    store = Store()
    names = store.system.names
    outer = names.make(ROOT, b"outer", S_IFDIR, (0, 0))
    inner = names.make(outer.id, b"inner", S_IFDIR, (0, 0))
    names.make(ROOT, b"third", S_IFDIR, (0, 0))
    store.system.sync()
    old = store.slot(inner.number)
    names.rename(outer.id, b"inner", ROOT, b"inner")
    names.rename(ROOT, b"outer", inner.id, b"outer")
    store.system.sync()
    store.slot(inner.number, old)
    store.crash()
    with pytest.raises(StoreDamaged, match="inside itself"):
        store.system.names.rename(ROOT, b"third", inner.id, b"third")


@pytest.mark.parametrize("region", ["data", "inodes"])
def test_a_read_that_fails_for_a_while_costs_nothing(tmp_path, monkeypatch, region):
    with create(tmp_path) as volume:
        volume.write_bytes("file", b"contents")
    volume, pread = reopen(tmp_path), os.pread
    volume.chmod("file", 0o600)

    def failing(file, *arguments):
        if os.path.samestat(os.fstat(file), os.stat(tmp_path / "store" / region)):
            raise OSError(5, "Input/output error")
        return pread(file, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(os, "pread", failing)
        if region == "data":
            with pytest.raises(OSError, match="cannot read"):
                volume.read_bytes("file")
        with pytest.raises(Unreadable) if region == "inodes" else nullcontext():
            volume.close()
    with reopen(tmp_path) as volume:
        assert (volume.read_bytes("file"), volume.check().clean) == (b"contents", True)
