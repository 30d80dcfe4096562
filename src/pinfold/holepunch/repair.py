"""Makes a damaged store sound again. What cannot be read is given up, and nothing else."""

from contextlib import suppress
from stat import S_IFDIR

from pinfold.errors import StoreDamaged
from pinfold.holepunch.check import Survey
from pinfold.holepunch.directories import kind_in, number_in
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import ROOT, TRASH, Inode
from pinfold.holepunch.layout import GROUP
from pinfold.holepunch.namespace import TO_ADD, TOP_MODE, own_user

FOUND = b"lost+found"


def repair(system: FileSystem) -> None:
    """A file with damaged data stays, as the rest of it can still be read."""
    system.sync()
    storage = system.storage
    while True:  # a directory that is found again may bring more to do
        survey = Survey(system)
        if survey.report.clean:
            return
        storage.mend(survey.copies)
        storage.note_leak()
        for number in survey.lost_tops:
            _make_top(system, number)
        for number in survey.broken_directories:
            _rebuild(system, number)
        for directory, name, entry in survey.unreadable:
            _drop(system, directory, name, entry)
        lost = survey.lost
        found = _adopt(system, survey.nameless, lost)
        _give_up(system, lost)
        system.sync()
        if not (
            found or survey.unreadable or lost or survey.broken_directories or survey.lost_tops
        ):
            break
    for number, links in survey.names.items():
        storage.make_room(0, deleting=True)
        inode = storage.inodes.peek(number, keep=True)
        if inode.links != links and not inode.trashed:
            inode.links = links
            storage.inodes.touch(inode)


def _make_top(system: FileSystem, number: int) -> None:
    storage = system.storage
    storage.make_room(0, deleting=True)
    storage.keys.reset_group(0, for_directories=True)
    storage.commit()
    top = Inode.new(number, 0, TOP_MODE, own_user(), system.files.now(), storage.rng)
    top.extra, top.stored = ROOT, True
    storage.inodes.maps[0] |= 1 << number
    storage.inodes.touch(top)
    storage.forget_names(top)


def _rebuild(system: FileSystem, number: int) -> None:
    storage, directories = system.storage, system.names.directories
    kept = list(directories.entries(storage.inodes.peek(number), on_damage=lambda: None))
    storage.make_room(TO_ADD + len(kept))
    directory = storage.inodes.peek(number, keep=True)
    storage.inodes.touch(directory)
    storage.nodes.discard(directory.root, storage.note_leak)
    directory.root, directory.size = None, 0
    for _, name, entry in kept:
        directories.put(directory, name, entry)
    if number != TRASH:
        directory.links = 2 + sum(kind_in(entry) == S_IFDIR for *_, entry in kept)
    storage.forget_names(directory)


def _drop(system: FileSystem, number: int, name: bytes, entry: int) -> None:
    storage = system.storage
    storage.make_room(TO_ADD, deleting=True)
    directory = storage.inodes.peek(number, keep=True)
    storage.inodes.touch(directory)
    system.names.directories.remove(directory, name)
    directory.links -= kind_in(entry) == S_IFDIR and number != TRASH
    system.names.trash.items.pop(number_in(entry), None)
    storage.forget_names(directory)


def _adopt(system: FileSystem, nameless: list[int], lost: set[int]) -> int:
    """Names the readable in lost+found, but for those in a directory that is among them."""
    readable: dict[int, Inode] = {}
    for number in nameless:
        try:
            readable[number] = system.storage.inodes.peek(number)
        except StoreDamaged:
            lost.add(number)
    inside = {
        number_in(entry)
        for inode in readable.values()
        if inode.is_directory
        for *_, entry in system.names.directories.entries(inode, on_damage=lambda: None)
    }
    for number in readable.keys() - inside:
        root = system.files.get(ROOT)
        with suppress(FileExistsError):
            system.names.make(ROOT, FOUND, S_IFDIR | 0o700, (root.uid, root.gid))
        system.storage.make_room(TO_ADD)
        found, inode = (
            system.names.look_up(ROOT, FOUND),
            system.storage.inodes.peek(number, keep=True),
        )
        assert found
        inode.trashed, inode.links = False, inode.links or 1 + inode.is_directory
        system.names.attach(system.names.directory(found.id), b"%d" % number, inode)
    return len(readable)


def _give_up(system: FileSystem, lost: set[int]) -> None:
    """A group's lost keys are drawn anew only once none of its inodes is left under them."""
    storage, inodes = system.storage, system.storage.inodes
    lost = {number for number in lost if number // GROUP < len(inodes.maps)}
    for number in lost:
        storage.make_room(0, deleting=True)
        if inodes.maps[number // GROUP] >> number % GROUP & 1:
            inodes.remove(number)
        else:
            inodes.wait(number, lives_on=False)
    for group in {number // GROUP for number in lost}:
        storage.make_room(0, deleting=True)
        storage.keys.reset_group(group, for_directories=inodes.is_for_directories(group))
    storage.commit()
