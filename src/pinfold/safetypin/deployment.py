"""A deployment in a folder: the client, the provider and the HSMs, wired together."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from os import PathLike
from os.path import lexists, realpath
from pathlib import Path

from pinfold.common import randomness
from pinfold.common.archive import Packer
from pinfold.common.locking import exclusive
from pinfold.common.pins import canonical_new_pin, canonical_pin
from pinfold.engines import new_engine
from pinfold.errors import InputError
from pinfold.hardware.anchor import TrustAnchor
from pinfold.hardware.blob_store import FolderBlobs
from pinfold.hardware.block_store import SqliteStore
from pinfold.hardware.link import Link
from pinfold.hardware.registry import Backend, find_backend
from pinfold.hardware.vault import FolderVault
from pinfold.safetypin.ceremony import set_up
from pinfold.safetypin.client.backup import back_up
from pinfold.safetypin.client.client import Client
from pinfold.safetypin.client.restore import restore
from pinfold.safetypin.envelope import canonical_user
from pinfold.safetypin.errors import WeakParameters
from pinfold.safetypin.folder import Folder
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider import Provider
from pinfold.safetypin.results import (
    BackupResult,
    BackupState,
    BackupStatus,
    RecoveryResult,
    Status,
)

StrPath = str | PathLike[str]


class Deployment:
    """Opens the deployment in `path`. There is nothing to close: each call stands alone.

    The client's secrets are kept in `client_dir`, by default `path`/client.
    """

    def __init__(
        self, path: StrPath, *, client_dir: StrPath | None = None, engine: str = "fast"
    ) -> None:
        self._folder = Folder(Path(path).absolute())
        self._client_dir = Path(client_dir or self._folder.client).absolute()
        self._engine = engine
        new_engine(engine)  # so that a wrong name is refused now
        self._backend, self._roster = self._folder.load()
        if _is_inside(self._client_dir, self._folder.provider):
            raise InputError("the client's folder must lie outside the provider's storage")
        if self._client_dir.exists() and not self._client_dir.is_dir():
            raise InputError(f"{self._client_dir} is not a folder")

    @classmethod
    def create(
        cls,
        path: StrPath,
        parameters: Parameters | str = "small",
        *,
        backend: str = "sim",
        engine: str = "fast",
    ) -> "Deployment":
        """Sets up a fleet in a new or empty folder. `parameters` may be a preset's name."""
        if not isinstance(parameters, Parameters):
            parameters = Parameters.preset(str(parameters))
        folder, open_backend, host = Folder(Path(path)), find_backend(backend), new_engine(engine)
        folder.check_vacant()
        if weakness := parameters.weakness():
            warnings.warn(weakness, WeakParameters, stacklevel=2)
        folder.root.mkdir(parents=True, exist_ok=True)
        with exclusive(folder.lock):
            folder.begin()
            with (
                closing(open_backend(folder.hsms)) as devices,
                closing(SqliteStore(folder.database, create=True)) as store,
            ):
                for index in range(parameters.hsms):
                    devices.provision(index)
                links = _connect(devices, parameters.hsms, engine)
                roster = set_up(host, parameters, links, store, randomness.system)
            folder.complete(backend, roster)
        return cls(path, engine=engine)

    @property
    def parameters(self) -> Parameters:
        return self._roster.parameters

    def backup(
        self, path: StrPath, *, user: str, pin: str, abandon_recovery: bool = False
    ) -> BackupResult:
        """Backs up a file or folder, in place of the user's last. On return it is durable."""
        user, secret, packer = canonical_user(user), canonical_new_pin(pin), Packer(Path(path))
        for own in (self._folder.root, self._client_dir):
            if _is_inside(own, Path(path)) or _is_inside(Path(path), own):
                raise InputError(f"cannot back up {path}: it overlaps the deployment's own {own}")
        with self._running() as (_, provider):
            guesses_left = back_up(
                self._client(provider), user, secret, packer, abandon_recovery=abandon_recovery
            )
        return BackupResult(
            user=user,
            files=packer.files,
            size=packer.size,
            skipped=tuple(map(str, packer.skipped)),
            guesses_left=guesses_left,
        )

    def recover(self, out: StrPath, *, user: str, pin: str) -> RecoveryResult:
        """Restores the user's backup as `out`, which must not exist, and spends the backup.

        After any interruption, the same call resumes without using another guess.
        """
        user, secret = canonical_user(user), canonical_pin(pin)
        if _is_inside(Path(out), self._folder.provider):
            raise InputError(f"cannot write {out}: it is inside the provider's storage")
        if not lexists(out) and _is_inside(self._client_dir, Path(out)):
            raise InputError(f"cannot write {out}: the client's own folder would be inside it")
        with self._running() as (_, provider):
            return restore(self._client(provider), user, secret, Path(out))

    def status(self, *, user: str | None = None) -> Status:
        """The fleet, the log, and every backup or just one user's."""
        parameters = self.parameters
        with self._running() as (devices, provider):
            online, tip = provider.survey(), provider.log.tip()
            users = provider.shelf.users() if user is None else [canonical_user(user)]
            client = self._client(provider)
            deleted = max(map(provider.trees.deleted_slots, range(parameters.hsms)))
            return Status(
                backend=self._backend,
                caveat=devices.caveat,
                hsms=parameters.hsms,
                online=len(online),
                quorum=parameters.quorum,
                cluster=parameters.cluster,
                threshold=parameters.threshold,
                guesses=parameters.guesses,
                slots=parameters.slots,
                lazy=parameters.lazy,
                key_generation=self._roster.key_generation,
                key_fill=deleted / parameters.slots,
                log_epoch=tip.epoch,
                log_entries=tip.entries,
                backups=tuple(_backup_status(provider, client, name) for name in users),
            )

    @contextmanager
    def _running(self) -> Iterator[tuple[Backend, Provider]]:
        folder = self._folder
        with (
            exclusive(folder.lock),
            closing(find_backend(self._backend)(folder.hsms)) as devices,
            closing(SqliteStore(folder.database)) as store,
        ):
            links = _connect(devices, self.parameters.hsms, self._engine)
            engine, blobs = new_engine(self._engine), FolderBlobs(folder.backups)
            yield devices, Provider(engine, self._roster, links, store, blobs, randomness.system)

    def _client(self, provider: Provider) -> Client:
        vault = FolderVault(self._client_dir)
        return Client(new_engine(self._engine), self._roster, provider, vault, randomness.system)


def _connect(devices: Backend, count: int, engine: str) -> list[Link]:
    def program(anchor: TrustAnchor) -> Link:
        return Hsm(anchor, new_engine(engine), randomness.system)

    return [devices.connect(index, program) for index in range(count)]


def _backup_status(provider: Provider, client: Client, user: str) -> BackupStatus:
    item = provider.shelf.find(user)
    binding = item.envelope.binding
    left = binding.guesses_left(len(provider.attempts(binding.series.account)))
    state: BackupState = "stored" if left else "locked"
    if provider.shelf.blobs.size(item.blob) != item.size:
        state = "damaged"
    elif any(attempt.opening.binding == binding for attempt in client.notes(user).attempts()):
        state = "unfinished"
    elif client.roster.parameters.is_spent_by(provider.trees.punctures(binding.series)):
        state = "spent"
    return BackupStatus(user=user, stored_size=item.size, guesses_left=left, state=state)


def _is_inside(path: Path, folder: Path) -> bool:
    return Path(realpath(path)).is_relative_to(realpath(folder))
