"""Whose an envelope is, and which logged attempts may open it."""

import unicodedata
from enum import IntEnum
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from pinfold.common.encoding import Bytes16, Bytes32, Bytes33, Record, Uint, pack
from pinfold.engines.engine import Engine
from pinfold.errors import InputError
from pinfold.safetypin.parameters import MAX_GUESSES

MAX_USER_LENGTH = 256
MAX_AUDITORS = 4
SALT_FETCHES = 16  # a hidden salt's counterpart of K: one for each device that tries to recover


class Role(IntEnum):
    """What the envelopes of a series hold."""

    BACKUP = 0  # the keys of the user's data
    ESCROW = 1  # the reply key of a recovery that is under way
    SALT = 2  # the hidden salt of a backup, under no PIN


class Policy(Record):
    """What a user chooses for their backups."""

    guesses: Annotated[int, Meta(ge=1, le=MAX_GUESSES)]
    auditors: Annotated[tuple[Bytes33, ...], Meta(max_length=MAX_AUDITORS)] = ()
    protect_salt: bool = False


class Series(Record):
    """Envelopes under one salt. They share their guesses, their cluster and one puncture tag."""

    account: Bytes32
    salt: Bytes16
    role: Role
    policy: Policy
    config: Uint  # the configuration epoch whose HSMs the cluster is drawn from
    period: Uint  # the garbage collections before the series began
    first_attempt: Uint  # an account's attempts are numbered from 0 in each period
    first_fetch: Uint  # likewise, of a hidden salt

    @property
    def start(self) -> tuple[int, int]:
        return self.period, self.first_attempt

    def attempts(self, period: int) -> range:
        """The numbers of the attempts that may open the series in a period."""
        first = self.first_attempt if period == self.period else 0
        return range(first, first + self.policy.guesses if period >= self.period else first)

    def guesses_left(self, period: int, attempts_made: int) -> int:
        allowed = self.attempts(period)
        return len(range(max(attempts_made, allowed.start), allowed.stop))

    def name(self, engine: Engine) -> bytes:
        return engine.hash("safetypin/series", pack(self))


def salt_series(engine: Engine, backups: Series) -> Series:
    """The series that holds a hidden salt. It follows from the backups', so none can replace it."""
    return replace(
        backups,
        account=salt_account(engine, backups.account),
        role=Role.SALT,
        policy=Policy(SALT_FETCHES, backups.policy.auditors),
        first_attempt=backups.first_fetch,
    )


def canonical_user(name: str) -> str:
    user = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    if not 1 <= len(user) <= MAX_USER_LENGTH:
        raise InputError(f"a user's name is text of 1 to {MAX_USER_LENGTH} characters")
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in user):
        raise InputError("the user's name holds a control character or bytes that are not UTF-8")
    return user


def named_account(engine: Engine, deployment: bytes, user: str) -> bytes:
    """Anyone who guesses the name can compute this, and so find the user in the log."""
    return engine.hash("safetypin/account", deployment, user.encode())


def opaque_account(engine: Engine, signature: bytes) -> bytes:
    """From the provider's BLS signature on the named account.

    Only the provider can compute it, and only one value verifies. With a random identifier, as
    section 6.3 has it, the provider could have a guess spent in an account of its own making.
    """
    return engine.hash("safetypin/opaque-account", signature)


def salt_account(engine: Engine, account: bytes) -> bytes:
    """Fetches of a hidden salt are logged apart from guesses at the PIN."""
    return engine.hash("safetypin/salt-account", account)
