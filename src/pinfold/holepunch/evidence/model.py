"""What a store should hold, in a form that is too simple to be wrong."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple


class Entry(NamedTuple):
    """What a path shows."""

    serial: int  # kept as the file's owner, so that a bare inode can be told from all others
    kind: int
    contents: bytes = b""


class InGrace(NamedTuple):
    path: str
    entry: Entry
    ends_at: int


@dataclass(frozen=True)
class Model:
    password: str
    tree: dict[str, Entry] = field(default_factory=dict)
    trash: tuple[InGrace, ...] = ()
    unlinked: frozenset[Entry] = frozenset()  # and still open
    overwritten: frozenset[Entry] = frozenset()  # versions that no truncation has yet erased

    def with_entry(self, path: str, entry: Entry) -> "Model":
        return replace(self, tree=self.tree | {path: entry})

    def without(self, path: str) -> "Model":
        return replace(self, tree={p: entry for p, entry in self.tree.items() if p != path})

    def reopened(self, now: int) -> "Model":
        trash = tuple(item for item in self.trash if item.ends_at > now)
        return replace(self, trash=trash, unlinked=frozenset())

    @property
    def names(self) -> set[str]:
        """The last parts of the paths that an adversary may find."""
        paths = (*self.tree, *(item.path for item in self.trash))
        return {path.rpartition("/")[2] for path in paths}

    @property
    def versions(self) -> set[Entry]:
        """Those that an adversary may find."""
        present = {*self.tree.values(), *(item.entry for item in self.trash), *self.unlinked}
        serials = {entry.serial for entry in present}
        return present | {entry for entry in self.overwritten if entry.serial in serials}
