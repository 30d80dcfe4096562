"""What `--set` can change. The defaults are the paper's, apart from those from `seed` on."""

from dataclasses import dataclass

from pinfold.common.settings import real, whole


@dataclass(frozen=True)
class Inputs:
    round_trip_ms: float = real(50, 0, 2000, "network: time of a round trip")
    seed: int = whole(0, 0, 2**32, "seed of the requests, and of Table 2's stores")
    runs: int = whole(3, 1, 100, "timed runs of each kind")
    operations: int = whole(1024, 1, 1_000_000, "requests in each run, for throughput")
    users: int = whole(10_000, 100, 1_000_000, "users that are made, for memory")
