"""What a device keeps. None of it gives a credential without a quorum of logs."""

from pinfold.common.encoding import Bytes4, Bytes16, Bytes32, Bytes33, Format, Mutable
from pinfold.larch.messages import BatchId
from pinfold.larch.quorums import Committee, Quorum
from pinfold.larch.refresh import Refresh

_MAX_NOTICED = 1000


class KnownLog(Mutable):
    address: str  # a URL, or a folder's absolute path
    identity: Bytes16
    token: str
    password_key: Bytes33  # before any refresh
    seen: int = 0  # entries of its journal
    chain: bytes = b""  # their hash
    unsent: list[int] = []


class OwnBatch(Mutable):
    """The client's shares of some presignatures: all from one seed."""

    id: BatchId
    quorum: Quorum
    seed: Bytes16
    count: int
    next: int

    def give_up(self) -> None:
        """It stays on the list until no log has it, so that it is not taken for a thief's."""
        self.seed, self.next = bytes(16), self.count

    @property
    def left(self) -> int:
        return self.count - self.next


class Rumour(Mutable):
    """An entry of the journal that fewer than t logs have shown."""

    entry: bytes
    logs: list[int]


class State(Mutable):
    committee: Committee
    logs: list[KnownLog]
    authority: str  # the certificates that vouch for the logs, if not the system's
    archive: Bytes32  # the seed of the archive keys, which all the user's devices share
    signing_key: Bytes33  # the logs' part of every FIDO2 key
    device: Bytes4
    device_key: Bytes32
    stock: int  # how many presignatures to deal at a time
    batches: list[OwnBatch]
    journal: list[bytes]
    refreshes: list[Refresh]
    rumours: list[Rumour] = []
    accounted: list[Bytes16] = []  # offers of presignatures that it made, or an audit has reported
    noticed: list[tuple[int, Bytes4]] = []  # others that its user has been told of: log and id
    alarms: list[str] = []  # warnings whose cause is gone, until the user dismisses them
    asleep: bool = False  # in a backup

    def notice(self, log: int, offer: bytes) -> None:
        """A log takes each id only once. To forget one costs no more than a second warning."""
        if (log, offer) not in self.noticed:
            self.noticed = [*self.noticed[-_MAX_NOTICED:], (log, offer)]


STATE = Format[State]("vault", State, limit=2**29)
