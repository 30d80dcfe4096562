"""A whole deployment in memory, replayable from a seed, with every part in reach."""

from pinfold.common.pins import canonical_new_pin, canonical_pin
from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.blob_store import MemoryBlobs
from pinfold.hardware.block_store import MemoryStore
from pinfold.hardware.link import Link
from pinfold.hardware.vault import MemoryVault
from pinfold.safetypin.ceremony import set_up
from pinfold.safetypin.client.backup import back_up
from pinfold.safetypin.client.client import Client
from pinfold.safetypin.client.recovery import Recovery, finish
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider import Provider


class Testbed:
    """Replace an item of `links` to cut off, watch or impersonate that HSM."""

    __test__ = False  # not a test case, whatever pytest makes of its name

    def __init__(self, parameters: Parameters, *, seed: int = 0, engine: str = "fast") -> None:
        self.parameters = parameters
        self.anchors = [MemoryAnchor() for _ in range(parameters.hsms)]
        self.hsms = [
            Hsm(anchor, new_engine(engine), seeded(seed, f"hsm {index}"))
            for index, anchor in enumerate(self.anchors)
        ]
        self.links: list[Link] = list(self.hsms)
        self.store, self.blobs, self.vault = MemoryStore(), MemoryBlobs(), MemoryVault()
        host, rng = new_engine(engine), seeded(seed, "provider")
        self.roster = set_up(host, parameters, self.links, self.store, rng)
        self.provider = Provider(host, self.roster, self.links, self.store, self.blobs, rng)
        self.client = Client(
            new_engine(engine), self.roster, self.provider, self.vault, seeded(seed, "client")
        )

    def backup(self, user: str, pin: str, data: bytes) -> None:
        back_up(self.client, user, canonical_new_pin(pin), [data])

    def recover(self, user: str, pin: str) -> bytes:
        recovery = Recovery(self.client, user)
        data = b"".join(recovery.data(recovery.unlock(canonical_pin(pin))))
        finish(self.client, user)
        return data
