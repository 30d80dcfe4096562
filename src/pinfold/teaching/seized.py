"""All that there is of a laptop once it is off: its disk, that disk's past, and its anchor."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from stat import S_ISREG

from pinfold.errors import PinfoldError, StoreDamaged
from pinfold.hardware.disk import MemoryDisk
from pinfold.hardware.recording import Write
from pinfold.holepunch import paths
from pinfold.holepunch.evidence.forensics import examine
from pinfold.holepunch.evidence.rig import Rig
from pinfold.holepunch.filesystem import FileSystem, Medium
from pinfold.holepunch.inode import ROOT
from pinfold.holepunch.settings import Settings
from pinfold.teaching.views import Table

PASSWORD = "password"

Files = dict[str, str | None]  # None for one that cannot be read


@dataclass(frozen=True, repr=False)
class Seized:
    settings: Settings
    disk: MemoryDisk
    history: Sequence[Write]
    anchor: bytes

    @classmethod
    def of(cls, rig: Rig) -> "Seized":
        return cls(rig.medium.settings, rig.memory.copy(), rig.history, rig.anchor.record)

    def __repr__(self) -> str:
        return f"<A laptop that is off, after {len(self.history)} writes>"

    def medium(self) -> Medium:
        """A copy, which may be changed."""
        return Rig(self.settings, 0, "restart", disk=self.disk.copy(), record=self.anchor).medium

    def restart(self) -> Files | None:
        """The files once it has recovered, or None if the store does not open."""
        try:
            return files_in(FileSystem.open(self.medium(), PASSWORD))
        except PinfoldError:
            return None

    def forensics(self) -> Table:
        found = examine(self.medium(), PASSWORD, self.history).files
        rows = [
            {
                "name": ", ".join(map(paths.join, file.paths)) or "(not found)",
                "standing": file.standing,
                "contents": file.contents.decode(errors="replace"),
            }
            for file in found
            if S_ISREG(file.mode)
        ]
        return Table(rows, [f"From {len(self.history)} writes, the anchor and the password."])


def files_in(system: FileSystem) -> Files:
    def text(number: int) -> str | None:
        try:
            inode = system.storage.inodes.peek(number)
            return b"".join(system.files.read(inode.id, 0, inode.size)).decode()
        except StoreDamaged:
            return None

    entries = sorted((name, number) for _, name, number, _ in system.names.listing(ROOT))
    return {os.fsdecode(name): text(number) for name, number in entries}
