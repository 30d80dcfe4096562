"""A simulated deployment that a reader drives one step at a time."""

from collections.abc import Iterable
from itertools import count

from pinfold.common.encoding import pack
from pinfold.common.pins import canonical_pin
from pinfold.errors import InputError
from pinfold.hardware.block_store import MemoryStore
from pinfold.safetypin.client import transparency
from pinfold.safetypin.client.client import Client, User
from pinfold.safetypin.envelope import Envelope, cluster_of
from pinfold.safetypin.lab.thief import Thief
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.results import AuditResult
from pinfold.safetypin.testbed import Testbed, back_up_bytes, recover_bytes
from pinfold.teaching import fleet_pictures
from pinfold.teaching.indices import indices
from pinfold.teaching.loot import Loot
from pinfold.teaching.proposal import Proposal, propose
from pinfold.teaching.steps import Steps
from pinfold.teaching.views import Picture, Table
from pinfold.teaching.wiretap import Wiretap, summarise


class Sandbox:
    """The real client, provider and HSMs, in memory. The same seed gives the same run."""

    def __init__(self, parameters: Parameters, *, seed: int = 0) -> None:
        if not isinstance(parameters, Parameters):
            raise InputError("a sandbox takes Parameters; make them with Parameters.preset")
        self.parameters = parameters
        self._bed = Testbed(parameters, seed=seed)
        self._bed.provider.resume()
        self._tap = Wiretap(self._bed)
        self._serials = count()
        self._new_phones: dict[str, Client] = {}

    @classmethod
    def toy(cls, hsms: int = 64, cluster: int = 8, *, seed: int = 0, **changes: int) -> "Sandbox":
        """One that is quick and weak: three guesses, small keys, and a cheap hash of the PIN."""
        weak = {"guesses": 3, "slots": 64, "pin_memory_kib": 32, "pin_passes": 1}
        parameters = Parameters.preset("small", hsms=hsms, cluster=cluster, **weak | changes)
        return cls(parameters, seed=seed)

    def __repr__(self) -> str:
        chosen = self.parameters
        return f"<Sandbox: N = {chosen.hsms}, n = {chosen.cluster}, t = {chosen.threshold}>"

    # A user

    def back_up(self, user: str, pin: str, data: bytes) -> None:
        """From a phone that is then lost, with all that it knew."""
        if not isinstance(data, bytes):
            raise InputError('the data must be bytes, such as b"hello"')
        back_up_bytes(self._phone().user(user), pin, data)
        self._new_phones.pop(user, None)

    def attempt(self, user: str, pin: str) -> Steps:
        """Logs a guess from the user's new phone. The result takes the other steps."""
        return Steps(self._on_new_phone(user), canonical_pin(pin), self.cluster(user, pin))

    def recover(self, user: str, pin: str) -> bytes:
        """Every step at once."""
        return recover_bytes(self._on_new_phone(user), pin)[0]

    # Anyone

    def cluster(self, user: str, pin: str) -> tuple[int, ...]:
        """The HSMs that a PIN picks, in order, under the public salt of the user's backup."""
        series, bed = self._envelope(user).binding.series, self._bed
        return cluster_of(bed.client.engine, bed.at_setup, series, canonical_pin(pin))

    def audit(self, user: str) -> AuditResult:
        """Replays the public log, and lists the user's attempts."""
        client = self._bed.client
        return transparency.audit(client, MemoryStore(), client.user(user).account)

    # The provider

    def stored(self, user: str) -> Table:
        """The parts of the user's envelope, which is the paper's recovery ciphertext."""
        sealed = self._envelope(user)
        parts = [
            ("binding", "account, salt and guess limit", "anyone", pack(sealed.binding)),
            ("outer shares", "transport key, split", "one HSM each", pack(sealed.outer.shares)),
            ("inner layer", "second secret, split", "the transport key", sealed.outer.sealed),
            ("payload", "key of the data", "the second secret", sealed.payload),
        ]
        return Table(
            [
                {"part": part, "holds": holds, "opened by": key, "bytes": len(data)}
                for part, holds, key, data in parts
            ]
        )

    def messages(self) -> Table:
        """What the HSMs have been asked since the last call."""
        return summarise(self._tap.take())

    def unplug(self, hsms: Iterable[int]) -> None:
        self._tap.cut.update(self._hsms(hsms))
        self._bed.provider.resume()

    def plug_in(self) -> None:
        """Brings every HSM back. Each catches up with the log, and with punctures that it owes."""
        self._tap.cut.clear()
        self._bed.provider.resume()

    def propose(self, *, forged: bool, stolen: Iterable[int] = (), seed: int = 0) -> Proposal:
        """Puts a log update to a copy of the whole fleet, so that this one stays as it is."""
        return propose(self._bed.copy(f"proposal {seed}"), forged, self._hsms(stolen))

    # A thief

    def steal(self, hsms: Iterable[int]) -> Loot:
        """Copies the secrets that these HSMs hold now. They go on working."""
        bed = self._bed
        store = MemoryStore()
        store.blocks = dict(bed.store.blocks)
        return Loot(Thief(bed, self._hsms(hsms), [store]), self._envelope, self.cluster, bed.client)

    # Pictures

    def draw(self, cluster: Iterable[int] = (), stolen: Iterable[int] = ()) -> Picture:
        """The fleet, with a cluster, the stolen HSMs and those that are unplugged."""
        return fleet_pictures.fleet(
            self.parameters, self._hsms(cluster), self._hsms(stolen), self._tap.cut
        )

    def draw_thefts(self, user: str, pin: str, *, trials: int = 20) -> Picture:
        """How often HSMs that are stolen at random open a backup, for a thief with the PIN."""
        return fleet_pictures.thefts(
            self.parameters, lambda hsms: self.steal(hsms).open(user, pin) is not None, trials
        )

    def _phone(self) -> Client:
        return self._bed.new_client(f"phone {next(self._serials)}")

    def _on_new_phone(self, user: str) -> User:
        if user not in self._new_phones:
            self._new_phones[user] = self._phone()
        return self._new_phones[user].user(user)

    def _envelope(self, user: str) -> Envelope:
        return self._bed.provider.shelf.find(user).envelope

    def _hsms(self, hsms: Iterable[int]) -> list[int]:
        return indices(hsms, self.parameters.hsms, "the HSMs")
