"""One user's part of a client's vault."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from msgspec import field
from msgspec.structs import replace

from pinfold.common.encoding import Bytes16, Bytes32, Format, Record, Uint
from pinfold.hardware.vault import Vault
from pinfold.safetypin.attempt import Attempt
from pinfold.safetypin.envelope import Envelope, HeldKeys
from pinfold.safetypin.series import Policy, Series

T = TypeVar("T")


class _Secret(Record):
    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"


class SeriesNote(_Secret):
    """Only the hint depends on the PIN. The keys are those of the whole fleet."""

    series: Series
    hidden_salt: bytes  # empty unless the policy protects it
    seen: tuple[Uint, Uint]  # the period, and the user's attempts in it, at the last backup
    earlier: Uint  # series that this client has moved on from, without seeing them revoked
    pin_hint: bytes = b""
    """One byte of a hash of the cluster. All of it would let a thief of this note find the PIN."""
    keys: dict[int, HeldKeys] = field(default_factory=dict)
    salt_keys: dict[int, HeldKeys] = field(default_factory=dict)


class Chain(_Secret):
    """What an incremental backup builds on. It opens the stored data."""

    series: Series
    serial: Bytes16
    keys: tuple[Bytes32, ...]  # of each part
    manifest: bytes


class OpenAttempt(_Secret):
    """With this and the answers that the provider keeps, an envelope opens. Erase it promptly."""

    attempt: Attempt
    reply_secret: Bytes32
    escrow: Envelope | None = None
    logged: bool = False  # provably, so that its cluster may be shown


class Delivery(Record):
    """Lets a run that died just after publishing its output know that output as its own."""

    fingerprint: tuple[int, int] | None
    serial: Bytes16
    files: int
    size: int


class Revocation(Record):
    punctured: int  # HSMs of the backup's cluster that are known to have punctured
    complete: bool
    other_series: int  # that are known of, and that this does not touch
    pin_risk: str | None  # why the PIN should not be used again


class Successor(Record):
    """The backup that a change of PIN is about to upload, and how far the old one is revoked."""

    serial: Bytes16
    cluster: tuple[Uint, ...]
    revocation: Revocation


class Progress(_Secret):
    """A recovery, a change of PIN or a deletion that has begun. One erasure ends it."""

    attempts: tuple[OpenAttempt, ...] = ()
    hidden_salts: dict[bytes, bytes] = field(default_factory=dict)  # by their envelopes' roots
    salt_used: dict[bytes, bytes | None] = field(default_factory=dict)
    """By each of this client's commitments: the hidden salt in its cluster, if a PIN is in it."""
    delivery: Delivery | None = None
    successor: Successor | None = None


@dataclass(frozen=True)
class Note(Generic[T]):
    vault: Vault
    name: str
    kind: Format[T]

    def read(self) -> T | None:
        data = self.vault.read(self.name)
        return None if data is None else self.kind.load(data)

    def write(self, value: T) -> None:
        self.vault.write(self.name, self.kind.encode(value))

    def erase(self) -> None:
        self.vault.erase(self.name)


_SERIES = Format[SeriesNote]("client's record of its series", SeriesNote, limit=2**28)
_POLICY = Format[Policy]("client's record of its policy", Policy)
_CHAIN = Format[Chain]("client's record of its last backup", Chain, limit=2**31)
PROGRESS = Format[Progress]("client's record of a recovery", Progress, limit=2**28)


class Notes:
    def __init__(self, vault: Vault, named_account: bytes) -> None:
        prefix = named_account.hex()
        self.series = Note(vault, f"{prefix}.series", _SERIES)
        self.policy = Note(vault, f"{prefix}.policy", _POLICY)
        self.chain = Note(vault, f"{prefix}.chain", _CHAIN)
        self._progress = Note(vault, f"{prefix}.progress", PROGRESS)

    @property
    def progress(self) -> Progress:
        return self._progress.read() or Progress()

    def advance(self, **changes: Any) -> None:
        self._progress.write(replace(self.progress, **changes))

    def keep(self, kept: OpenAttempt, **changes: Any) -> None:
        self.advance(attempts=(*self._others(kept), kept), **changes)

    def drop(self, kept: OpenAttempt) -> None:
        self.advance(attempts=self._others(kept))

    def end_progress(self) -> None:
        self._progress.erase()

    def _others(self, kept: OpenAttempt) -> tuple[OpenAttempt, ...]:
        opening = kept.attempt.opening
        return tuple(other for other in self.progress.attempts if other.attempt.opening != opening)
