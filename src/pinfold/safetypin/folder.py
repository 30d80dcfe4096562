"""How a deployment lies on disk. Each party has a folder of its own."""

import hashlib
import shutil
from pathlib import Path

import msgspec

from pinfold.common.encoding import check_version
from pinfold.common.files import sync_folder, write_durably
from pinfold.errors import InputError, StoreDamaged
from pinfold.safetypin.roster import ROSTER, Roster

FORMAT = 1


class _Version(msgspec.Struct):
    format: int


class _Manifest(_Version):
    system: str
    backend: str
    roster_sha256: str


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.lock = root / "lock"
        self.hsms = root / "hsms"
        self.provider = root / "provider"
        self.database = self.provider / "store.sqlite"
        self.backups = self.provider / "backups"
        self.client = root / "client"
        self._roster = root / "roster"
        self._manifest = root / "deployment.json"
        self._unfinished = root / "init-unfinished"

    def check_vacant(self) -> None:
        if self._manifest.exists():
            raise InputError(f"{self.root} already holds a deployment")
        if self.root.exists() and not self._unfinished.exists():
            if not self.root.is_dir():
                raise InputError(f"{self.root} is not a folder")
            if any(path != self.lock or path.stat().st_size for path in self.root.iterdir()):
                raise InputError(f"{self.root} is not empty")

    def begin(self) -> None:
        """Makes the empty layout, over whatever an interrupted setup left."""
        self.check_vacant()
        self._unfinished.touch()
        sync_folder(self.root)
        for folder in (self.hsms, self.provider):
            if folder.exists():
                shutil.rmtree(folder)
        for folder in (self.hsms, self.provider, self.backups):
            folder.mkdir(mode=0o700)

    def complete(self, backend: str, roster: Roster) -> None:
        """The manifest is written last: a folder that has one is whole."""
        data = ROSTER.encode(roster)
        write_durably(self._roster, [data])
        sync_folder(self.provider)
        manifest = _Manifest(FORMAT, "safetypin", backend, hashlib.sha256(data).hexdigest())
        write_durably(self._manifest, [msgspec.json.format(msgspec.json.encode(manifest)), b"\n"])
        self._unfinished.unlink()
        sync_folder(self.root)
        sync_folder(self.root.parent)

    def load(self) -> tuple[str, Roster]:
        """The backend's name, and the roster."""
        if not self._manifest.is_file():
            if self._unfinished.exists():
                raise InputError(f"the setup of {self.root} has not finished; run init again")
            raise InputError(f"{self.root} is not a SafetyPin deployment; make one with init")
        try:
            text = self._manifest.read_text("utf-8-sig")
            found = msgspec.json.decode(text, type=_Version).format
            check_version(f"deployment in {self.root}", found=found, known=FORMAT)
            manifest = msgspec.json.decode(text, type=_Manifest)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise StoreDamaged(f"the store is damaged: {self._manifest}: {error}") from None
        if manifest.system != "safetypin":
            raise InputError(f"{self.root} is not a SafetyPin deployment")
        data = self._roster.read_bytes() if self._roster.is_file() else b""
        if hashlib.sha256(data).hexdigest() != manifest.roster_sha256:
            raise StoreDamaged(f"the store is damaged: {self._roster} is missing or altered")
        return manifest.backend, ROSTER.load(data)
