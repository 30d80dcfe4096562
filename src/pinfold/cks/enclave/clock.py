"""Trusted time (sections 5.1.4 and 8.4).

A deadline must never come late, and a wait must never end early. So deadlines follow `now`, which
takes the host's word that more time has passed, and waits follow `waited`, which does not.
"""

from pinfold.cks import timestamps
from pinfold.cks.enclave.outside import Host
from pinfold.common.encoding import Mutable, Record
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
    source: bytes = b""  # the run of the clock that gave the last reading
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


class Mark(Mutable):
    """An instance's last reading of its own clock, and the store's time then."""

    source: bytes = b""
    restarts: int = 0
    reading: int = 0
    now: int = 0
    waited: int = 0
    era: int = 0


class Clock:
    def __init__(
        self, platform: Platform, host: Host, rng: Random, mark: Mark, time_key: bytes | None
    ) -> None:
        self._platform, self._host, self._rng = platform, host, rng
        self._mark, self._time_key = mark, time_key

    def advance(self, time: Time) -> None:
        self._tick(time)
        if self._time_key and (not time.is_sure or time.now > time.asked + _ASK_EVERY):
            self._ask(time, self._time_key)
            self._note(time, self._mark.restarts, self._mark.reading)

    def follow(self, time: Time) -> None:
        """So that, if this instance comes to lead, it knows how much time has passed at least."""
        if time.now and (not self._mark.source or self._mark.era != time.era):
            self._note(time, *self._platform.clock())

    def _tick(self, time: Time) -> None:
        mark, (restarts, reading) = self._mark, self._platform.clock()
        same_run = bool(mark.source) and restarts == mark.restarts
        went_back = same_run and reading < mark.reading - _JITTER
        if mark.source:
            step = max(0, reading - mark.reading)
            time.waited = max(time.waited, mark.waited + step)
            time.now = max(time.now, mark.now + step if mark.era == time.era else 0)
        if same_run and not went_back:
            reading = max(reading, mark.reading)
        if not same_run or went_back or time.source != mark.source:
            if self._time_key:
                time.is_sure = False
            else:
                _set(time, self._host.wall_clock(), went_back=went_back)
        self._note(time, restarts, reading)
        time.source = mark.source

    def _note(self, time: Time, restarts: int, reading: int) -> None:
        mark = self._mark
        if not mark.source or restarts != mark.restarts or reading < mark.reading:
            mark.source = self._rng(8)
        mark.restarts, mark.reading = restarts, reading
        mark.now, mark.waited, mark.era = time.now, time.waited, time.era

    def _ask(self, time: Time, key: bytes) -> None:
        """The host may hold the answer back, so the round trip counts as having passed."""
        nonce, source, start = self._rng(timestamps.NONCE_SIZE), time.source, self._mark.reading
        told = timestamps.milliseconds(key, nonce, self._host.ask_time(nonce) or b"")
        self._tick(time)
        taken = self._mark.reading - start
        if told and source == time.source and 0 <= taken <= _ROUND_TRIP:
            _set(time, told + taken, went_back=False)
            time.waited, time.is_sure, time.asked = max(time.waited, told), True, time.now


def _set(time: Time, now: int, *, went_back: bool) -> None:
    if went_back or now < time.now - _DRIFT:
        time.now, time.era = now, time.era + 1
    time.now = max(time.now, now)
