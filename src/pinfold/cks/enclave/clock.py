"""Trusted time (sections 5.1.4 and 8.4).

A deadline must never come late, and a wait must never end early. So deadlines follow `now`, which
takes the host's word that more time has passed, and waits follow `waited`, which does not.
"""

from pinfold.cks import timestamps
from pinfold.cks.enclave.outside import Host
from pinfold.common.encoding import Mutable, Record, pack
from pinfold.common.randomness import Random
from pinfold.hardware.enclave.inside import Platform

_JITTER = 1000  # milliseconds by which a reading may fall short of the last
_DRIFT = 60_000  # between two clocks that are both right
_ROUND_TRIP = 10_000  # to the time server, at most
_ASK_EVERY = 3_600_000


class Deadline(Record):
    due: int
    era: int


class Time(Mutable):
    """In milliseconds."""

    now: int = 0
    waited: int = 0
    era: int = 0  # a new one starts when time has gone back, and ends every deadline
    is_sure: bool = True  # false while only the time server could say how much has passed
    source: bytes = b""  # the clock that gave the last reading
    reading: int = 0
    asked: int = 0

    def deadline(self, seconds: int) -> Deadline:
        return Deadline(self.now + 1000 * seconds, self.era)

    def doubt(self, deadline: Deadline) -> str:
        """Why the deadline may have passed; empty if it has not."""
        if deadline.era != self.era:
            return "counts as expired, since the store's clock has gone back; set it again"
        if self.now >= deadline.due:
            return "has expired"
        return "" if self.is_sure else "may have expired, and the time server does not answer"


class Clock:
    def __init__(
        self, platform: Platform, host: Host, rng: Random, own: bytes, time_key: bytes | None
    ) -> None:
        self._platform, self._host, self._rng = platform, host, rng
        self._own, self._time_key = own, time_key

    def advance(self, time: Time) -> None:
        self._tick(time)
        if self._time_key and (not time.is_sure or time.now > time.asked + _ASK_EVERY):
            self._ask(time, self._time_key)

    def _tick(self, time: Time) -> None:
        restarts, reading = self._platform.clock()
        source = pack((self._own[-16:], restarts))
        if source == time.source and reading >= time.reading - _JITTER:
            step = max(0, reading - time.reading)
            time.now, time.waited = time.now + step, time.waited + step
            time.reading += step
            return
        if self._time_key:
            time.is_sure = False
        else:
            _set(time, self._host.wall_clock(), went_back=source == time.source)
        time.source, time.reading = source, reading

    def _ask(self, time: Time, key: bytes) -> None:
        """The host may hold the answer back, so the round trip counts as having passed."""
        nonce, source, start = self._rng(timestamps.NONCE_SIZE), time.source, time.reading
        told = timestamps.milliseconds(key, nonce, self._host.ask_time(nonce) or b"")
        self._tick(time)
        if told and source == time.source and 0 <= (taken := time.reading - start) <= _ROUND_TRIP:
            _set(time, told + taken, went_back=False)
            time.waited, time.is_sure, time.asked = max(time.waited, told), True, time.now


def _set(time: Time, now: int, *, went_back: bool) -> None:
    if went_back or now < time.now - _DRIFT:
        time.now, time.era = now, time.era + 1
    time.now = max(time.now, now)
