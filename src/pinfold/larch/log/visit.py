"""One request's view of one user's data. Its changes are stored together, or not at all."""

from dataclasses import dataclass, field
from typing import TypeVar

from pinfold.common.encoding import Bytes4, Bytes16, Bytes32, Bytes33, Format, Mutable
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.hardware.block_store import BlockStore
from pinfold.larch.messages import BatchId, Proposal
from pinfold.larch.policy import Policy
from pinfold.larch.quorums import Committee, Quorum

T = TypeVar("T")


class HeldBatch(Mutable):
    id: BatchId
    device: Bytes4
    quorum: Quorum
    seed: Bytes16
    count: int
    ready_at: int
    next: int = 0


class User(Mutable):
    """What every request needs. The rest is stored apart, by the module that uses it."""

    committee: Committee
    place: int
    verifying_key: Bytes33
    commitment: Bytes32
    archive_key: Bytes33
    signing_share: Bytes32
    password_key: Bytes32
    policy: Policy
    passwords: bytes  # a hash of their ids
    proposed_policy: Proposal | None = None
    generation: bytes = b""
    refreshes: int = 0
    devices: list[Bytes4] = []
    batches: list[HeldBatch] = []
    journal: int = 0
    records: int = 0
    forgotten: int = 0
    recent: list[int] = []
    swept_at: int = 0


USER = Format[User]("user's state", User)


@dataclass
class Visit:
    engine: Engine
    rng: Random
    store: BlockStore
    now: int
    address: str
    name: str  # of the user: a random one
    device: bytes
    user: User = field(init=False)
    unfinished: object = None  # what this device's last request left for this one
    to_continue: object = None  # what this one leaves for the next

    def key(self, what: str) -> str:
        return f"user/{self.name}/{what}"

    def owner(self, device: bytes) -> str:
        """Whom a device's token stands for."""
        return f"{self.name}/{device.hex()}"

    def load(self, what: str, form: Format[T]) -> T:
        return form.load(self.store.get(self.key(what)))

    def find(self, what: str, form: Format[T], default: T) -> T:
        data = self.store.get(self.key(what))
        return default if data is None else form.load(data)

    def save(self, what: str, form: Format[T], value: T) -> None:
        self.store.write({self.key(what): form.encode(value)})

    def delete(self, what: str) -> None:
        self.store.write({self.key(what): None})
