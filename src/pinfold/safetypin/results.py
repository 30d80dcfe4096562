"""What a deployment's operations report."""

from dataclasses import dataclass
from typing import Literal

BackupState = Literal["stored", "unfinished", "spent", "locked", "expired", "damaged"]


@dataclass(frozen=True, kw_only=True)
class BackupResult:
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
class RecoveryResult:
    user: str
    files: int
    size: int
    punctured: int  # HSMs of the cluster that destroyed their keys to this backup
    revoked: bool  # whether the rest, with any stolen before, are too few to open it
    other_series: int  # of the user's, that are known of and that this did not revoke
    pin_reusable: bool
    pin_risk: str | None  # why it is not


@dataclass(frozen=True, kw_only=True)
class PinChangeResult:
    user: str
    guesses_left: int  # at the new PIN
    punctured: int
    revoked: bool
    other_series: int


@dataclass(frozen=True, kw_only=True)
class DeletionResult:
    user: str
    punctured: int
    revoked: bool
    other_series: int


@dataclass(frozen=True, kw_only=True)
class BackupStatus:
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
class Status:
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
class LoggedAttempt:
    epoch: int
    period: int
    number: int
    kind: str  # "guess" or "salt fetch"
    commitment: str


@dataclass(frozen=True, kw_only=True)
class RosterChange:
    epoch: int
    joined: tuple[int, ...]
    left: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class AuditResult:
    epochs: int
    entries: int
    collections: int
    digest: str
    roster_changes: tuple[RosterChange, ...]
    account: str | None
    attempts: tuple[LoggedAttempt, ...]
