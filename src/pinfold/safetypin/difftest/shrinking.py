"""Delta debugging: leave out ever smaller runs of items, for as long as the failure stays."""

from collections.abc import Callable, Sequence
from time import monotonic
from typing import TypeVar

from pinfold.errors import DeviceUnavailable

SECONDS = 30.0  # after which no more is tried

Item = TypeVar("Item")
Failure = TypeVar("Failure")


def shrink(
    failure: Failure,
    items_of: Callable[[Failure], Sequence[Item]],
    attempt: Callable[[list[Item]], Failure | None],
) -> Failure:
    """The last item is where it failed, and is kept. A failure may name fewer than were tried."""
    deadline, size = monotonic() + SECONDS, len(items_of(failure))
    while size:
        end, shrank = len(items_of(failure)) - 1, False
        while end > 0 and monotonic() < deadline:
            items, start = items_of(failure), max(0, end - size)
            try:
                smaller = attempt([*items[:start], *items[end:]])
            except DeviceUnavailable:  # it has crashed, and is on a port
                return failure
            if smaller:
                failure, shrank = smaller, True
            end = min(start, len(items_of(failure)) - 1)
        if size > 1 or not shrank:
            size //= 2
    return failure
