"""What is chosen when a store is made."""

from typing import Literal, get_args

from pinfold.common.encoding import Record
from pinfold.common.names import unknown
from pinfold.common.numbers import DAY, HOUR, check_whole
from pinfold.errors import InputError
from pinfold.hardware.disk import BLOCK

Scheme = Literal["holepunch", "eraser", "plain"]
SCHEMES: tuple[Scheme, ...] = get_args(Scheme)

KEYS_PER_BLOCK = 127
BYTES_PER_INODE = 2**14  # as ext4 has it, and the paper
MIN_SIZE, MAX_SIZE = 2**22, 2**44
MAX_BATCH_SECONDS, MAX_GRACE_SECONDS = HOUR, 365 * DAY
MAX_KEY_BYTES = 50 * 2**20  # of the PPRF key, before it is refreshed (section 5.5)


class Settings(Record, array_like=False):
    scheme: str = "holepunch"
    size: int = 2**40  # the most file data, in bytes; the store grows only as it fills
    batch_seconds: float = 5.0  # the longest that a change waits to be committed
    grace_seconds: float = 0.0  # for which a deleted file can be brought back
    refresh_every: int = 0  # punctures; with 0, only the key's size or its tags call for a refresh
    keep_history: bool = False  # whether to keep every version of every block, for forensics
    password_memory_kib: int = 64 * 1024  # Argon2id's, with three passes

    def __post_init__(self) -> None:
        if self.scheme not in SCHEMES:
            raise unknown("scheme", str(self.scheme), list(SCHEMES))
        check_whole("the size in bytes", self.size, MIN_SIZE, MAX_SIZE)
        check_batch(self.batch_seconds)
        _check_seconds("the grace period", self.grace_seconds, MAX_GRACE_SECONDS)
        check_whole("the refresh interval", self.refresh_every, 0, 2**32 - 1)
        check_whole("the password's memory in KiB", self.password_memory_kib, 32, 2**22)
        if not isinstance(self.keep_history, bool):
            raise InputError("keep_history must be True or False")

    @property
    def blocks(self) -> int:
        return self.size // BLOCK

    @property
    def groups(self) -> int:
        """The most blocks that the file key table can have."""
        return table_blocks(self.size)

    @property
    def depth(self) -> int:
        return pprf_depth(self.size)


def table_blocks(size: int) -> int:
    return max(4, -(-size // BYTES_PER_INODE // KEYS_PER_BLOCK))


def pprf_depth(size: int) -> int:
    """Twice as many tags as the table has blocks (section 6.2)."""
    return (table_blocks(size) - 1).bit_length() + 1


def check_batch(seconds: float) -> None:
    _check_seconds("the batch interval", seconds, MAX_BATCH_SECONDS)


def _check_seconds(name: str, seconds: object, most: int) -> None:
    if type(seconds) not in (int, float) or not 0 <= seconds <= most:  # type: ignore[operator]
        raise InputError(f"{name} must be from 0 to {most:,} seconds, not {seconds!r:.40}")
