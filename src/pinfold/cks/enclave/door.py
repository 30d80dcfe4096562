"""The enclave's end of the channel. It opens each request once.

A channel key is never stored, and has a bounded life. So a request cannot be replayed after a
restart, or be held back for long, and the list of those that were seen stays small.
"""

from dataclasses import dataclass, field

import msgspec
from cryptography.hazmat.primitives.asymmetric import ec

from pinfold.cks import channel
from pinfold.cks.attestation import Report
from pinfold.cks.enclave.visit import Self
from pinfold.cks.errors import StaleQuote
from pinfold.errors import Refused

LIFE_MILLISECONDS = 600_000  # it is offered for the first half
MAX_SEEN = 2**14  # likewise
MAX_OPENINGS = 4  # or a busy store would remember every request of the last ten minutes


@dataclass
class _Opening:
    key: ec.EllipticCurvePrivateKey
    channel: channel.Channel
    evidence: bytes
    born: tuple[int, int]
    seen: set[int] = field(default_factory=set)

    def age(self, now: tuple[int, int]) -> float:
        """As a part of its life."""
        if now[0] != self.born[0]:
            return 1
        return max(abs(now[1] - self.born[1]) / LIFE_MILLISECONDS, len(self.seen) / MAX_SEEN)


class Door:
    def __init__(self, here: Self) -> None:
        self._here, self._openings = here, dict[bytes, _Opening]()

    def evidence(self) -> bytes:
        here, now = self._here, self.sweep()
        for opening in self._openings.values():
            if opening.age(now) < 0.5:
                return opening.evidence
        if len(self._openings) == MAX_OPENINGS:
            del self._openings[next(iter(self._openings))]
        key = channel.new_key(here.rng)
        report = Report(here.charter, channel.point_of(here.key), channel.point_of(key))
        said = msgspec.json.encode(report)
        opening = _Opening(key, channel.Channel(said), here.platform.quote(said), now)
        self._openings[opening.channel.header] = opening
        return opening.evidence

    def sweep(self) -> tuple[int, int]:
        """Forgets the keys whose life is over, and returns the clock's reading."""
        now = self._here.platform.clock()
        self._openings = {name: each for name, each in self._openings.items() if each.age(now) < 1}
        return now

    def open(self, request: bytes) -> tuple[bytes, bytes]:
        """The message, and the key to its reply."""
        if (opening := self._openings.get(request[: channel.HEADER_SIZE])) is None:
            raise StaleQuote("the request is for a quote that is no longer current")
        message, key = opening.channel.open(opening.key, request)
        if (mark := int.from_bytes(key[:11])) in opening.seen:
            raise Refused("the request is a replay")
        opening.seen.add(mark)
        return message, key
