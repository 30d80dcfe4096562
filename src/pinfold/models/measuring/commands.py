"""The instructions of each request under QEMU, beside what the meter predicts for it.

A Python HSM lives through a short history, metered. A test build with the same random bytes is
then sent the same requests, and must give the same replies.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple, get_args

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.engines.meter import Counts, Op
from pinfold.errors import DeviceUnavailable, Refused
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.controls import Controls, seeded_stream
from pinfold.hardware.frames import Status
from pinfold.hardware.operations import Operation
from pinfold.hardware.targets import Target
from pinfold.models import staging
from pinfold.models.devices import Rates, Seconds
from pinfold.models.measuring import operations
from pinfold.models.measuring.bed import Bed
from pinfold.models.workload import LOG_ENTRIES
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.testbed import recover_bytes

CLUSTER, CHUNK_SIZE = 40, 3  # the paper's, which has 10,000 insertions for 3,100 HSMs
_KINDS = [kind.__name__ for kind in get_args(m.Request)]
_SEED = bytes(32)


@dataclass(frozen=True)
class Command:
    """The costliest request of one kind."""

    name: str
    instructions: int  # measured
    public_key: float  # predicted, as is the next
    symmetric: float
    counts: Mapping[Op, int]

    @property
    def predicted(self) -> float:
        return self.public_key + self.symmetric


class _Step(NamedTuple):
    request: bytes
    reply: bytes
    counts: Counts


class _Recorded:
    def __init__(self) -> None:
        self._hsm = Hsm(Device(MemoryAnchor(), new_engine(), seeded_stream(_SEED)))
        self.steps: list[_Step] = []

    def __call__(self, request: bytes) -> bytes:
        reply = self._hsm(request)
        self.steps.append(_Step(request, reply, sum(self._hsm.meter.take().values(), Counts())))
        return reply


def count_commands(target: Target, each: Mapping[str, float]) -> list[Command]:
    """On a process, which this wipes. `each` has the instructions of each of a profile's rates."""
    price = Rates(**{name: 1 / instructions for name, instructions in each.items()})
    found: dict[str, Command] = {}
    for history in (_in_a_fleet, _alone):
        target.restart(wipe=True)
        Controls(target.exchange).seed(_SEED)
        for request, reply, counts in history():
            kind = type(m.REQUEST.decode(request))
            if target.exchange(Status.REQUEST, request) != reply:
                raise Refused(f"{target.name} and the Python HSM differ at {kind.__name__}")
            took = operations.ask(target, Operation.LAST_REQUEST).instructions
            signs = isinstance(m.REPLY.decode(reply), m.Signature)
            name = kind.__name__ + signs * ", signing"
            if name not in found or took > found[name].instructions:
                parts = _predicted(price, kind, counts)
                found[name] = Command(name, took, parts.public_key, parts.symmetric, dict(counts))
    return [found[name] for kind in _KINDS for name in (kind, f"{kind}, signing") if name in found]


def uncounted(commands: list[Command]) -> list[str]:
    """The requests that neither history has."""
    names = [command.name for command in commands]
    return [kind for kind in _KINDS if kind not in names]


def _predicted(price: Rates, kind: type, counts: Counts) -> Seconds:
    return (price.in_batches() if kind in (m.MakeSlots, m.DeriveKeys) else price).price(counts)


def _in_a_fleet() -> list[_Step]:
    def unplugged(_: bytes) -> bytes:
        raise DeviceUnavailable("unplugged")

    parameters = Parameters.preset(
        "paper", hsms=CLUSTER, cluster=CLUSTER, generations=1, pin_memory_kib=32
    )
    bed = Bed(parameters, {0: (hsm := _Recorded())})
    bed.backup("user", "123456", b"data", Wishes(protect_salt=True))
    present, bed.links[1] = bed.links[1], unplugged
    recover_bytes(staging.buried(bed, "user", LOG_ENTRIES), "123456")
    bed.links[1] = present
    bed.provider.rotate()
    bed.provider.fleet.insist(0, m.Identify(bytes(32)), m.Identity)
    bed.change_roster(join=1, leave=[0])
    return hsm.steps


def _alone() -> list[_Step]:
    """Makes a slice of a whole key, and audits two chunks."""
    parameters = Parameters.preset("paper", hsms=2, cluster=1, lazy=False)
    digests, steps = staging.insertions(2 * CHUNK_SIZE, LOG_ENTRIES, 0)
    lone = staging.LoneHsm(hsm := _Recorded(), parameters, digests[0], seeded(0, "alone"))
    lone.fleet.insist(0, m.MakeSlots(generation=0, number=0), m.Slice)
    lone.update(digests, steps)
    return hsm.steps
