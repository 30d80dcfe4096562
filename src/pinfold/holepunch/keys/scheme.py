"""What the file system needs of a scheme."""

from abc import ABC, abstractmethod

from pinfold.common.randomness import Random
from pinfold.holepunch.journal import Journal
from pinfold.holepunch.layout import Blocks
from pinfold.holepunch.settings import Settings


class Keys(ABC):
    """A key for each inode. Changes stay in memory until `commit`."""

    erases_files = True
    erases_names = False

    def __init__(
        self, journal: Journal, settings: Settings, cache_blocks: int, rng: Random
    ) -> None:
        """Follow it with `create` or `load`."""
        self._journal, self._disk, self._master = journal, journal.disk, journal.master
        self._settings, self._cache_blocks, self._rng = settings, cache_blocks, rng
        self.groups = self.punctures = self.refreshes = 0
        self._prepare()

    @abstractmethod
    def _prepare(self) -> None:
        """Sets up what the scheme holds in memory."""

    @abstractmethod
    def create(self) -> bool:
        """False if the disk has no room."""

    @abstractmethod
    def load(self) -> None:
        """Changes nothing. Raises StoreDamaged, StoreRolledBack or WrongAnchor."""

    @abstractmethod
    def key_of(self, inode: int) -> bytes:
        """Raises StoreDamaged."""

    @abstractmethod
    def add_group(self, *, for_directories: bool) -> bool:
        """Makes keys for the next group of inodes. False if the disk has no room."""

    @abstractmethod
    def replace(self, inode: int) -> None:
        """Gives an inode a fresh key. Once `commit` returns, nothing leads to the old one."""

    @abstractmethod
    def commit(self, others: Blocks, *, rotate: bool = False) -> None:
        """Makes the keys and these other blocks durable. `rotate` asks for a new master key."""

    @abstractmethod
    def blocks_for(self, groups: int, directory_groups: int) -> int:
        """The most that a commit would journal, if keys of this many groups were replaced first.

        `directory_groups` is how many the whole table has.
        """

    @property
    @abstractmethod
    def memory(self) -> int:
        """The bytes of keys that must stay in memory, without any cache (Figure 6)."""

    def resume(self) -> None:  # noqa: B027
        """Finishes what a crash interrupted."""

    def reset_group(self, group: int, *, for_directories: bool) -> None:  # noqa: B027
        """Draws new keys in place of any of a group's that are lost."""

    def damaged_copies(self, directory_groups: list[int]) -> Blocks:
        """For each block that is kept twice and is damaged once, what it should hold."""
        return {}
