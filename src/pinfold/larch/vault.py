"""A device's vault, in a folder."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from pinfold.common.destination import Destination
from pinfold.common.files import real_path
from pinfold.common.locking import exclusive
from pinfold.common.numbers import check_whole
from pinfold.common.randomness import system
from pinfold.common.temporary import temporary_folder
from pinfold.engines import new_engine
from pinfold.errors import InputError, Unauthorized
from pinfold.hardware.vault import FolderVault
from pinfold.larch import limits
from pinfold.larch.client import devices, enrolment, greeting, names
from pinfold.larch.client.logins import Logins
from pinfold.larch.client.session import STATE_FILE, Means, Session
from pinfold.larch.client.state import STATE, State
from pinfold.larch.client.totp import PREPARED_FILE
from pinfold.larch.client.upkeep import Upkeep
from pinfold.larch.links import Links, Place, address_of
from pinfold.larch.policy import Policy
from pinfold.larch.quorums import Committee
from pinfold.service.places import authority_in

if TYPE_CHECKING:
    from pinfold.safetypin.backups import Backups

_LOCK = "larch-vault.lock"


class Vault(Logins, Upkeep):
    """One device's shares. Never copy the folder: `add_device` and `backup` make safe copies.

    Each method stands alone, so several programs may hold one vault. Logs in `skip` are not called.
    """

    def __init__(self, path: Place, *, skip: Iterable[Place] = (), engine: str = "fast") -> None:
        self.path, self._engine = Path(path).absolute(), engine
        new_engine(engine)  # so that a wrong name is refused now
        if not (self.path / STATE_FILE).is_file():
            raise InputError(f"{path} is not a Larch vault; make one with `pinfold larch enroll`")
        if skipped := _listed(skip):
            with self._opened() as session:
                self._skip = [_place_of(session.state, log) for log in skipped]

    def __repr__(self) -> str:
        return f"Vault({str(self.path)!r})"

    @classmethod
    def enroll(
        cls,
        path: Place,
        logs: Place | Iterable[Place],
        *,
        threshold: int | None = None,
        presignatures: int = 10_000,
        policy: Policy | None = None,
        device: str = "first",
        ca_file: Place | None = None,
        engine: str = "fast",
    ) -> "Vault":
        """Makes a vault, and an account at each log. A log is a URL, or a folder, new or not.

        A login needs `threshold` of the logs: by default, a majority.
        """
        addresses = list(map(address_of, _listed(logs)))
        threshold = len(addresses) // 2 + 1 if threshold is None else threshold
        Committee(len(addresses), threshold)
        check_whole("the number of presignatures", presignatures, 1, limits.MAX_PRESIGNATURES)
        if not isinstance(policy, Policy | None):
            raise InputError("a policy is a larch.Policy")
        name, authority = names.canonical(device, "a device's name"), authority_in(ca_file)
        _check_apart(Path(path), addresses)
        with _new_folder(path) as folder, Links(engine, authority, create=True) as links:
            means = Means(new_engine(engine), system, time.time, links)
            state = enrolment.enroll(
                means, addresses, threshold, presignatures, policy or Policy(), name
            )
            state.authority = authority
            _write(folder, state)
        return cls(path, engine=engine)

    def add_device(self, path: Place, *, name: str | None = None) -> "Vault":
        """Makes a vault to be moved to another device, with half of this one's presignatures."""
        return self._hand_over(path, name, everything=False)

    def migrate(self, path: Place, *, name: str | None = None) -> "Vault":
        """Moves to a new vault. This one is revoked and erased, and any copy of it is void.

        If that is interrupted, the same call finishes it.
        """
        new = self._heir_at(path) or self._hand_over(path, name, everything=True)
        with self._opened() as old:
            if (device := old.state.device.hex()) in {each.id for each in new.devices()}:
                new.revoke(device)
            old.store.erase(PREPARED_FILE)
            old.store.erase(STATE_FILE)
        return new

    def backup(self, safetypin: "Backups", *, user: str, pin: str, replace: bool = False) -> None:
        """Keeps a spare device in SafetyPin, as that user's backup. It has no presignatures.

        It learns from the logs what changes later, so it need not be made again until it is used.
        A backup of anything but this vault is refused, unless it is to be replaced.
        """
        with self._session() as session, temporary_folder(self.path) as folder:
            session.need_all("a backup")
            user = names.canonical(user, "a user's name")
            spares = [device for device in devices.listed(session) if device.is_backup]
            is_ours = any(spare.name.split("-", 2)[-1] == user for spare in spares)
            if not (replace or is_ours) and _has_backup(safetypin, user):
                raise InputError(
                    f"{user!r} has a backup of something else; name another user, or give --replace"
                )
            older, name = (
                [bytes.fromhex(d.id) for d in spares],
                f"backup-{session.rng(2).hex()}-{user}",
            )
            spare = devices.add(session, name, [], backup=True)
            _write(folder, spare)
            try:
                safetypin.backup(folder, user=user, pin=pin)
            except InputError:  # after any other error, SafetyPin may have the new backup
                greeting.greet(session)
                devices.revoke(session, [spare.device])
                raise
            if older:
                greeting.greet(session)
                devices.revoke(session, older)

    @classmethod
    def restore(
        cls, path: Place, safetypin: "Backups", *, user: str, pin: str, engine: str = "fast"
    ) -> "Vault":
        """Spends the backup. FIDO2 logins resume once new presignatures have waited their time."""
        new_engine(engine)
        safetypin.recover(path, user=user, pin=pin)
        if not (Path(path) / STATE_FILE).is_file():
            raise InputError(
                f"the backup is not of a Larch vault; it is spent, and its only copy is {path}"
            )
        Path(path).chmod(0o700)
        vault = cls(path, engine=engine)
        vault.accounts()
        return vault

    def relocate(self, log: Place, new: Place, *, ca_file: Place | None = None) -> None:
        """Reaches one of the logs somewhere else from now on, as when its folder is served."""
        address, added = address_of(new), authority_in(ca_file)
        with self._opened() as session:
            state = session.state
            known = state.logs[_place_of(state, log)]
            if added not in state.authority:
                state.authority = f"{state.authority}\n{added}".strip()
            with Links(self._engine, state.authority) as links:
                means = Means(session.engine, system, time.time, links)
                if enrolment.identify(means, address) != known.identity:
                    raise InputError(f"{address} is another log than {known.address}")
            known.address = address
            session.save()

    @contextmanager
    def _opened(self) -> Iterator[Session]:
        store = FolderVault(self.path)
        if not (self.path / STATE_FILE).is_file():
            raise InputError(f"{self.path} is no longer a Larch vault")
        with exclusive(self.path / _LOCK):
            state = STATE.load(store.read(STATE_FILE))
            with Links(self._engine, state.authority) as links:
                yield Session(
                    Means(new_engine(self._engine), system, time.time, links), store, state
                )

    def _heir_at(self, path: Place) -> "Vault | None":
        """Another of this user's devices, if this one has already given up its presignatures."""
        if not (Path(path) / STATE_FILE).is_file():
            return None
        heir = Vault(path, engine=self._engine)
        with heir._opened() as session:
            theirs = session.state
        with self._opened() as session:
            ours = session.state
        is_kin = theirs.archive == ours.archive and theirs.device != ours.device
        return heir if is_kin and not any(batch.left for batch in ours.batches) else None

    def _hand_over(self, path: Place, name: str | None, *, everything: bool) -> "Vault":
        name = None if name is None else names.canonical(name, "a device's name")
        _check_apart(Path(path), [str(self.path.resolve())])
        with _new_folder(path) as folder, self._session() as session:
            live = [batch for batch in session.state.batches if batch.left]
            batches = live if everything else devices.spare_batches(session)
            _write(folder, devices.add(session, name, batches, backup=False))
        return Vault(path, engine=self._engine)


