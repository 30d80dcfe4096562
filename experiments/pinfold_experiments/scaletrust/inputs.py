"""What `--set` can change. The defaults are the paper's, apart from those from `requests` on."""

from dataclasses import dataclass

from pinfold.common.settings import real, whole

MIB = 2**20


@dataclass(frozen=True)
class Inputs:
    storage_mib: float = real(1.99, 0.1, 4096, "published room for keys in the Luna A700")
    large_storage_mib: float = real(32, 0.1, 4096, "the same, in the HSM that is priced")
    partitions: int = whole(100, 1, 10**6, "published partitions of that HSM")
    hsm_usd: float = real(36_000, 1, 10**7, "its published price")
    tenants: int = whole(100_000, 100, 10**9, "tenants that are priced, each with an RSA key")
    requests: int = whole(96, 1, 20_000, "requests in a timed run, shared among its clients")
    runs: int = whole(1, 1, 100, "timed runs of each system, at each load")
    vhsms: int = whole(4, 1, 32, "tenants whom those clients belong to, each with its keys")
    pairs: int = whole(11, 1, 10_000, "timed pairs of simultaneous signatures")


LOAD = ("requests", "runs", "vhsms")
