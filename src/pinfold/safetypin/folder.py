"""How a deployment lies on disk. Each party has a folder of its own."""

import hashlib
import shutil
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from itertools import count
from pathlib import Path

import msgspec

from pinfold.common import randomness
from pinfold.common.encoding import check_version
from pinfold.common.files import sync_folder, write_durably
from pinfold.common.headers import write_header
from pinfold.common.limited import read_limited
from pinfold.common.locking import sole
from pinfold.common.refusals import one_line
from pinfold.engines import new_engine
from pinfold.errors import DeviceFailed, InputError, PinfoldError, StoreDamaged
from pinfold.hardware.anchor import FullAnchor
from pinfold.hardware.blob_store import FolderBlobs
from pinfold.hardware.block_store import SqliteStore
from pinfold.hardware.features import Feature
from pinfold.hardware.layout import Layout
from pinfold.hardware.link import Link
from pinfold.hardware.lone_anchor import LOCK, check_empty
from pinfold.hardware.mixed import MixedBackend, discard
from pinfold.hardware.registry import Backend
from pinfold.hardware.simulated import Simulated
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.resident import ResidentDevice, ResidentHsm
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.provider import Provider
from pinfold.safetypin.provider.desk import Desk
from pinfold.safetypin.provider.survey import is_leaving
from pinfold.safetypin.quotes import QuotingHsm
from pinfold.safetypin.roster import ROSTER, Roster

FORMAT = 1
_MAX_MANIFEST = 2**22  # bytes
_NAMED_FAILURES = 5


class _Version(msgspec.Struct):
    format: int


class _Manifest(_Version):
    system: str
    backend: str
    roster_sha256: str


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.lock = root / LOCK
        self.hsms = root / "hsms"
        self.provider = root / "provider"
        self.database = self.provider / "store.sqlite"
        self.backups = self.provider / "backups"
        self.tokens = self.provider / "tokens.sqlite"
        self.serving = self.provider / "serving.lock"
        self.authority = root / "authority"
        self.client = root / "client"
        self._roster = root / "roster"
        self._manifest = root / "deployment.json"
        self._unfinished = root / "init-unfinished"

    def check_vacant(self) -> None:
        if self._manifest.exists():
            raise InputError(f"{self.root} already holds a deployment")
        if not self._unfinished.exists():
            check_empty(self.root)

    def begin(self, layout: Layout) -> None:
        """Makes the empty folders, over whatever an interrupted setup left."""
        self.check_vacant()
        self.abandon()
        self._unfinished.touch()
        sync_folder(self.root)
        for folder in (self.hsms, self.provider, self.authority):
            if folder.exists():
                shutil.rmtree(folder)
        for folder in (self.hsms, self.provider, self.backups):
            folder.mkdir(mode=0o700)
        write_header(self._unfinished, _Manifest(FORMAT, "safetypin", str(layout), ""))

    def abandon(self) -> None:
        """Frees what an unfinished setup took in a TPM or on a token, if that still answers."""
        with suppress(PinfoldError, FileNotFoundError):
            discard(self.hsms, Layout.parse(self._read(self._unfinished).backend))

    def complete(self, layout: Layout, roster: Roster) -> None:
        """The manifest is written last: a folder that has one is whole."""
        data = ROSTER.encode(roster)
        write_durably(self._roster, [data])
        sync_folder(self.provider)
        digest = hashlib.sha256(data).hexdigest()
        write_header(self._manifest, _Manifest(FORMAT, "safetypin", str(layout), digest))
        self._unfinished.unlink()
        sync_folder(self.root)
        sync_folder(self.root.parent)

    @contextmanager
    def running(
        self, layout: Layout, at_setup: Roster, engine: str
    ) -> Iterator[tuple[MixedBackend, Desk]]:
        """The HSMs and the provider. Hold the lock while using them."""
        with (
            closing(MixedBackend(self.hsms, layout)) as devices,
            closing(SqliteStore(self.database)) as store,
        ):
            links, blobs = connector(devices, engine), FolderBlobs(self.backups)
            provider = Provider(
                new_engine(engine), at_setup, links, store, blobs, randomness.system
            )
            provider.fleet.on_failure = partial(_warn_of_failure, store, count())
            provider.fleet.clock = time.monotonic
            yield devices, Desk(provider, layout.summary, devices.caveat)

    def check_unserved(self, reason: str) -> None:
        with sole(self.serving, f"{self.root} is being served, and {reason}"):
            pass

    def load(self) -> tuple[Layout, Roster]:
        manifest = self._current()
        data = read_limited(self._roster, ROSTER.limit) if self._roster.is_file() else b""
        if hashlib.sha256(data).hexdigest() != manifest.roster_sha256:
            raise StoreDamaged(f"the store is damaged: {self._roster} is missing or altered")
        return Layout.parse(manifest.backend), ROSTER.load(data)

    def layout(self) -> Layout:
        """Which backend each HSM is on. It changes as HSMs join."""
        return Layout.parse(self._current().backend)

    def save_layout(self, layout: Layout) -> None:
        if (manifest := self._current()).backend != str(layout):
            write_header(self._manifest, msgspec.structs.replace(manifest, backend=str(layout)))

    def _current(self) -> _Manifest:
        if not self._manifest.is_file():
            if self._unfinished.exists():
                raise InputError(f"the setup of {self.root} has not finished; run init again")
            raise InputError(f"{self.root} is not a SafetyPin deployment; make one with init")
        return self._read(self._manifest)

    def _read(self, path: Path) -> _Manifest:
        try:
            text = read_limited(path, _MAX_MANIFEST).decode("utf-8-sig")
            found = msgspec.json.decode(text, type=_Version).format
            check_version(f"deployment in {self.root}", found=found, known=FORMAT)
            manifest = msgspec.json.decode(text, type=_Manifest)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise StoreDamaged(f"the store is damaged: {path}: {one_line(error)}") from None
        if manifest.system != "safetypin":
            raise InputError(f"{self.root} is not a SafetyPin deployment")
        return manifest


def _warn_of_failure(store: SqliteStore, failed: Iterator[int], hsm: int, cause: str) -> None:
    """A large fleet always has some HSMs down, so only the first few are named."""
    if (earlier := next(failed)) < _NAMED_FAILURES:
        if is_leaving(store, hsm):
            cause += f" (it has left; `leave {hsm} --forget` stops waiting for it to be wiped)"
        warnings.warn(f"going on without HSM {hsm}: {cause}", DeviceFailed, stacklevel=2)
    elif earlier == _NAMED_FAILURES:
        warnings.warn("more HSMs do not answer; status counts them", DeviceFailed, stacklevel=2)


def connector(devices: Backend, engine: str) -> Callable[[int], Link]:
    """Connects to each HSM when it is first wanted."""

    def program(anchor: FullAnchor) -> Link:
        # A simulated anchor guards its own keys no better than it does a record.
        if isinstance(anchor, Simulated) or Feature.KEYS in anchor.lacks:
            return Hsm(Device(anchor, new_engine(engine), randomness.system))
        device = ResidentDevice(anchor, new_engine(engine), randomness.system)
        return ResidentHsm(device) if Feature.QUOTE in anchor.lacks else QuotingHsm(device)

    return cache(lambda seat: devices.connect(seat, program))
