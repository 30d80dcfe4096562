"""Does each operation to a store and to its model, and notes what the store has promised."""

from dataclasses import replace
from stat import S_IFDIR, S_IFLNK, S_IFREG
from typing import NamedTuple

from pinfold.holepunch import paths, undelete
from pinfold.holepunch.evidence.model import Entry, InGrace, Model
from pinfold.holepunch.evidence.rig import Rig
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.settings import KEYS_PER_BLOCK

PASSWORD = "first password"


class Act(NamedTuple):
    what: str
    start: int  # among the rig's steps
    end: int
    now: int
    model: Model  # afterwards
    is_durable: bool  # whether its return promises that all so far survives a crash
    erases: bool  # and that every deletion so far is irreversible


class Actor:
    def __init__(self, rig: Rig) -> None:
        self.rig, self.model = rig, Model(PASSWORD)
        self.system = FileSystem.create(rig.medium, PASSWORD)
        self.acts: list[Act] = []
        self._serial = 0
        self._open: dict[int, int] = {}  # ids, by serial
        self._did("init", durable=True, erases=True)

    def create(self, path: str, contents: bytes = b"") -> None:
        self._make("create", path, S_IFREG)
        if contents:
            self.write(path, 0, contents)

    def mkdir(self, path: str) -> None:
        self._make("mkdir", path, S_IFDIR)

    def symlink(self, path: str, target: bytes) -> None:
        self._make("symlink", path, S_IFLNK, target)

    def write(self, path: str, offset: int, data: bytes) -> None:
        self.system.files.write(self._id(path), offset, data)
        old = self.model.tree[path]
        contents = old.contents[:offset].ljust(offset, b"\0") + data
        self._set(path, contents + old.contents[len(contents) :], self.model.overwritten | {old})
        self._did(f"write {path}")

    def truncate(self, path: str, size: int) -> None:
        """To a smaller size."""
        self.system.files.truncate(self._id(path), size)
        old = self.model.tree[path]
        others = frozenset(e for e in self.model.overwritten if e.serial != old.serial)
        self._set(path, old.contents[:size], others)
        self._did(f"truncate {path}")

    def remove(self, path: str) -> None:
        is_directory = self.model.tree[path].kind == S_IFDIR
        self.system.names.remove(*self._place(path), directory=is_directory)
        self._lose(path)
        self._did(f"{'rmdir' if is_directory else 'unlink'} {path}")

    def rename(self, path: str, to: str) -> None:
        """Of anything but a directory with files in it."""
        self.system.names.rename(*self._place(path), *self._place(to))
        if to in self.model.tree:
            self._lose(to)
        self.model = self.model.without(path).with_entry(to, self.model.tree[path])
        self._did(f"rename {path} to {to}")

    def open(self, path: str) -> None:
        if (serial := self.model.tree[path].serial) not in self._open:
            self._open[serial] = self.system.files.open(self._id(path)).id

    def release_all(self) -> None:
        while self._open:
            self.system.files.release(self._open.popitem()[1])
        self.model = replace(self.model, unlinked=frozenset())
        self._did("release")

    def undelete(self, path: str) -> None:
        undelete.undelete(self.system, path)
        item = next(item for item in reversed(self.model.trash) if item.path == path)
        trash = tuple(other for other in self.model.trash if other is not item)
        self.model = replace(self.model.with_entry(path, item.entry), trash=trash)
        self._did(f"undelete {path}")

    def wait(self, seconds: int) -> None:
        self.rig.now += seconds * 10**9
        self._did(f"wait {seconds} s")

    def fsync(self) -> None:
        self.system.fsync()
        self._did("fsync", durable=True)

    def sync(self) -> None:
        self.system.sync()
        self.model = replace(self.model, trash=self.model.reopened(self.rig.now).trash)
        self._did("sync", durable=True, erases=True)

    def rotate(self) -> None:
        self.system.storage.commit(rotate=True)
        self._did("rotate the master key", durable=True, erases=True)

    def change_password(self, password: str) -> None:
        self.system.change_password(password)
        self.model = replace(self.model, password=password)
        self._did("change the password", durable=True, erases=True)

    def reopen(self) -> None:
        self.system.close()
        self.model, self._open = self.model.reopened(self.rig.now), {}
        self._did("close", durable=True, erases=True)
        self.system = FileSystem.open(self.rig.medium, self.model.password)
        self._did("open")

    def take_numbers(self, groups: int) -> list[int]:
        """Grows the key table, as that many blocks' worth of files would, without the files."""
        storage, numbers = self.system.storage, []
        for _ in range(groups):
            storage.make_room(0)
            numbers += [storage.inodes.take_number(directory=False) for _ in range(KEYS_PER_BLOCK)]
        return numbers

    def give_back(self, numbers: list[int]) -> None:
        for number in numbers:
            self.system.storage.make_room(0)
            self.system.storage.inodes.remove(number, stored=False)

    def _make(self, what: str, path: str, kind: int, target: bytes = b"") -> None:
        self._serial += 1
        self.system.names.make(*self._place(path), kind | 0o700, (self._serial, 0), 0, target)
        self.model = self.model.with_entry(path, Entry(self._serial, kind, target))
        self._did(f"{what} {path}")

    def _set(self, path: str, contents: bytes, overwritten: frozenset[Entry]) -> None:
        entry = self.model.tree[path]._replace(contents=contents)
        self.model = replace(self.model.with_entry(path, entry), overwritten=overwritten)

    def _lose(self, path: str) -> None:
        entry, model = self.model.tree[path], self.model.without(path)
        if grace := self.system.grace.nanoseconds:
            model = replace(model, trash=(*model.trash, InGrace(path, entry, self.rig.now + grace)))
        elif entry.serial in self._open:
            model = replace(model, unlinked=model.unlinked | {entry})
        self.model = model

    def _place(self, path: str) -> tuple[int, bytes]:
        return paths.locate(self.system, path, follow=False)[:2]

    def _id(self, path: str) -> int:
        return paths.find(self.system, path, follow=False).id

    def _did(self, what: str, *, durable: bool = False, erases: bool = False) -> None:
        start, end = self.acts[-1].end if self.acts else 0, len(self.rig.steps)
        self.acts.append(Act(what, start, end, self.rig.now, self.model, durable, erases))
