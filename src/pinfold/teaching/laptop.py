"""A Holepunch store in memory, whose disk never erases and whose power can be cut."""

import os
from collections.abc import Mapping
from stat import S_IFREG

from pinfold.common.names import unknown
from pinfold.errors import InputError
from pinfold.holepunch.evidence.rig import Rig
from pinfold.holepunch.filesystem import FileSystem
from pinfold.holepunch.inode import ROOT
from pinfold.holepunch.keys.holepunch import HolepunchKeys
from pinfold.holepunch.settings import BYTES_PER_INODE, KEYS_PER_BLOCK, Settings
from pinfold.teaching.deletion import Deletion
from pinfold.teaching.key_chain import chain_of, draw_chains
from pinfold.teaching.prf import draw_key
from pinfold.teaching.seized import PASSWORD, Files, Seized, files_in
from pinfold.teaching.views import Picture, Table

_SIZE = 8 * KEYS_PER_BLOCK * BYTES_PER_INODE  # so that the PPRF has 16 points, and can be drawn
_MOST_FILES, _LONGEST_NAME, _LONGEST_TEXT = 100, 40, 4096


class Laptop:
    """It starts with some files, given as texts by name. Each deletion is committed at once."""

    def __init__(
        self, files: Mapping[str, str], scheme: str = "holepunch", *, seed: int = 0
    ) -> None:
        _check(files)
        self._rig = Rig(Settings(scheme, _SIZE, password_memory_kib=32), seed)
        self._system = system = FileSystem.create(self._rig.medium, PASSWORD)
        self._inodes = {}
        for name, text in files.items():
            inode = system.names.make(ROOT, os.fsencode(name), S_IFREG | 0o644, (0, 0))
            system.files.write(inode.id, 0, text.encode())
            self._inodes[name] = inode.number
        system.sync()
        self._before = Seized.of(self._rig)  # the last deletion

    def __repr__(self) -> str:
        return f"<Laptop: {self._rig.medium.settings.scheme}, with {len(self.files)} files>"

    @property
    def files(self) -> Files:
        return files_in(self._system)

    def delete(self, name: str) -> Deletion:
        if name not in (present := list(self.files)):
            raise unknown("file", str(name), present)
        self._before, start = Seized.of(self._rig), len(self._rig.steps)
        self._system.names.remove(ROOT, os.fsencode(name), directory=False)
        self._system.sync()
        return Deletion(name, self._before, self._rig.steps[start:])

    def forensics(self) -> Table:
        """What a thief gets from the password, the anchor and every block ever written."""
        return Seized.of(self._rig).forensics()

    def draw_prf(self) -> Picture:
        return draw_key(self._keys().pprf)

    def draw_keys(self) -> Picture:
        """From the anchor to the files: before the last deletion, and after."""
        self._keys()
        states = self._before, Seized.of(self._rig)
        return draw_chains(*(chain_of(state.medium(), self._inodes) for state in states))

    def _keys(self) -> HolepunchKeys:
        if not isinstance(keys := self._system.storage.keys, HolepunchKeys):
            raise InputError("only the keys of the scheme holepunch can be drawn")
        return keys


def _check(files: object) -> None:
    def fits(text: object, least: int, most: int) -> bool:
        return isinstance(text, str) and least <= len(text) <= most

    if not isinstance(files, Mapping) or not 1 <= len(files) <= _MOST_FILES:
        raise InputError(f'give 1 to {_MOST_FILES} files, such as {{"diary": "Dear diary"}}')
    for name, text in files.items():
        if not fits(name, 1, _LONGEST_NAME) or "/" in name or not fits(text, 0, _LONGEST_TEXT):
            raise InputError(f"{name!r:.40} must be a short name, with no slash, of a short text")
