"""fsck: reads and authenticates everything, and names each file that is damaged."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from stat import S_IFDIR

from pinfold.common.numbers import counted
from pinfold.errors import StoreDamaged
from pinfold.holepunch import paths
from pinfold.holepunch.directories import entry_for, kind_in, number_in
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import ROOT, TRASH, Inode
from pinfold.holepunch.layout import Blocks
from pinfold.holepunch.nodes import blocks_of
from pinfold.holepunch.trash import Trashed

_NAMELESS = "without a name; a repair keeps in lost+found those that can be read"


@dataclass(frozen=True)
class Problem:
    path: str | None  # None if it is no one file's
    cause: str


@dataclass
class Report:
    files: int = 0  # of any kind but directories
    directories: int = 0
    data_bytes: int = 0
    problems: list[Problem] = field(default_factory=list)

    @property
    def clean(self) -> bool:
        return not self.problems


class Survey:
    """One pass over a store that has nothing left to commit. It changes nothing."""

    def __init__(self, system: FileSystem) -> None:
        self._system, self._storage = system, system.storage
        self.report = Report()
        self.unreadable: list[tuple[int, bytes, int]] = []  # the directory's number, name and entry
        self.lost: set[int] = set()  # the inodes of those
        self.broken_directories: list[int] = []  # some of whose names are lost
        self.lost_tops: list[int] = []  # the root, or the trash
        self.nameless: list[int] = []
        self.copies: Blocks = {}  # that are damaged, and what they should hold
        self.names: Counter[int] = Counter()  # the links that each inode should have
        self._links: dict[int, tuple[int, str]] = {}  # those that it has, if more than one
        self._blocks = bytearray(len(self._storage.nodes.space.bits))
        self._walk()
        self._check_the_rest()

    def _walk(self) -> None:
        self.names.update({ROOT: 1, TRASH: 1})
        waiting: list[tuple[int, tuple[bytes, ...]]] = [(TRASH, (b"(trash)",)), (ROOT, ())]
        while waiting:
            number, path = waiting.pop()
            try:
                directory = self._storage.inodes.peek(number)
            except StoreDamaged as error:  # any other was read on the way here
                self.lost_tops.append(number)
                self._complain(path, str(error))
                continue
            self.names[number] += 1
            self._examine(directory, path)
            listed = 0
            for _, name, entry in self._system.names.directories.entries(
                directory, -1, lambda: None
            ):
                listed += 1
                below = (*path, Trashed.parse(name).name if number == TRASH else name)
                if self._visit(directory, name, entry, below):
                    waiting.append((number_in(entry), below))
            if listed != directory.size:
                self.broken_directories.append(number)
                self._complain(path, f"{directory.size - listed:,} of its names are lost")

    def _visit(self, directory: Inode, name: bytes, entry: int, path: tuple[bytes, ...]) -> bool:
        """Whether it is a directory to go into."""
        number = number_in(entry)
        cause = f"inode {number} is missing"
        self.names[directory.number] += kind_in(entry) == S_IFDIR and directory.number != TRASH
        try:
            inode = self._storage.inodes.read(number)
        except StoreDamaged as error:
            inode, cause = None, str(error)
        if inode is None or entry_for(inode) != entry:
            self.unreadable.append((directory.number, name, entry))
            self._complain(path, cause)
            if inode is None:  # or else the number has gone to another file
                self.lost.add(number)
            return False
        self.names[number] += 1
        if not inode.is_directory:
            self._examine(inode, path, again=self.names[number] > 1)
        return inode.is_directory and self.names[number] == 1

    def _examine(self, inode: Inode, path: tuple[bytes, ...], *, again: bool = False) -> None:
        nodes, damaged = self._storage.nodes, 0
        for pointer in nodes.pointers(inode.root):
            damaged += not nodes.is_sound(pointer)
            if not again and not self._mark(pointer):
                self._complain(path, "it has a block that is not its own")
        if damaged and not inode.is_directory:
            self._complain(path, f"{damaged:,} of its pieces fail their check")
        if again or inode.number == TRASH:
            return
        if inode.links != 1 and not inode.trashed:
            self._links[inode.number] = inode.links, paths.join(path) or "."
        if not inode.trashed:
            self.report.directories += inode.is_directory
            self.report.files += not inode.is_directory
            self.report.data_bytes += 0 if inode.is_directory else inode.size

    def _mark(self, pointer: bytes) -> bool:
        is_new = True
        for block in blocks_of(pointer):
            if block >> 3 < len(self._blocks):
                is_new &= not self._blocks[block >> 3] >> (block & 7) & 1
                self._blocks[block >> 3] |= 1 << (block & 7)
        return is_new

    def _check_the_rest(self) -> None:
        storage, problems = self._storage, self.report.problems
        for number in storage.inodes.numbers():
            if number not in self.names and number not in self.lost:
                if (inode := storage.inodes.open.get(number)) and not inode.links:
                    self._examine(inode, (b"(open)",))
                else:
                    self.nameless.append(number)
        if self.nameless:
            problems.append(Problem(None, f"{counted(len(self.nameless), 'file')} {_NAMELESS}"))
        groups = [g for g in range(storage.keys.groups) if storage.inodes.is_for_directories(g)]
        with suppress(StoreDamaged):
            self.copies = storage.keys.damaged_copies(groups)
        for region, number in self.copies:
            cause = f"block {number} of {region} is damaged, and its other copy is sound"
            problems.append(Problem(None, cause))
        if problems:  # which would also throw the counts out
            return
        for number, (links, path) in self._links.items():
            if links != self.names[number]:
                problems.append(Problem(path, f"it counts {links} links, not {self.names[number]}"))
        if not storage.has_leaks and self._blocks != storage.nodes.space.bits:
            problems.append(Problem(None, "the map of the blocks in use is wrong"))

    def _complain(self, path: tuple[bytes, ...], cause: str) -> None:
        self.report.problems.append(Problem(paths.join(path) or ".", cause))


def check(system: FileSystem) -> Report:
    system.sync()
    return Survey(system).report
