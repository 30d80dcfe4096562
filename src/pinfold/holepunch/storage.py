"""The store as a whole: when changes are committed, and how it comes back from a crash.

Changes gather in memory. A commit writes the changed nodes to free blocks, and then passes the
inodes and keys through the journal, so after a crash the store is as it was at one commit.
"""

from contextlib import suppress
from errno import ENOSPC

from pinfold.common.randomness import Random
from pinfold.errors import StoreDamaged
from pinfold.hardware.disk import BLOCK, Disk
from pinfold.holepunch.errors import failure
from pinfold.holepunch.inode import Inode
from pinfold.holepunch.inode_table import InodeTable
from pinfold.holepunch.journal import MIN_BLOCKS, Journal
from pinfold.holepunch.keys import KINDS
from pinfold.holepunch.layout import GROUP, JOURNAL, STATE, Blocks
from pinfold.holepunch.master import Master
from pinfold.holepunch.nodes import Nodes, blocks_of
from pinfold.holepunch.settings import Settings
from pinfold.holepunch.space import Space
from pinfold.holepunch.state import MOST_WAITING, State, read_maps, read_state, write_maps

CACHE_BYTES = 2**27
RESERVE = 128  # blocks that only a deletion may use, as it too must rewrite a directory
_ONE_OPERATION = 64  # blocks of the journal
_INODE_BYTES = 600  # in memory


