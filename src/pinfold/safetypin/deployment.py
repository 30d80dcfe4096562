"""A deployment in a folder: the client, the provider and the HSMs, wired together."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from pathlib import Path

from pinfold.common import randomness
from pinfold.common.locking import exclusive
from pinfold.common.numbers import check_whole, counted
from pinfold.engines import new_engine
from pinfold.errors import InputError, Refused, ServiceUnavailable
from pinfold.hardware.block_store import SqliteStore
from pinfold.hardware.layout import Kind, Layout
from pinfold.hardware.mixed import MixedBackend, discard, unshared
from pinfold.hardware.vault import FolderVault
from pinfold.safetypin import ceremony
from pinfold.safetypin.backups import Backups, StrPath, is_inside
from pinfold.safetypin.client.client import Client
from pinfold.safetypin.client.status import status
from pinfold.safetypin.errors import RosterChurn, WeakParameters
from pinfold.safetypin.folder import Folder, connector
from pinfold.safetypin.keepers import load_secret, save_secret
from pinfold.safetypin.newcomers import Newcomers
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider.desk import Desk
from pinfold.safetypin.provider.embedded import Embedded
from pinfold.safetypin.provider.standing import standings
from pinfold.safetypin.quotes import fresh_quotes
from pinfold.safetypin.request_size import check_room
from pinfold.safetypin.results import HsmQuote, Status
from pinfold.safetypin.roster import MAX_CHANGE
from pinfold.safetypin.series import canonical_user
from pinfold.service import require_extra
from pinfold.service.tokens import Tokens, new_token


class Deployment(Backups):
    """Opens the deployment in `path`. There is nothing to close: each call stands alone.

    The client's secrets are kept in `client_dir`, by default `path`/client.
    """

    def __init__(
        self, path: StrPath, *, client_dir: StrPath | None = None, engine: str = "fast"
    ) -> None:
        self._folder = Folder(Path(path).absolute())
        _, self._at_setup = self._folder.load()
        super().__init__(Path(client_dir or self._folder.client), engine)
        if is_inside(self._client_dir, self._folder.provider):
            raise InputError("the client's folder must lie outside the provider's storage")

    @classmethod
    def create(
        cls,
        path: StrPath,
        parameters: Parameters | str = "small",
        *,
        backend: str = "sim",
        engine: str = "fast",
    ) -> "Deployment":
        """Sets up a fleet in a new or empty folder. `parameters` may be a preset's name.

        `backend` is a name, or a mixture such as "sim:20,swtpm:4". Its counts size a named preset.
        """
        layout = Layout.parse(backend)
        if not isinstance(parameters, Parameters):
            parameters = Parameters.preset(str(parameters), hsms=layout.size)
        folder, layout, host = (
            Folder(Path(path)),
            layout.fitted(parameters.hsms),
            new_engine(engine),
        )
        folder.check_vacant()
        if weakness := parameters.weakness():
            warnings.warn(weakness, WeakParameters, stacklevel=2)
        folder.root.mkdir(parents=True, exist_ok=True)
        with exclusive(folder.lock):
            folder.begin(layout)
            try:
                with (
                    closing(MixedBackend(folder.hsms, layout)) as devices,
                    closing(SqliteStore(folder.database, create=True)) as store,
                ):
                    for index in range(parameters.hsms):
                        devices.provision(index)
                    links = connector(devices, engine)
                    check_room(links, range(parameters.hsms), parameters)
                    roster, authority = ceremony.set_up(
                        host, parameters, links, store, randomness.system
                    )
            except BaseException:
                folder.abandon()
                raise
            save_secret(folder.authority, "authority", authority)
            folder.complete(layout, roster)
        return cls(path, engine=engine)

    @property
    def parameters(self) -> Parameters:
        return self._at_setup.parameters

    def status(self, *, user: str | None = None) -> Status:
        """The fleet, the log, and every backup or just one user's."""
        with self._running() as (_, desk):
            desk.provider.resume()
            return self._status(desk, None if user is None else canonical_user(user))

    def quotes(self) -> tuple[HsmQuote, ...]:
        """A fresh, verified quote of its log head from each HSM that is on a TPM and answers."""
        with self._running() as (_, desk):
            desk.provider.resume()
            return fresh_quotes(desk.provider, randomness.system)

    def rotate(self) -> Status:
        """Gives every HSM a new key now, and erases its oldest. One that is away does so later."""
        with self._running() as (_, desk):
            desk.provider.rotate()
            return self._status(desk)

    def collect(self) -> Status:
        """Collects the log's garbage, which gives every backup its guesses again."""
        with self._running() as (_, desk):
            desk.provider.collect()
            return self._status(desk)

    def join(
        self,
        count: int | None = None,
        *,
        backend: str | None = None,
        authority: StrPath | None = None,
    ) -> Status:
        """Adds one HSM, or as many as `count` or `backend` says, by default on the last's backend.

        `authority` is the folder with the key from setup, if that has been moved.
        """
        layout = None if backend is None else Layout.parse(backend)
        if count is None:
            count = (layout.size if layout else None) or 1
        check_whole("the HSMs that join at once", count, 1, MAX_CHANGE)
        if layout is None:
            return self._change_roster(authority, join=[None] * count)
        self._folder.check_unserved("the server would not know a new backend; stop it first")
        kinds = list(map(layout.fitted(count).kind_of, range(count)))
        return self._change_roster(authority, join=kinds)

    def leave(
        self, hsms: Iterable[int], *, authority: StrPath | None = None, force: bool = False
    ) -> Status:
        """Takes HSMs out of the fleet. Without `force`, it refuses to put a backup at risk."""
        return self._change_roster(authority, leave=_seats(hsms), force=force)

    def forget(self, hsms: Iterable[int]) -> Status:
        """Stops waiting for HSMs that have left to erase their keys. They are never asked again."""
        seats = _seats(hsms)
        with self._running() as (_, desk):
            desk.provider.forget(seats)
            return self._status(desk)

    def release(self) -> int:
        """Destroys every HSM on `tpm` or `pkcs11`, to free its room. Returns how many there were.

        This is for a deployment that is finished with: their shares of every backup go too.
        """
        with exclusive(self._folder.lock):
            self._folder.check_unserved("its HSMs are in use; stop the server first")
            return discard(self._folder.hsms, self._folder.layout())

    def issue_token(self, *, user: str, replace: bool = False) -> str:
        """A new token for the user's account on this deployment's service."""
        name, token = canonical_user(user), new_token(randomness.system)
        with closing(SqliteStore(self._folder.tokens, create=True)) as store:
            if Tokens(store).has(name) and not replace:
                raise InputError(f"{name!r} already has a token; --replace puts an end to it")
            Tokens(store).assign(name, token)
        return token

    def serve(
        self,
        *,
        host: str = "127.0.0.1",
        port: int = 0,
        epoch_seconds: float = 2,
        max_backup_bytes: int = 10**11,
        requests_per_minute: int = 600,
        attempts_per_hour: int = 30,
        closed: bool = False,
        tls_certificate: StrPath | None = None,
        tls_key: StrPath | None = None,
    ) -> AbstractContextManager[str]:
        """Serves the provider for the length of a `with` block, and gives its URL."""
        require_extra()
        from pinfold.safetypin.server import Settings, serving

        settings = Settings(
            epoch_seconds, max_backup_bytes, requests_per_minute, attempts_per_hour, closed
        )
        certificate, key = (
            None if path is None else Path(path) for path in (tls_certificate, tls_key)
        )
        opened = self._folder.running(self._folder.layout(), self._at_setup, self._engine)
        return serving(self._folder, opened, settings, (host, port), (certificate, key))

    def _change_roster(
        self,
        authority: StrPath | None,
        *,
        join: Sequence[Kind | None] = (),
        leave: Iterable[int] = (),
        force: bool = False,
    ) -> Status:
        secret = load_secret(Path(authority or self._folder.authority), "authority")
        seats = tuple(leave)
        with self._running() as (devices, desk):
            if seats and not force and (users := desk.provider.put_at_risk(seats)):
                raise Refused(
                    f"without these HSMs, {counted(len(users), 'backup')} would be at risk, such "
                    f"as that of {users[0]!r}; take out fewer at a time, or use --force"
                )
            newcomers = Newcomers(self._folder, devices, desk.provider, join)
            try:
                ceremony.change_roster(
                    desk.provider, secret, newcomers.provision, join=len(join), leave=seats
                )
            except BaseException:
                newcomers.abandon()
                raise
            with warnings.catch_warnings(action="ignore", category=RosterChurn):
                return self._status(Desk(desk.provider, devices.layout.summary, devices.caveat))

    @contextmanager
    def _running(self) -> Iterator[tuple[MixedBackend, Desk]]:
        folder = self._folder
        with exclusive(folder.lock):
            if held := unshared(layout := folder.layout()):
                folder.check_unserved(
                    f"the server holds its {held[0]} HSMs; use its URL or stop it"
                )
            with folder.running(layout, self._at_setup, self._engine) as parts:
                yield parts

    @contextmanager
    def _session(self, user: str | None, *, may_register: bool = False) -> Iterator[Client]:
        with self._running() as (_, desk):
            desk.provider.resume()
            yield self._client(desk)
            # With no server there is no idle time for this. A full disk only puts it off.
            with suppress(ServiceUnavailable):
                if user:
                    desk.provider.tend()

    def _client(self, desk: Desk) -> Client:
        engine, vault = new_engine(self._engine), FolderVault(self._client_dir)
        client = Client(engine, self._at_setup, Embedded(desk), vault, randomness.system)
        client.follow_roster()
        return client

    def _status(self, desk: Desk, user: str | None = None) -> Status:
        users = desk.provider.shelf.users() if user is None else [user]
        return status(self._client(desk), standings(desk.provider, users))

    def _own_folders(self) -> list[Path]:
        return [self._folder.root, self._client_dir]

    def _check_output(self, out: Path) -> None:
        if is_inside(out, self._folder.provider):
            raise InputError(f"cannot write {out}: it is inside the provider's storage")
        super()._check_output(out)


def _seats(hsms: Iterable[int]) -> list[int]:
    seats = list(hsms) if isinstance(hsms, Iterable) else [hsms]
    if any(type(seat) is not int for seat in seats):
        raise InputError("an HSM is named by its number")
    return sorted(set(seats))
