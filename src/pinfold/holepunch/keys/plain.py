"""The baseline that only encrypts, as dm-crypt does. Every file has the same key, for ever."""

from functools import cached_property

from pinfold.holepunch.keys.root import BOTH, load_root, seal_root, twice
from pinfold.holepunch.keys.scheme import Keys
from pinfold.holepunch.layout import Blocks
from pinfold.holepunch.sealing import derive


def file_key(master_key: bytes) -> bytes:
    return derive(master_key, "file")


class PlainKeys(Keys):
    erases_files = False

    def _prepare(self) -> None:
        self._stored_groups = 0

    @cached_property
    def _key(self) -> bytes:
        return file_key(self._master.key)

    def create(self) -> bool:
        return all(self._disk.reserve(region, 0, 1) for region in BOTH)

    def load(self) -> None:
        self.groups = self._stored_groups = int.from_bytes(load_root(self._disk, self._master)[:4])

    def key_of(self, inode: int) -> bytes:
        return self._key

    def add_group(self, *, for_directories: bool) -> bool:
        self.groups += 1
        return True

    def replace(self, inode: int) -> None:
        """There is no other key that it could have."""

    def commit(self, others: Blocks, *, rotate: bool = False) -> None:
        if self.groups != self._stored_groups:
            root = seal_root(self._master, None, self.groups.to_bytes(4), self._rng)
            others = others | twice(0, root)
        self._journal.commit(others)
        self._stored_groups = self.groups

    def blocks_for(self, groups: int, directory_groups: int) -> int:
        return 2

    @property
    def memory(self) -> int:
        return len(self._master.key)
