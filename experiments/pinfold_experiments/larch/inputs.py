"""What `--set` can change. The defaults are the paper's, apart from those from `seed` on."""

from dataclasses import dataclass

from pinfold.common.settings import real, whole
from pinfold.models.logins import Network

KIB, MIB, GIB = 2**10, 2**20, 2**30


@dataclass(frozen=True)
class Inputs:
    round_trip_ms: float = real(20, 0, 2000, "network: time of a round trip")
    mbit_per_s: float = real(100, 0.1, 100_000, "network: bandwidth")
    core_usd_min: float = real(0.0425, 0.0001, 10, "published price of a core for an hour, lowest")
    core_usd_max: float = real(0.085, 0.0001, 10, "the same, highest")
    egress_usd_min: float = real(0.05, 0, 10, "published price of a GiB from the log, lowest")
    egress_usd_max: float = real(0.09, 0, 10, "the same, highest")
    seed: int = whole(0, 0, 2**32, "seed of the keys and the proofs")
    runs: int = whole(3, 1, 100, "timed logins at each size, after one that is not timed")
    logins: int = whole(100, 2, 7_500, "FIDO2 logins over which the log's store is measured")


NETWORK = ("round_trip_ms", "mbit_per_s")
PRICES = ("core_usd_min", "core_usd_max", "egress_usd_min", "egress_usd_max")
TIMING = ("seed", "runs")


def network(inputs: Inputs) -> Network:
    return Network(inputs.round_trip_ms, inputs.mbit_per_s)


@dataclass(frozen=True)
class Prices:
    core_hour: float
    gib: float

    def of(self, log_seconds: float = 0, egress: float = 0) -> float:
        return log_seconds / 3600 * self.core_hour + egress / GIB * self.gib


def prices(inputs: Inputs) -> dict[str, Prices]:
    return {
        "lowest": Prices(inputs.core_usd_min, inputs.egress_usd_min),
        "highest": Prices(inputs.core_usd_max, inputs.egress_usd_max),
    }