class Storage:
    def __init__(
        self, disk: Disk, master: Master, settings: Settings, cache_bytes: int, rng: Random
    ) -> None:
        """Follow it with `create` or `load`. Keys, inodes, nodes and changes share the cache."""
        self.disk, self.master, self.settings, self.rng = disk, master, settings, rng
        share = self._share = cache_bytes // 4
        self._journal = Journal(disk, master, rng)
        self.keys = KINDS[settings.scheme](self._journal, settings, max(4, share // BLOCK), rng)
        self._most_inodes = max(64, share // _INODE_BYTES)
        self.inodes = InodeTable(disk, self.keys, settings.groups, self._most_inodes, rng)
        self.deletions = 0  # that are not yet irreversible
        self.in_grace = 0
        self.has_leaks = False  # blocks under a damaged branch, which only a scan frees
        self._is_closed_cleanly = False  # on the disk
        self._keeps_state = False  # whose list of waiting deletions must outlast a commit
        self._groups_counted = 0, 0  # and how many of those are for directories

    def create(self) -> None:
        if not (self._journal.grow() and self.disk.reserve(STATE, 0, 1) and self.keys.create()):
            raise OSError(ENOSPC, "the store's disk has no room; a new store takes about 2 MiB")
        self._adopt([], b"")

    def load(self) -> list[int]:
        """Returns the inodes that were still open after their last name was removed."""
        crashed = not self._journal.is_clear()
        self._journal.recover()
        self.keys.load()
        if self.disk.size(JOURNAL) < MIN_BLOCKS and not self._journal.grow():
            raise StoreDamaged("the store is damaged: its journal is cut short, and cannot grow")
        if crashed:  # a killed process may have left the master key only in an emulator's cache
            self.master.rewrap()
        self.keys.resume()
        state = read_state(self.disk)
        if state and (maps := read_maps(self.disk, state, self.keys.groups)):
            self._adopt(*maps)
            self._is_closed_cleanly, orphans = not crashed, []
        else:
            orphans = self._rescan()
        self.in_grace = state.in_grace if state else 0
        self._wait_again(state)
        if crashed:  # the journal may hold part of a commit that never happened
            self.commit(rotate=True)
        return orphans

    def _rescan(self) -> list[int]:
        """Finds what is in use by reading every inode and branch. Returns the orphans."""
        self._adopt(self.inodes.scan(), b"")
        space, orphans = self.nodes.space, []
        for number in self.inodes.numbers():
            with suppress(StoreDamaged):
                inode = self.inodes.peek(number)
                for pointer in self.nodes.pointers(inode.root):
                    space.mark(block for block in blocks_of(pointer) if block < space.capacity)
                if not (inode.links or inode.trashed):
                    orphans.append(number)
        return orphans

    @property
    def has_changes(self) -> bool:
        return bool(self.inodes.changed or self.inodes.waiting or self.nodes.space.released)

    @property
    def pending_deletions(self) -> int:
        """Files and cuts; or one, if only names are waiting."""
        return self.deletions or int(bool(self.inodes.waiting))

    def forget_names(self, directory: Inode) -> None:
        """Those that it has lost."""
        if self.keys.erases_names:
            self.inodes.forget_past(directory)

    def make_room(self, blocks: int, *, deleting: bool = False) -> None:
        """Before each operation, so that no commit falls inside one. Raises OSError."""
        inodes, nodes = self.inodes, self.nodes
        if nodes.promised * BLOCK > self._share:
            self.flush()
        pending = len(inodes.touched_blocks) + _ONE_OPERATION
        pending += self.keys.blocks_for(len(inodes.waiting_groups), self._directory_groups())
        too_many = pending > self._journal.capacity and not self._journal.grow()
        if too_many or len(inodes.changed) > self._most_inodes:
            self.commit()
        space, wanted = nodes.space, blocks + (0 if deleting else RESERVE)
        while space.free - nodes.promised < wanted:
            if space.released >= max(space.capacity // 4, 2048) or not space.grow():
                if not space.released:
                    raise failure(ENOSPC)
                self.commit()

    def flush(self) -> None:
        """Writes the changed nodes. Nothing leads to them yet, so a crash ignores them."""
        for inode in self.inodes.unflushed.values():
            inode.root = self.nodes.flush(inode.root)
        self.inodes.unflushed = {}

    def commit(self, *, erase: bool = True, rotate: bool = False, closing: bool = False) -> None:
        """Without `erase`, deletions are only noted, and the anchor is spared (section 5.5)."""
        inodes, space = self.inodes, self.nodes.space
        self.flush()
        if erase or len(inodes.waiting) > MOST_WAITING:
            inodes.replace_waiting_keys()
            self.deletions = 0
        blocks = inodes.changed_blocks()
        used = space.capacity - space.free - space.released
        counts = inodes.count, used, self.in_grace, self.pending_deletions
        maps = write_maps(self.disk, inodes.maps, space.bits) if closing else (0, b"")
        state = State(*counts, tuple(inodes.waiting), *maps)
        if not self._keeps_state:
            blocks |= state.blocks_to_write()
        self.keys.commit(blocks, rotate=rotate)
        space.settle()
        self._is_closed_cleanly = False

    def close(self) -> None:
        if self.has_changes:
            self.commit()
        if not self._is_closed_cleanly:
            self.nodes.space.trim(2 * RESERVE)
            self.commit(closing=not self.has_leaks)
            self._journal.clear()
            self._is_closed_cleanly = True

    def mend(self, blocks: Blocks) -> None:
        """Puts right blocks whose other copy is sound, so no journal is needed."""
        self._journal.apply(blocks)

    def note_leak(self) -> None:
        self.has_leaks, self._is_closed_cleanly = True, False

    def _directory_groups(self) -> int:
        counted, found = self._groups_counted
        if counted < (groups := len(self.inodes.maps)):
            found += sum(map(self.inodes.is_for_directories, range(counted, groups)))
            self._groups_counted = groups, found
        return found

    def _adopt(self, inode_maps: list[int], block_map: bytes) -> None:
        space = Space(self.disk, self.settings.blocks, block_map)
        self.nodes = Nodes(self.disk, space, self._share, self.rng)
        self.inodes.adopt(inode_maps)
        self._groups_counted = 0, 0

    def _wait_again(self, state: State | None) -> None:
        """Finishes the deletions that were committed, and were waiting when the power failed."""
        inodes, numbers = self.inodes, range(1, self.keys.groups * GROUP)
        self._keeps_state = True
        for number in state.waiting if state else numbers:  # if that is lost, any may have been
            if number in numbers and number % GROUP != GROUP - 1:
                self.make_room(0, deleting=True)
                lives_on = bool(inodes.maps[number // GROUP] >> number % GROUP & 1)
                inodes.wait(number, lives_on=lives_on)
        self._keeps_state = False
        if inodes.waiting:
            self.commit()
