"""Timing a device from the host's side of its link."""

from collections.abc import Callable
from functools import partial
from statistics import median

from pinfold.models import timing
from pinfold.models.measuring.profile import Reading

BATCHES = 5
_BATCH_SECONDS = 0.05
METHOD = f"The median of {BATCHES} batches, timed from the host, less the link's share."


def quickest(exchange: Callable[[], object]) -> float:
    """Seconds for an exchange in which the device does nothing."""
    return min(timing.seconds(exchange) for _ in range(4 * BATCHES))


def round_trips(exchange: Callable[[], object]) -> Reading:
    rate = timing.rate(exchange, batches=BATCHES, batch_seconds=_BATCH_SECONDS)
    return Reading("round_trip", "measured", rate.median, rate.low, rate.high)


def timed(
    operation: str,
    repeat: Callable[[int], object],
    overhead: float,
    *,
    most: int = 1,
    each: int = 1,
    note: str = "",
) -> Reading:
    """`repeat` is one exchange. It asks for up to `most` repetitions, of `each` operations."""
    times = 1
    while timing.seconds(partial(repeat, times)) < _BATCH_SECONDS and times < most:
        times = min(4 * times, most)
    spans = [timing.seconds(partial(repeat, times)) - overhead for _ in range(BATCHES)]
    if min(spans) <= 0:
        return Reading(operation, note="too quick to tell from the link's own time")
    rates = [times * each / span for span in spans]
    return Reading(operation, "measured", median(rates), min(rates), max(rates), note=note)
