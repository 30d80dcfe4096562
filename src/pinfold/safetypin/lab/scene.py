"""The lab's fleet, and its victims."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from random import Random

from pinfold.safetypin.client.backup import CONTENTS
from pinfold.safetypin.client.client import User
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.client.recovery import read_data
from pinfold.safetypin.envelope import Envelope, cluster_of
from pinfold.safetypin.errors import AttemptPending
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.series import Series
from pinfold.safetypin.testbed import HastyClient, Testbed, back_up_bytes, recover_bytes

PRESET = Parameters.preset(
    "paper",
    hsms=256,
    cluster=12,
    guesses=3,
    collections=1,
    pin_memory_kib=32,  # which makes a search for the PIN thousands of times quicker
    pin_passes=1,
)
LABEL = (
    f"lab (simulated, and weak on purpose): N = {PRESET.hsms}, n = {PRESET.cluster}, "
    f"t = {PRESET.threshold}, {PRESET.stolen} stolen, Argon2id at {PRESET.pin_memory_kib} KiB"
)


@dataclass(frozen=True)
class Victim:
    """An attack may read `pin` and `data` only to score itself, unless it says otherwise."""

    user: User
    pin: str
    data: bytes
    envelope: Envelope
    salt_envelope: Envelope | None

    @property
    def series(self) -> Series:
        return self.envelope.binding.series

    def is_opened_by(self, payload: bytes | None) -> bool:
        keys = CONTENTS.decode(payload).keys if payload else ()
        return b"".join(read_data(self.user, self.envelope.binding.serial, keys)) == self.data


class Scene:
    def __init__(self, pins: int, trials: int, seed: int, say: Callable[[str], object]) -> None:
        self.pins = [str(pin).zfill(len(str(pins - 1))) for pin in range(pins)]
        self.trials, self.say, self._seed = trials, say, seed
        self.dice = Random(seed)
        self._victims = 0

    @cached_property
    def bed(self) -> Testbed:
        self.say(f"Setting up {PRESET.hsms} simulated HSMs.")
        return Testbed(PRESET, seed=self._seed)

    def victims(
        self, wishes: Wishes | None = None, pins: Sequence[str] = (), bed: Testbed | None = None
    ) -> list[Victim]:
        """One for each trial, with a PIN drawn evenly. No attack looks at how they fetch keys."""
        bed, made = bed or self.bed, []
        bed.provider.resume()
        for _ in range(self.trials):
            self._victims += 1
            name, pin = f"user {self._victims}", self.dice.choice(pins or self.pins)
            user, data = bed.new_client(name, HastyClient).user(name), self.dice.randbytes(32)
            back_up_bytes(user, pin, data, wishes)
            item = bed.provider.shelf.find(name)
            made.append(Victim(user, pin, data, item.envelope, item.salt_envelope))
        return made

    def cluster(self, series: Series, pin: str, hidden_salt: bytes = b"") -> tuple[int, ...]:
        return cluster_of(
            self.bed.client.engine, self.bed.at_setup, series, pin.encode(), hidden_salt
        )

    def clusters(self, series: Series, pins: Sequence[str] = ()) -> Iterator[tuple[int, ...]]:
        """Anyone can work out which HSMs each PIN would pick, if the salt is public."""
        return (self.cluster(series, pin) for pin in pins or self.pins)

    def random_hsms(self, count: int = PRESET.stolen) -> list[int]:
        return self.dice.sample(range(PRESET.hsms), count)


def begin_recoveries(bed: Testbed, victims: Sequence[Victim]) -> None:
    """Takes each victim as far as a logged attempt at their PIN, with all in one epoch."""
    bed.connection.batching = True
    for _ in range(2 if victims[0].salt_envelope else 1):
        for victim in victims:
            with suppress(AttemptPending):
                recover_bytes(victim.user, victim.pin)
        bed.provider.run_epoch()
    bed.connection.batching = False
