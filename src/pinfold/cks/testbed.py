"""A store in memory, whose clock, disks and network the caller controls. It replays from a seed."""

from collections.abc import Callable

from pinfold.cks import channel, timestamps
from pinfold.cks.client import Client
from pinfold.cks.enclave.program import KeyStore
from pinfold.cks.host import Host
from pinfold.cks.services import Services
from pinfold.cks.store import Store
from pinfold.common import randomness
from pinfold.errors import ServiceUnavailable
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.block_store import MemoryStore
from pinfold.hardware.enclave.platform import AnchorPlatform, provision
from pinfold.hardware.enclave.process import EnclaveHere

MEASUREMENT = bytes(32)  # nothing is measured here


class Machine:
    """One instance, and what its peers see of it."""

    def __init__(self, bed: "Testbed", size: int) -> None:
        self.skew, self.reachable, self.measurement = 0.0, True, MEASUREMENT
        self.now: Callable[[], float] = lambda: bed.time + self.skew
        self.anchor, self.disk, self._rng = MemoryAnchor(bed.rng, self.now), MemoryStore(), bed.rng
        self.peers: list[Machine] = []
        self.services = Services(self.disk, self.peers, bed.stamp, self.now)
        provision(self.anchor, bed.rng)
        enclave = self.launch()
        enclave.call("create", size, bed.time_key and channel.point_of(bed.time_key))
        self.host = Host(self.launch, self.services, enclave.call("attest"))

    def launch(self) -> EnclaveHere:
        platform = AnchorPlatform(self.anchor, self.measurement)
        return EnclaveHere(KeyStore, platform, self.services, self._rng)

    def restart(self) -> None:
        self.host.close()

    def card(self) -> bytes:
        return self._reached().card()

    def peer(self, message: bytes) -> bytes:
        return self._reached().peer(message)

    def _reached(self) -> Host:
        if not self.reachable:
            raise ServiceUnavailable("the machine is cut off")
        return self.host


class Testbed:
    """Passwords are not stretched."""

    __test__ = False

    def __init__(self, seed: int = 0, *, instances: int = 1, time_server: bool = False) -> None:
        self.rng, self.time = randomness.seeded(seed, "cks"), 1_800_000_000.0
        self.time_key = channel.new_key(self.rng) if time_server else None
        self.time_server_answers = True
        self.machines = [Machine(self, instances) for _ in range(instances)]
        for machine in self.machines:
            machine.peers += [other for other in self.machines if other is not machine]

    def wait(self, seconds: float) -> None:
        self.time += seconds

    def stamp(self, nonce: bytes) -> bytes:
        if not (self.time_key and self.time_server_answers):
            raise ServiceUnavailable("the time server is cut off")
        return timestamps.stamp(self.time_key, nonce, self.time)

    def client(self, instance: int = 0) -> Client:
        host, trusted = self.machines[instance].host, MEASUREMENT.hex()
        return Client(host, None, trusted, 0, 1, self.rng, lambda: self.time, self.wait)

    def store(self, instance: int = 0) -> Store:
        return _Reached(self.client(instance))


class _Reached(Store):
    def __init__(self, client: Client) -> None:
        self._reached = client

    def close(self) -> None:
        pass

    def _client(self) -> Client:
        return self._reached