@contextmanager
def _new_folder(path: Place) -> Iterator[Path]:
    """It appears whole or not at all. An empty folder may be there already."""
    destination = Destination(Path(path).absolute())
    if destination.path.is_dir() and not any(destination.path.iterdir()):
        yield destination.path
        destination.path.chmod(0o700)
        return
    destination.check()
    destination.staging.mkdir(mode=0o700)
    try:
        yield destination.staging
        destination.publish()
    finally:
        destination.discard()


def _has_backup(safetypin: "Backups", user: str) -> bool:
    with suppress(InputError, Unauthorized):  # no such user, or none that this client may replace
        return any(each.state != "spent" for each in safetypin.status(user=user).backups)
    return False


def _write(folder: Path, state: State) -> None:
    FolderVault(folder).write(STATE_FILE, STATE.encode(state))


def _listed(places: Place | Iterable[Place]) -> list[Place]:
    if isinstance(places, str | PathLike):
        return [places]
    if not isinstance(places, Iterable):
        raise InputError("a log is a folder or a URL")
    return list(places)


def _place_of(state: State, log: Place) -> int:
    addresses, address = [known.address for known in state.logs], address_of(log)
    if address not in addresses:
        raise InputError(f"{address} is not one of this vault's logs: {', '.join(addresses)}")
    return addresses.index(address)


def _check_apart(vault: Path, others: list[str]) -> None:
    for other in others:
        if real_path(vault).is_relative_to(other) or Path(other).is_relative_to(real_path(vault)):
            raise InputError(f"the new vault and {other} must lie outside each other")
