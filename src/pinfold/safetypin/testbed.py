"""A whole deployment in memory, replayable from a seed, with every part in reach."""

from collections.abc import Callable, Sequence
from copy import copy

from pinfold.common.pins import canonical_new_pin, canonical_pin
from pinfold.common.randomness import Random, seeded
from pinfold.engines import new_engine
from pinfold.engines.engine import Engine
from pinfold.hardware.anchor import MemoryAnchor, TrustAnchor
from pinfold.hardware.blob_store import MemoryBlobs
from pinfold.hardware.block_store import MemoryStore
from pinfold.hardware.link import Link
from pinfold.hardware.vault import MemoryVault
from pinfold.safetypin import ceremony
from pinfold.safetypin.client import backup
from pinfold.safetypin.client.backup import Backing
from pinfold.safetypin.client.client import Client, User
from pinfold.safetypin.client.notes import Revocation
from pinfold.safetypin.client.policy import Wishes, policy_for
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider import Provider
from pinfold.safetypin.provider.desk import Desk
from pinfold.safetypin.provider.embedded import Embedded

DeviceMaker = Callable[[TrustAnchor, Engine, Random], Device]


class HastyClient(Client):
    """Fetches only its cluster's slot keys, and so shows the provider its cluster.

    It is for making many backups quickly, where that is beside the point.
    """

    def key_holders(self, holders: Sequence[int], cluster: Sequence[int]) -> Sequence[int]:
        return cluster


class Testbed:
    """Replace an item of `links` to cut off, watch or impersonate that HSM."""

    __test__ = False  # not a test case, whatever pytest makes of its name

    def __init__(
        self,
        parameters: Parameters,
        *,
        seed: int = 0,
        engine: str = "fast",
        device: DeviceMaker = Device,
    ) -> None:
        self.parameters, self._seed, self._engine, self._device = parameters, seed, engine, device
        self._name = ""  # keeps the randomness of copies apart
        self.store, self.blobs, self.vault = MemoryStore(), MemoryBlobs(), MemoryVault()
        self.anchors = [MemoryAnchor() for _ in range(parameters.hsms)]
        self._start_hsms()
        self.at_setup, self.authority = ceremony.set_up(
            new_engine(engine), parameters, self._link_to, self.store, self.rng("authority")
        )
        self._start_hosts()

    def rng(self, party: str) -> Random:
        return seeded(self._seed, self._name + party)

    def copy(self, name: str, *, device: DeviceMaker | None = None) -> "Testbed":
        """All that is stored, with every party started afresh on randomness of this name."""
        bed = copy(self)
        bed._name, bed._device = f"{self._name}{name}/", device or self._device
        bed.store, bed.blobs, bed.vault = MemoryStore(), MemoryBlobs(), MemoryVault()
        bed.store.blocks, bed.blobs.blobs = dict(self.store.blocks), dict(self.blobs.blobs)
        bed.vault.secrets = dict(self.vault.secrets)
        bed.anchors = [copy(anchor) for anchor in self.anchors]
        bed._start_hsms()
        bed._start_hosts()
        return bed

    def new_client(self, name: str, kind: type[Client] = Client) -> Client:
        """Another device, which starts with nothing but the roster."""
        engine, rng = new_engine(self._engine), self.rng(f"client {name}")
        return kind(engine, self.at_setup, self.connection, MemoryVault(), rng)

    def user(self, name: str, client: Client | None = None) -> User:
        """Starts as a command does: the provider resumes, and the client catches up."""
        client = client or self.client
        self.provider.resume()
        client.follow_roster()
        return client.user(name)

    def backup(
        self,
        user: str,
        pin: str,
        data: bytes,
        wishes: Wishes | None = None,
        *,
        incremental: bool = False,
    ) -> None:
        back_up_bytes(self.user(user), pin, data, wishes, incremental=incremental)

    def recover(self, user: str, pin: str, *, escrow: bool = False) -> bytes:
        data, _ = recover_bytes(self.user(user), pin, escrow=escrow)
        self.provider.tend()
        return data

    def change_roster(self, *, join: int = 0, leave: Sequence[int] = ()) -> None:
        ceremony.change_roster(
            self.provider, self.authority, self.provision, join=join, leave=leave
        )

    def provision(self, seat: int) -> None:
        self.anchors[seat : seat + 1] = [MemoryAnchor()]
        self.hsms[seat : seat + 1] = [self._boot(seat)]
        self.links[seat : seat + 1] = [self.hsms[seat]]

    def _boot(self, seat: int) -> Hsm:
        return Hsm(
            self._device(self.anchors[seat], new_engine(self._engine), self.rng(f"hsm {seat}"))
        )

    def _link_to(self, seat: int) -> Link:
        return self.links[seat]

    def _start_hsms(self) -> None:
        self.hsms = [self._boot(seat) for seat in range(len(self.anchors))]
        self.links: list[Link] = list(self.hsms)

    def _start_hosts(self) -> None:
        host, rng = new_engine(self._engine), self.rng("provider")
        self.provider = Provider(host, self.at_setup, self._link_to, self.store, self.blobs, rng)
        self.connection = Embedded(Desk(self.provider))
        self.client = self.new_client("")
        self.client.vault = self.vault


def back_up_bytes(
    user: User, pin: str, data: bytes, wishes: Wishes | None = None, *, incremental: bool = False
) -> Backing:
    """An increment is added to the end of what is stored."""
    backup.check_nothing_is_half_recovered(user)
    policy = policy_for(user, wishes or Wishes())
    backing = Backing(user, canonical_new_pin(pin), policy, incremental=incremental)
    upload = backing.seal()
    backing.send(upload, [data])
    if incremental:
        backing.remember(upload, b"")
    return backing


def recover_bytes(user: User, pin: str, *, escrow: bool = False) -> tuple[bytes, Revocation]:
    recovery = Recovery(user, canonical_pin(pin), escrow=escrow)
    rounds, keys = recovery.unlock()
    data = b"".join(recovery.data(keys))
    revocation = recovery.revoke(rounds)
    recovery.forget()
    return data, revocation
