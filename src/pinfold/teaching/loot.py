"""What a reader can do with stolen HSMs. All of it is offline, and none of it is logged."""

from collections.abc import Callable, Iterable

from pinfold.safetypin.client.backup import CONTENTS
from pinfold.safetypin.client.client import Client
from pinfold.safetypin.client.recovery import read_data
from pinfold.safetypin.envelope import Envelope
from pinfold.safetypin.lab.thief import Thief
from pinfold.teaching.views import Table


class Loot:
    """The secrets of some HSMs, with all that the provider stores."""

    def __init__(
        self,
        thief: Thief,
        envelope_of: Callable[[str], Envelope],
        cluster_of: Callable[[str, str], tuple[int, ...]],
        client: Client,
    ) -> None:
        self._thief, self._client = thief, client
        self._envelope_of, self._cluster_of = envelope_of, cluster_of
        self.hsms = tuple(thief.loot)

    def __repr__(self) -> str:
        return f"<Loot: the secrets of {len(self.hsms):,} HSMs>"

    def shares(self, user: str) -> Table:
        """How each outer share begins, when it is decrypted with each stolen key."""
        sealed = self._envelope_of(user)
        return Table(
            [
                {"share": at}
                | {
                    f"HSM {hsm}": self._thief.outer_share(sealed, hsm, at)[:4].hex()
                    for hsm in self.hsms
                }
                for at in range(len(sealed.outer.shares))
            ]
        )

    def open(self, user: str, pin: str) -> bytes | None:
        """The user's data, if this is the PIN and enough of its cluster's keys are here."""
        sealed = self._envelope_of(user)
        payload = self._thief.payload(sealed, self._cluster_of(user, pin))
        if payload is None:
            return None
        keys = CONTENTS.decode(payload).keys
        return b"".join(read_data(self._client.user(user), sealed.binding.serial, keys))

    def search(self, user: str, pins: Iterable[str]) -> str | None:
        """The first of these PINs that opens the backup."""
        return next((pin for pin in pins if self.open(user, pin) is not None), None)
