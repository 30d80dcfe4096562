"""What a deployment's operations report."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, fields, is_dataclass
from typing import Any, Literal, get_args

from pinfold.common.display import Row, dataframe, html_table, show
from pinfold.errors import InputError

BackupState = Literal["stored", "unfinished", "spent", "locked", "expired", "damaged"]


@dataclass(frozen=True)
class Result:
    """Shows as a table in Jupyter, with one more table for each list of results inside it."""

    def to_dataframe(self, field: str | None = None) -> Any:
        """One row of its plain fields; or, for a field that lists results, a row for each."""
        if field is None:
            return dataframe([self._row()])
        if field not in (lists := self._lists()):
            raise InputError(f"{field!r} is not one of this result's lists: {_listed(lists)}")
        return dataframe([asdict(item) for item in lists[field]])

    def _lists(self) -> dict[str, tuple["Result", ...]]:
        return {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if any(map(is_dataclass, get_args(field.type)))
        }

    def _row(self) -> Row:
        lists = self._lists()
        return {name: value for name, value in vars(self).items() if name not in lists}

    def _repr_html_(self) -> str:
        tables = [html_table((name, _cell(value)) for name, value in self._row().items())]
        for name, items in self._lists().items():
            if items:
                rows = [[_cell(value) for value in vars(item).values()] for item in items]
                tables.append(f"<p><b>{name}</b></p>{html_table(rows, list(vars(items[0])))}")
        return "".join(tables)


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return _listed(value)
    return show(value) if value is None or isinstance(value, float) else value


def _listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items)) or "none"


@dataclass(frozen=True, kw_only=True)
class BackupResult(Result):
    user: str
    files: int  # that were sent
    size: int  # of their contents, in bytes
    skipped: tuple[str, ...]  # sockets, pipes and devices
    parts: int  # 1 for a full backup, and one more for each increment since
    guesses_left: int
    pin_changed: bool  # since this client's last backup, which is then not revoked
    new_attempts: int  # logged since this client's last backup
    rotations_left: int  # of the fleet's keys, that it outlasts
    recoveries_left: int  # by other users, roughly, before it must be renewed
    key_bytes: int  # downloaded, of slot keys and their proofs


@dataclass(frozen=True, kw_only=True)
class RecoveryResult(Result):
    user: str
    files: int
    size: int
    punctured: int  # HSMs of the cluster that destroyed their keys to this backup
    revoked: bool  # whether the rest, with any stolen before, are too few to open it
    other_series: int  # of the user's, that are known of and that this did not revoke
    pin_reusable: bool
    pin_risk: str | None  # why it is not


@dataclass(frozen=True, kw_only=True)
class PinChangeResult(Result):
    user: str
    guesses_left: int  # at the new PIN
    punctured: int
    revoked: bool
    other_series: int


@dataclass(frozen=True, kw_only=True)
class DeletionResult(Result):
    user: str
    punctured: int
    revoked: bool
    other_series: int


@dataclass(frozen=True, kw_only=True)
class BackupStatus(Result):
    user: str
    stored_size: int
    parts: int
    guesses_left: int
    state: BackupState
    renew: bool  # the next rotation would put it at risk, or one has
    rotations_left: int  # -1 once it is at risk
    recoveries_left: int
    revoked: bool  # on the provider's word
    punctures_owed: int  # by HSMs that are away, for this backup or an earlier one
    auditors: tuple[str, ...]
    protect_salt: bool


@dataclass(frozen=True, kw_only=True)
class Status(Result):
    backend: str
    caveat: str  # what the backend cannot promise
    fingerprint: str  # of the roster at setup
    config_epoch: int
    hsms: int
    online: int
    quorum: int
    cluster: int
    threshold: int
    guesses: int
    guess_policy: Literal["total", "period"]
    period: int
    collections_left: int
    opaque_ids: bool
    slots: int
    lazy: bool
    generations: int
    key_generation: int  # that at least half of the fleet has reached
    key_fill: float  # the fraction of slots deleted in the fullest key that takes new backups
    rotating: int  # HSMs that are making their next key, or are to
    punctures_owed: int
    log_epoch: int
    log_entries: int
    backups: tuple[BackupStatus, ...]


@dataclass(frozen=True, kw_only=True)
class HsmQuote(Result):
    hsm: int
    epoch: int
    digest: str
    current: bool  # whether those are the provider's latest
    boot_digest: str  # of PCRs 0 to 7
    head: str  # packed; it holds `epoch` and `digest`
    nonce: str
    attestation_key: str
    statement: str  # the TPMS_ATTEST that the TPM signed
    signature: str


@dataclass(frozen=True, kw_only=True)
class LoggedAttempt(Result):
    epoch: int
    period: int
    number: int
    kind: str  # "guess" or "salt fetch"
    commitment: str


@dataclass(frozen=True, kw_only=True)
class RosterChange(Result):
    epoch: int
    joined: tuple[int, ...]
    left: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class AuditResult(Result):
    epochs: int
    entries: int
    collections: int
    digest: str
    roster_changes: tuple[RosterChange, ...]
    account: str | None
    attempts: tuple[LoggedAttempt, ...]
