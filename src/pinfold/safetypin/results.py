"""What a deployment's operations report."""

from dataclasses import dataclass
from typing import Literal

BackupState = Literal["stored", "unfinished", "spent", "locked", "damaged"]


@dataclass(frozen=True, kw_only=True)
class BackupResult:
    user: str
    files: int
    size: int  # of the files' contents, in bytes
    skipped: tuple[str, ...]  # sockets, pipes and devices
    guesses_left: int


@dataclass(frozen=True, kw_only=True)
class RecoveryResult:
    user: str
    files: int
    size: int
    punctured: int  # HSMs of the cluster that destroyed their keys to this backup
    revoked: bool  # whether the rest, with any stolen before, are too few to open it


@dataclass(frozen=True, kw_only=True)
class BackupStatus:
    user: str
    stored_size: int
    guesses_left: int
    state: BackupState


@dataclass(frozen=True, kw_only=True)
class Status:
    backend: str
    caveat: str  # what the backend cannot promise
    hsms: int
    online: int
    quorum: int
    cluster: int
    threshold: int
    guesses: int
    slots: int
    lazy: bool
    key_generation: int
    key_fill: float  # the fraction of slots deleted on the fullest HSM
    log_epoch: int
    log_entries: int
    backups: tuple[BackupStatus, ...]
