"""An HSM whose long-term P-256 keys are its anchor's own, and never enter this process."""

from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.hardware.anchor import FullAnchor
from pinfold.hardware.features import Key
from pinfold.primitives import elgamal
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device, Secrets

RESIDENT = bytes(32)  # in the record, in place of each of the two


class ResidentDevice(Device):
    anchor: FullAnchor

    def __init__(self, anchor: FullAnchor, engine: Engine, rng: Random) -> None:
        super().__init__(anchor, engine, rng)

    def draw_key(self) -> bytes:
        return RESIDENT

    def public_key(self, secrets: Secrets, key: Key) -> bytes:
        return self.anchor.public_key(key)

    def encryption_secret(self, secrets: Secrets) -> elgamal.Secret:
        return self.anchor.agree

    def sign(self, secrets: Secrets, statement: bytes) -> bytes:
        return self.anchor.sign(statement)

    def wipe(self) -> None:
        # The keys go first: nobody asks again once the record says that it has retired.
        self.anchor.erase_keys()
        super().wipe()


class ResidentHsm(Hsm):
    def __init__(self, device: ResidentDevice) -> None:
        super().__init__(device)
        self._device = device

    def self_test(self) -> None:
        """Apart from any request, since an HSM that has lost a key must still be able to retire."""
        self._device.anchor.check_keys()
