"""What a user can do, whether the provider is in a folder or behind a URL."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack, closing
from os import PathLike
from os.path import lexists, realpath
from pathlib import Path

from pinfold.common.locking import exclusive
from pinfold.common.packer import Packer, check_source
from pinfold.common.pins import canonical_new_pin, canonical_pin
from pinfold.common.temporary import temporary_folder
from pinfold.engines import new_engine
from pinfold.engines.meter import Op
from pinfold.errors import InputError
from pinfold.hardware.block_store import SqliteStore
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client import backup, transparency, upkeep
from pinfold.safetypin.client.client import Client
from pinfold.safetypin.client.policy import Wishes, policy_for
from pinfold.safetypin.client.restore import restore
from pinfold.safetypin.keepers import AUDITOR_LOCK, load_secret, parse_auditors
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.results import (
    AuditResult,
    BackupResult,
    DeletionResult,
    PinChangeResult,
    RecoveryResult,
    Status,
)
from pinfold.safetypin.series import canonical_user

StrPath = str | PathLike[str]


class Backups(ABC):
    """After any interruption, the same call resumes without using another guess."""

    def __init__(self, client_dir: Path, engine: str) -> None:
        self._client_dir, self._engine = client_dir.absolute(), engine
        new_engine(engine)  # so that a wrong name is refused now
        if self._client_dir.exists() and not self._client_dir.is_dir():
            raise InputError(f"{self._client_dir} is not a folder")

    def backup(
        self,
        path: StrPath,
        *,
        user: str,
        pin: str,
        incremental: bool = False,
        guesses: int | None = None,
        auditors: Iterable[str] | None = None,
        protect_salt: bool | None = None,
        abandon_recovery: bool = False,
    ) -> BackupResult:
        """Backs up a file or folder, in place of the user's last. On return it is durable.

        `guesses`, `auditors` and `protect_salt` stay as this client last had them, unless given.
        """
        name, secret, source = canonical_user(user), canonical_new_pin(pin), Path(path)
        check_source(source)
        for own in self._own_folders():
            if is_inside(own, source) or is_inside(source, own):
                raise InputError(f"cannot back up {path}: it overlaps Pinfold's own {own}")
        keys = None if auditors is None else parse_auditors(auditors)
        if not isinstance(protect_salt, bool | None):
            raise InputError("protect_salt must be True, False or None")
        wishes = Wishes(guesses, keys, protect_salt)
        with self._session(name, may_register=True) as client:
            owner = client.user(name)
            policy = policy_for(owner, wishes)
            if not abandon_recovery:
                backup.check_nothing_is_half_recovered(owner)
            backing = backup.Backing(owner, secret, policy, incremental=incremental)
            packer = Packer(
                source, listing=incremental, earlier=backing.base.manifest if backing.base else None
            )
            upload = backing.seal()
            backing.send(upload, packer)
            if incremental:
                backing.remember(upload, packer.manifest())
            standing = client.ask(m.GetStanding(name), m.Standing)
        return BackupResult(
            user=name,
            files=packer.files,
            size=packer.size,
            skipped=tuple(map(str, packer.skipped)),
            parts=standing.parts,
            guesses_left=backing.guesses_left,
            pin_changed=backing.pin_changed,
            new_attempts=backing.new_attempts,
            rotations_left=standing.outlook.rotations,
            recoveries_left=standing.outlook.recoveries,
            key_bytes=client.engine.meter.take()["slot_keys"][Op.BYTES_IN],
        )

    def recover(self, out: StrPath, *, user: str, pin: str, escrow: bool = False) -> RecoveryResult:
        """Restores the user's backup as `out`, which must not exist, and spends the backup.

        With `escrow`, another device can finish this recovery if this one dies.
        """
        name, secret = canonical_user(user), canonical_pin(pin)
        self._check_output(Path(out))
        with self._session(name) as client:
            return restore(client.user(name), secret, Path(out), escrow=escrow)

    def change_pin(self, *, user: str, pin: str, new_pin: str) -> PinChangeResult:
        """Spends a guess to revoke the backup, and stores its data again under the new PIN."""
        name, old, new = canonical_user(user), canonical_pin(pin), canonical_new_pin(new_pin)
        with self._session(name) as client:
            return upkeep.change_pin(client.user(name), old, new)

    def delete(
        self, *, user: str, pin: str | None = None, without_pin: bool = False
    ) -> DeletionResult:
        """Spends a guess to revoke the backup, and removes it. `without_pin` only removes it."""
        if (pin is None) != without_pin:
            raise InputError("deleting takes either the PIN or without_pin=True")
        name, secret = canonical_user(user), None if pin is None else canonical_pin(pin)
        with self._session(name) as client:
            return upkeep.delete(client.user(name), secret)

    def audit(
        self, *, user: str | None = None, account: str | None = None, sign_as: StrPath | None = None
    ) -> AuditResult:
        """Replays the whole log, and lists the attempts of a user, or of an account in the log.

        `sign_as` is an external auditor's folder: it keeps the replay, and signs its result.
        """
        if user is not None and account is not None:
            raise InputError("give a user or an account, and not both")
        name = None if user is None else canonical_user(user)
        wanted = None if account is None else parse_digest(account, "account")
        with ExitStack() as stack:
            folder = Path(stack.enter_context(temporary_folder()) if sign_as is None else sign_as)
            secret = None if sign_as is None else load_secret(folder, "auditor")
            stack.enter_context(exclusive(folder / AUDITOR_LOCK))
            store = stack.enter_context(closing(SqliteStore(folder / "log.sqlite", create=True)))
            # Only an opaque account takes the user's own word to find.
            speaker = name if name is not None and self.parameters.opaque_ids else None
            client = stack.enter_context(self._session(speaker))
            if name is not None:
                wanted = client.user(name).account
            return transparency.audit(client, store, wanted, secret)

    @property
    @abstractmethod
    def parameters(self) -> Parameters:
        """As they were at setup."""

    @abstractmethod
    def status(self, *, user: str | None = None) -> Status: ...

    @abstractmethod
    def _session(
        self, user: str | None, *, may_register: bool = False
    ) -> AbstractContextManager[Client]:
        """A client that has caught up with the roster, and may speak for this user."""

    def _own_folders(self) -> list[Path]:
        return [self._client_dir]

    def _check_output(self, out: Path) -> None:
        if not lexists(out) and is_inside(self._client_dir, out):
            raise InputError(f"cannot write {out}: the client's own folder would be inside it")


def is_inside(path: Path, folder: Path) -> bool:
    return Path(realpath(path)).is_relative_to(realpath(folder))


def parse_digest(text: str, what: str) -> bytes:
    if not isinstance(text, str) or not re.fullmatch(r"[0-9a-fA-F]{64}", text.strip()):
        raise InputError(f"the {what} must be 64 hexadecimal digits")
    return bytes.fromhex(text.strip())
