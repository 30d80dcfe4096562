"""One life of a device beside one life of the reference."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pinfold.primitives import bloom_encryption, elgamal
from pinfold.safetypin.difftest.reference import Reference
from pinfold.safetypin.difftest.transcript import Step

MOST_BYTES = 24_576  # of a request, which is what the Cortex-M4 image takes


@dataclass(frozen=True)
class Sealing:
    """How the host made a ciphertext for round two."""

    share: bytes
    slot_keys: tuple[bytes, ...]
    under: Callable[[Sequence[bytes]], bloom_encryption.Ciphertext]  # makes it for other keys


@dataclass
class Secrets:
    """What the host knows of its own requests, and so of their right answers."""

    reply_secrets: dict[bytes, int] = field(default_factory=dict)  # by public key
    shares: dict[elgamal.Untagged, bytes] = field(default_factory=dict)
    sealings: dict[bloom_encryption.Ciphertext, Sealing] = field(default_factory=dict)


class Trial:
    """By itself it has no device, and only records. With one, any call may raise Diverges."""

    most_bytes = MOST_BYTES

    def __init__(self) -> None:
        self.reference, self.secrets = Reference(), Secrets()
        self.steps: list[Step] = []
        self.power_cuts = 0  # a request may be over before the write that was to fail
        self.on_step: Callable[[Step], None] = lambda step: None

    def begin(self) -> None:
        """Comes before all else."""

    def ask(self, request: bytes, seed: bytes, play: str, cut: int = 0) -> bytes:
        step = self.reference.answer(request, seed, play, cut)
        self.take(step)
        return step.reply

    def reboot(self) -> None:
        self.reference.reboot()
        self.take(Step("reboot"))

    def take(self, step: Step) -> None:
        self.steps.append(step)
        self.on_step(step)
