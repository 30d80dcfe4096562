"""What a vault's methods return."""

from dataclasses import dataclass, field

from pinfold.larch.policy import Policy


@dataclass(frozen=True)
class Account:
    method: str  # fido2, totp or password
    name: str
    site: str
    user: str
    id: bytes = field(repr=False)  # for FIDO2, the credential's


@dataclass(frozen=True)
class Code:
    code: str = field(repr=False)
    time: int  # in Unix seconds, that it is for
    expires: int


@dataclass(frozen=True)
class Record:
    """A login that a log helped with, or began to. Or a change, whose kind is then the method."""

    time: int  # in Unix seconds
    method: str
    name: str  # of the account, or of what was changed
    site: str
    device: str
    address: str  # that the request came from, on the log's word; empty for an embedded log
    logs: tuple[str, ...]  # that hold it


@dataclass(frozen=True)
class Device:
    name: str
    id: str
    is_this: bool
    is_backup: bool


@dataclass(frozen=True)
class Proposal:
    """New presignatures, or a looser policy, that wait for any device's objection."""

    id: str
    device: str
    ready_at: int
    policy: Policy | None


@dataclass(frozen=True)
class LogStatus:
    address: str
    problem: str | None
    policy: Policy | None


@dataclass(frozen=True)
class Status:
    """What too few logs answer to tell is None."""

    device: str
    threshold: int
    logs: tuple[LogStatus, ...]
    presignatures: int | None  # that this device can use now
    presignatures_waiting: int | None
    proposals: tuple[Proposal, ...] | None
    totp_prepared: bool
