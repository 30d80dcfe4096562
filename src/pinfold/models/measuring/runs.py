"""Audits and recoveries by the real protocol, timed at the links to the devices."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter

from pinfold.common.randomness import seeded
from pinfold.errors import DeviceUnavailable, Refused
from pinfold.hardware.link import Link
from pinfold.models import staging, timing
from pinfold.models.measuring.bed import Bed
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.testbed import recover_bytes

_ROUND_TWO = (m.Prepare, m.Commit)


@dataclass(frozen=True)
class Recovery:
    """Seconds. The rounds are at the device that was slowest over both."""

    save: float  # a whole backup, with the devices' making of its slot keys
    round_one: float
    round_two: float
    prepare: float  # the part of round two that decrypts and punctures, and writes nothing
    cluster: float  # for each step, from the first device's request to the last one's reply

    @property
    def slowest(self) -> float:
        return self.round_one + self.round_two


class _Clocked:
    """A link that notes when each request began and ended."""

    def __init__(self, link: Link) -> None:
        self._link, self.concurrent = link, getattr(link, "concurrent", False)
        self.spans: defaultdict[type, list[tuple[float, float]]] = defaultdict(list)

    def __call__(self, request: bytes) -> bytes:
        kind, start = type(m.REQUEST.decode(request)), perf_counter()
        try:
            reply = self._link(request)
        except DeviceUnavailable as error:
            raise _Lost(str(error)) from None
        self.spans[kind].append((start, perf_counter()))
        return reply

    def seconds(self, *kinds: type) -> float:
        return sum(end - start for kind in kinds for start, end in self.spans[kind])


class _Lost(Refused):
    """A fleet would go on without the device, and the times would be of fewer than they say."""


def audits(
    link: Link, chunks: int, sizes: Sequence[int], log_entries: int, seed: int
) -> list[float]:
    """A blank device's seconds in one update for each size, of `chunks` chunks that long."""
    parameters = Parameters.preset("paper", hsms=chunks, cluster=1, audit_chunks=chunks)
    digests, steps = staging.insertions(chunks * sum(sizes), log_entries, seed)
    clocked, end, seconds = _Clocked(link), 0, []
    lone = staging.LoneHsm(clocked, parameters, digests[0], seeded(seed, "audit"))
    for size in sizes:
        start, end = end, end + chunks * size
        clocked.spans.clear()
        lone.update(digests[start : end + 1], steps[start:end])
        seconds.append(clocked.seconds(m.Propose, m.Audit, m.Accept))
    return seconds


def recoveries(
    links: Sequence[Link], slots: int, slots_per_tag: int, log_entries: int, seed: int, times: int
) -> list[Recovery]:
    """Blank devices become a fleet that is one cluster. Each recovery meets a fresh key."""
    parameters = Parameters.preset(
        "paper",
        hsms=len(links),
        cluster=len(links),
        slots=slots,
        slots_per_tag=slots_per_tag,
        generations=1,
        pin_memory_kib=32,
    )
    clocked, found = [_Clocked(link) for link in links], []
    bed = Bed(parameters, dict(enumerate(clocked)), seed)
    for number in range(times):
        if number:
            bed.provider.rotate()
        name = f"user{number}"
        save = timing.seconds(partial(bed.backup, name, "123456", b"data"))
        user = staging.buried(bed, name, log_entries)
        for link in clocked:
            link.spans.clear()
        if recover_bytes(user, "123456")[0] != b"data":
            raise Refused("the timed recovery gave the wrong data")
        slowest = max(clocked, key=lambda link: link.seconds(m.Decrypt, *_ROUND_TWO))
        cluster = sum(_span(clocked, kind) for kind in (m.Decrypt, *_ROUND_TWO))
        one, two = slowest.seconds(m.Decrypt), slowest.seconds(*_ROUND_TWO)
        found.append(Recovery(save, one, two, slowest.seconds(m.Prepare), cluster))
    return found


def _span(links: Sequence[_Clocked], kind: type) -> float:
    moments = [moment for link in links for span in link.spans[kind] for moment in span]
    return max(moments) - min(moments)
