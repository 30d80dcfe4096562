"""The `pinfold` design: operations counted while the real protocol runs."""

from dataclasses import dataclass
from functools import lru_cache

from msgspec.structs import replace

from pinfold.common.encoding import pack
from pinfold.common.randomness import Random, seeded
from pinfold.engines import new_engine
from pinfold.engines.meter import Counts
from pinfold.errors import DeviceUnavailable
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.models import staging
from pinfold.safetypin import baseline
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider_messages import FleetKeys, ProvenKeys
from pinfold.safetypin.testbed import Testbed, recover_bytes

Phases = dict[str, Counts]


@dataclass(frozen=True)
class Run:
    """One backup and its recovery."""

    hsms: list[Phases]  # the recovery, at each HSM that took part
    sealing: Counts  # the client's encryption, without PIN stretching or fetching keys
    ciphertext_size: int
    rounds: tuple[tuple[Counts, Counts], ...] = ()  # the same work as `hsms`, by round


class _Tap:
    """A link that notes what each kind of request costs its HSM."""

    def __init__(self, hsm: Hsm) -> None:
        self._hsm = hsm
        self._taken: list[tuple[type, Phases]] = []
        hsm.meter.take()

    def __call__(self, request: bytes) -> bytes:
        reply = self._hsm(request)
        self._taken.append((type(m.REQUEST.decode(request)), self._hsm.meter.take()))
        return reply

    def phases(self, *kinds: type) -> Phases:
        total: Phases = {}
        for kind, phases in self._taken:
            if kind in kinds:
                total |= {name: total.get(name, Counts()) + phases[name] for name in phases}
        return total

    def counts(self, *kinds: type) -> Counts:
        return sum(self.phases(*kinds).values(), Counts())


def _tap(bed: Testbed) -> list[_Tap]:
    taps = [_Tap(hsm) for hsm in bed.hsms]
    bed.links[:] = taps
    return taps


@lru_cache(maxsize=256)
def recovery(
    cluster: int, slots: int, slots_per_tag: int, log_entries: int, seed: int, generations: int = 1
) -> Run:
    """Of a series that reaches this many generations of keys, each of which is punctured.

    The fleet is just the cluster, since other HSMs have no part in the two rounds. The threshold
    changes neither an HSM's work nor a ciphertext's size.
    """
    parameters = Parameters.preset(
        "paper",
        hsms=cluster,
        cluster=cluster,
        slots=slots,
        slots_per_tag=slots_per_tag,
        generations=generations,
        pin_memory_kib=32,
    )
    bed = Testbed(parameters, seed=seed)
    engine = bed.client.engine
    for generation in range(generations):
        if generation:
            bed.provider.rotate()
        engine.meter.take()
        bed.backup("user", "123456", b"data")
    client = engine.meter.take()

    user = staging.buried(bed, "user", log_entries)
    taps = _tap(bed)
    if recover_bytes(user, "123456")[0] != b"data":
        raise RuntimeError("the metered recovery gave the wrong data")

    # Deriving slots on demand is key generation, which the rotation model prices.
    return Run(
        hsms=[tap.phases(m.Decrypt, m.Prepare, m.Commit) for tap in taps],
        sealing=client["location_hiding"] + client["puncturable"],
        ciphertext_size=len(pack(bed.provider.shelf.find("user").envelope)),
        rounds=tuple((tap.counts(m.Decrypt), tap.counts(m.Prepare, m.Commit)) for tap in taps),
    )


def key_slice(slots: int, slice_slots: int, seed: int) -> Counts:
    """One HSM's work to make one slice of its next key."""
    parameters = Parameters.preset("small", hsms=1, cluster=1, slots=slots, slice_slots=slice_slots)
    tap, lone = _lone_hsm(parameters, bytes(32), seeded(seed, "slice"))
    lone.fleet.insist(0, m.MakeSlots(generation=0, number=0), m.Slice)
    return tap.counts(m.MakeSlots)


def excuses(absent: int, seed: int) -> Counts:
    """What this many absent HSMs add to a log update, at each of the others."""

    def unplugged(_: bytes) -> bytes:
        raise DeviceUnavailable("unplugged")

    bed = Testbed(Parameters.preset("paper", hsms=64, cluster=1), seed=seed)
    taps = _tap(bed)
    bed.links[1 : 1 + absent] = [unplugged] * absent
    bed.provider.resume()
    bed.provider.log.submit([staging.decoy(bytes(32), 1)])
    bed.provider.run_epoch()
    return taps[0].counts(m.Excuse)


@lru_cache(maxsize=16)
def slot_key_bytes(slots: int, slots_per_tag: int, seed: int) -> tuple[int, int]:
    """What a client downloads from one HSM: of a whole key, and of one derived on demand.

    No whole key of the paper's size exists to commit to. Its offer is a real one from a small key,
    with each proof made as long as this many slots would make it.
    """

    def offer(*, slots: int, lazy: bool) -> FleetKeys:
        parameters = Parameters.preset(
            "paper",
            hsms=1,
            cluster=1,
            slots=slots,
            slots_per_tag=slots_per_tag,
            lazy=lazy,
            pin_memory_kib=32,
        )
        bed = Testbed(parameters, seed=seed)
        bed.backup("user", "123456", b"")
        series = bed.provider.shelf.find("user").envelope.binding.series
        return bed.provider.keys.offer(series, [(0, None)])

    (small,), (derived,) = offer(slots=16, lazy=False).offers, offer(slots=slots, lazy=True).offers
    if not isinstance(small, ProvenKeys):
        raise RuntimeError("the metered provider offered no proofs")
    proof = (bytes(32),) * (slots.bit_length() - 1)
    return len(pack(replace(small, proofs=(proof,) * slots_per_tag))), len(pack(derived))


def baseline_recovery(seed: int) -> Run:
    client, rng = new_engine(), seeded(seed)
    public, hsms = baseline.make_cluster([new_engine() for _ in range(baseline.CLUSTER)], 1, rng)
    hsms[0].meter.take()
    key = rng(32)
    backup = baseline.back_up(client, public, b"123456", key, rng)
    sealing = client.meter.take()["other"]
    if baseline.recover(client, public, hsms, backup, b"123456", rng) != key:
        raise RuntimeError("the metered recovery gave the wrong key")
    return Run([hsms[0].meter.take()], sealing, len(pack(backup)))


@lru_cache(maxsize=256)
def audit(hsms: int, insertions: int, audit_chunks: int, log_entries: int, seed: int) -> Counts:
    """One HSM's work in one log update."""
    parameters = Parameters.preset("paper", hsms=hsms, cluster=1, audit_chunks=audit_chunks)
    digests, steps = staging.insertions(insertions, log_entries, seed)
    tap, lone = _lone_hsm(parameters, digests[0], seeded(seed, "audit"))
    lone.update(digests, steps)
    return tap.counts(m.Propose, m.Audit, m.Accept)


def _lone_hsm(parameters: Parameters, digest: bytes, rng: Random) -> tuple[_Tap, staging.LoneHsm]:
    tap = _Tap(Hsm(Device(MemoryAnchor(), new_engine(), rng)))
    return tap, staging.LoneHsm(tap, parameters, digest, rng)
