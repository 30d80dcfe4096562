"""What a user asks a log to enforce (section 9). It is all about what the log sees anyway."""

from bisect import bisect_right
from collections.abc import Sequence
from ipaddress import ip_address, ip_network
from math import inf
from typing import Annotated

from msgspec import Meta
from msgspec.structs import force_setattr

from pinfold.common.encoding import Record
from pinfold.common.moments import moment
from pinfold.common.numbers import DAY, HOUR, YEAR, check_whole, counted
from pinfold.errors import InputError
from pinfold.larch.errors import PolicyRefused

MAX_RATE = 10_000
MAX_NETWORKS = 100


class Policy(Record, kw_only=True):
    """A change that allows more waits out the objection period. One that allows less does not."""

    objection_seconds: int = 7 * DAY
    logins_per_hour: int | None = None
    logins_per_day: int | None = None
    networks: Annotated[tuple[str, ...], Meta(max_length=MAX_NETWORKS)] = ()  # none for anywhere
    keep_days: int | None = None  # after which records are deleted

    def __post_init__(self) -> None:
        check_whole("objection_seconds", self.objection_seconds, 0, 100 * YEAR)
        for name in ("logins_per_hour", "logins_per_day"):
            if getattr(self, name) is not None:
                check_whole(name, getattr(self, name), 0, MAX_RATE)
        if self.keep_days is not None:
            check_whole("keep_days", self.keep_days, 1, 36_500)
        if not isinstance(self.networks, tuple | list) or len(self.networks) > MAX_NETWORKS:
            raise InputError(f"networks is a list of at most {MAX_NETWORKS}")
        force_setattr(self, "networks", tuple(map(_canonical_network, self.networks)))

    def allows_more_than(self, other: "Policy") -> bool:
        """In any respect. Records that are kept for less time let a thief's logins go unseen."""
        return (
            self.objection_seconds < other.objection_seconds
            or _or_unlimited(self.logins_per_hour) > _or_unlimited(other.logins_per_hour)
            or _or_unlimited(self.logins_per_day) > _or_unlimited(other.logins_per_day)
            or _or_unlimited(self.keep_days) < _or_unlimited(other.keep_days)
            or (bool(other.networks) and not set() < set(self.networks) <= set(other.networks))
        )


def admit(policy: Policy, address: str, recent: Sequence[int], now: int) -> list[int]:
    """Raises PolicyRefused, or returns the times of the logins that count from now on."""
    if policy.networks and not _is_within(address or "127.0.0.1", policy.networks):
        raise PolicyRefused(f"your policy allows no login from {address or 'this machine'}")
    counting = 0
    for limit, span, unit in (
        (policy.logins_per_day, DAY, "a day"),
        (policy.logins_per_hour, HOUR, "an hour"),
    ):
        if limit is None:
            continue
        counting = max(counting, limit)
        if len(recent) - bisect_right(recent, now - span) >= limit:
            resume = f"; they resume at {moment(recent[-limit] + span)}" if limit else ""
            raise PolicyRefused(f"your policy allows {counted(limit, 'login')} {unit}{resume}")
    return sorted([*recent, now])[-counting:] if counting else []


def _or_unlimited(limit: int | None) -> float:
    return inf if limit is None else limit


def _canonical_network(text: str) -> str:
    try:
        return str(ip_network(str(text).strip(), strict=False))
    except ValueError:
        raise InputError(f"{text!r:.60} is not a network, such as 192.0.2.0/24") from None


def _is_within(address: str, networks: Sequence[str]) -> bool:
    try:
        parsed = ip_address(address)
    except ValueError:
        return False
    parsed = getattr(parsed, "ipv4_mapped", None) or parsed
    return any(parsed in ip_network(network) for network in networks)
