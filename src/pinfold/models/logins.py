"""What Larch's logins cost: measured on one user and one log in memory, and priced on a network."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import ClassVar

from pinfold.engines.fast import FastEngine
from pinfold.larch.client import fido2, passwords
from pinfold.larch.client.journal import PasswordEntry
from pinfold.larch.client.logins import Logins
from pinfold.larch.statements import SIGNED_SIZE
from pinfold.larch.testbed import Exchange, Testbed
from pinfold.models.timing import seconds

_TOTP_SECRET = "JBSWY3DPEHPK3PXP"
_LOG = (0,)  # the only quorum


@dataclass(frozen=True)
class Cost:
    """Of both parties, which take turns on one core."""

    seconds: float
    exchanges: tuple[Exchange, ...]

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.seconds + other.seconds, self.exchanges + other.exchanges)

    @property
    def log_seconds(self) -> float:
        return sum(exchange.seconds for exchange in self.exchanges)

    @property
    def egress(self) -> int:
        """Bytes from the log."""
        return sum(exchange.received for exchange in self.exchanges)

    @property
    def traffic(self) -> int:
        """Bytes both ways."""
        return self.egress + sum(exchange.sent for exchange in self.exchanges)


def middle(costs: Sequence[Cost]) -> Cost:
    """The run of median time. Of two, it is the slower."""
    return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]


@dataclass(frozen=True)
class Network:
    """Nothing overlaps: neither the two directions, nor a transfer and a computation."""

    round_trip_ms: float
    mbit_per_s: float

    def transfer(self, size: float) -> float:
        return 8 * size / (1e6 * self.mbit_per_s)

    def seconds(self, cost: Cost) -> float:
        return len(cost.exchanges) * self.round_trip_ms / 1000 + self.transfer(cost.traffic)


class Accounts:
    """Fills a vault with accounts, and logs in to the first of each method."""

    FIRST, ORIGIN = "site 0", "https://example.com"
    LOGIN: ClassVar = {"challenge": "A" * 43}

    def __init__(self, vault: Logins) -> None:
        self.vault, self._passwords, self._totp = vault, 0, 0

    def add_fido2(self) -> None:
        user = {"id": "AAAA", "name": "user"}
        options = {"rp": {}, "user": user, "pubKeyCredParams": [], **self.LOGIN}
        self.vault.add_fido2(options, self.ORIGIN)

    def grow_passwords(self, count: int) -> None:
        while self._passwords < count:
            self.vault.add_password(f"site {self._passwords}")
            self._passwords += 1

    def grow_totp(self, count: int) -> None:
        while self._totp < count:
            self.vault.add_totp(f"site {self._totp}", _TOTP_SECRET)
            self._totp += 1

    def fido2(self) -> None:
        self.vault.fido2(self.LOGIN, self.ORIGIN)

    def password(self) -> None:
        self.vault.password(self.FIRST)

    def totp(self) -> None:
        self.vault.totp(self.FIRST)


class User(Accounts):
    """A user of a testbed's log. Each measurement leaves out `warm_up` runs that come first."""

    def __init__(
        self, *, presignatures: int = 10, engine: str = "fast", seed: int = 0, warm_up: int = 1
    ) -> None:
        FastEngine.prefer_kernels()
        self.bed = Testbed(presignatures=presignatures, engine=engine, seed=seed)
        self._warm_up = warm_up
        super().__init__(self.bed.device)

    def cost(self, action: Callable[[], object]) -> Cost:
        self.bed.exchanges.clear()
        return Cost(seconds(action), tuple(self.bed.exchanges))

    def costs(self, action: Callable[[], object], runs: int) -> list[Cost]:
        return [self.cost(action) for _ in range(self._warm_up + runs)][self._warm_up :]

    def totp_costs(self, runs: int) -> tuple[list[Cost], list[Cost]]:
        """Of the offline phase, and of the online one."""
        phases = [self.vault.prepare_totp, self.totp] * (self._warm_up + runs)
        costs = list(map(self.cost, phases))[2 * self._warm_up :]
        return costs[::2], costs[1::2]

    def fido2_prover_seconds(self, runs: int) -> float:
        session = self.bed.device.session()
        return self._median(lambda: fido2.prove(session, bytes(SIGNED_SIZE), _LOG), runs)

    def password_prover_seconds(self, runs: int) -> float:
        session = self.bed.device.session()
        ids = sorted(account.id for account in session.journal.live(PasswordEntry))
        return self._median(lambda: passwords.prove(session, ids, ids[0], _LOG), runs)

    def _median(self, action: Callable[[], object], runs: int) -> float:
        return median(cost.seconds for cost in self.costs(action, runs))
