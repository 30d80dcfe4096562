"""Fleet sizes and dollars (Figure 12 and Table 14)."""

from math import ceil

from pinfold.common.numbers import YEAR
from pinfold.models.devices import SOLOKEY, Device


def scaled_rate(solokey_rate: float, device: Device) -> float:
    """The paper's estimate for another device: faster in proportion to its multiplications."""
    return solokey_rate * device.multiplications_per_second / SOLOKEY.multiplications_per_second


def share_rate(recoveries_per_year: float, cluster: int) -> float:
    """The shares a second that the whole fleet must serve."""
    return recoveries_per_year * cluster / YEAR


def fleet_size(recoveries_per_year: float, cluster: int, shares_per_second: float) -> int:
    """The fewest HSMs that carry the load, at that rate each, and can form a cluster."""
    return max(cluster, ceil(share_rate(recoveries_per_year, cluster) / shares_per_second))


def yearly_recoveries(hsms: float, cluster: int, shares_per_second: float) -> float:
    return hsms * shares_per_second * YEAR / cluster


def yearly_storage_usd(users: float, gigabytes_each: float, usd_per_gigabyte_month: float) -> float:
    return users * gigabytes_each * usd_per_gigabyte_month * 12
