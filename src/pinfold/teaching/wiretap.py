"""Watching, and cutting, the links between a testbed's provider and its HSMs."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial

from pinfold.errors import DeviceUnavailable
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.testbed import Testbed
from pinfold.teaching.views import Table

_PURPOSES: dict[type, str] = {
    m.GetReport: "say which log and keys you have",
    m.DeriveKeys: "derive a backup's slot keys",
    m.DeriveBlocks: "derive part of your key tree",
    m.Propose: "pick the chunks that you will audit",
    m.Audit: "check a chunk; sign after the last",
    m.Excuse: "leave these absent HSMs out",
    m.Accept: "check the fleet's signature; take the digest",
    m.Decrypt: "decrypt your outer share",
    m.Prepare: "decrypt your inner share; plan the puncture",
    m.Commit: "puncture; then release the share",
}


@dataclass(frozen=True)
class Exchange:
    hsm: int
    request: bytes
    reply: bytes


class Wiretap:
    def __init__(self, bed: Testbed) -> None:
        self.cut: set[int] = set()
        self._hsms = bed.hsms
        self._heard: list[Exchange] = []
        bed.links[:] = [partial(self._relay, hsm) for hsm in range(len(bed.hsms))]

    def take(self) -> list[Exchange]:
        """What was answered since the last call."""
        heard, self._heard = self._heard, []
        return heard

    def _relay(self, hsm: int, request: bytes) -> bytes:
        if hsm in self.cut:
            raise DeviceUnavailable("unplugged")
        reply = self._hsms[hsm](request)
        self._heard.append(Exchange(hsm, request, reply))
        return reply


def summarise(exchanges: list[Exchange]) -> Table:
    """A row for each kind of request, in the order of their first use."""
    kinds: defaultdict[type, list[Exchange]] = defaultdict(list)
    for exchange in exchanges:
        kinds[type(m.REQUEST.decode(exchange.request))].append(exchange)
    rows = [
        {
            "request": kind.__name__,
            "meaning": _PURPOSES.get(kind, ""),
            "count": len(group),
            "bytes": sum(len(exchange.request) + len(exchange.reply) for exchange in group),
            "hsms": tuple(dict.fromkeys(exchange.hsm for exchange in group)),
        }
        for kind, group in kinds.items()
    ]
    return Table(rows, [] if rows else ["No HSM was asked anything."])
