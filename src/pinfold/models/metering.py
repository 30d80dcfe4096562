"""The `pinfold` design: operations counted while the real protocol runs.

A log of 10^8 entries would take hours to build. An HSM sees nothing of a log but the paths that
it is sent, so decoy entries make each such path as long as it would be in a log of that size.
"""

from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import log2

from msgspec.structs import replace

from pinfold.common.encoding import pack
from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.engines.meter import Counts
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.primitives import multisig
from pinfold.primitives.merkle_dictionary import Dictionary, Entry, Insertion
from pinfold.safetypin import baseline, log_update
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import identifier_of
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.log_update import Update
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.signing import collect
from pinfold.safetypin.provider_messages import FleetKeys, ProvenKeys
from pinfold.safetypin.roster import Config
from pinfold.safetypin.testbed import Testbed, recover_bytes

Phases = dict[str, Counts]


@dataclass(frozen=True)
class Run:
    """One backup and its recovery."""

    hsms: list[Phases]  # the recovery, at each HSM that took part
    sealing: Counts  # the client's encryption, without PIN stretching or fetching keys
    ciphertext_size: int


def _path_length(log_entries: int) -> int:
    """An entry's mean depth in a trie of random identifiers."""
    return round(log2(log_entries) + 1.33)


def _decoy(identifier: bytes, depth: int) -> Entry:
    """An entry that parts from `identifier` only at this depth, and so pushes it that far down."""
    return Entry((int.from_bytes(identifier) ^ 1 << 256 - depth).to_bytes(32), bytes(32))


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

    user = bed.user("user")
    identifier = identifier_of(engine, user.account, period=0, number=0)
    bed.provider.log.submit([_decoy(identifier, _path_length(log_entries))])
    for hsm in bed.hsms:
        hsm.meter.take()
    if recover_bytes(user, "123456")[0] != b"data":
        raise RuntimeError("the metered recovery gave the wrong data")

    # Deriving slots on demand is key generation, which the rotation model prices.
    shared = ("keygen", "audit")
    hsms = [{k: v for k, v in hsm.meter.take().items() if k not in shared} for hsm in bed.hsms]
    sealing = client["location_hiding"] + client["puncturable"]
    return Run(hsms, sealing, len(pack(bed.provider.shelf.find("user").envelope)))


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
    """One HSM's work in one log update. A single key stands in for the sum of the fleet's."""
    engine, rng = new_engine(), seeded(seed, "audit")
    parameters = Parameters.preset("paper", hsms=hsms, cluster=1, audit_chunks=audit_chunks)
    hsm = Hsm(Device(MemoryAnchor(), new_engine(), rng))
    fleet, deployment = Fleet(lambda _: hsm), rng(16)
    fleet_secret, fleet_key = multisig.keygen(engine, rng)
    digests, steps = _insertions(insertions, log_entries, seed)
    config = Config(0, hsms, hsms, parameters.quorum, bytes(32), fleet_key, bytes(32))
    fleet.insist(0, m.Generate(deployment, 0, parameters, authority_key=bytes(33)), m.Done)
    fleet.insist(0, m.Enrol(config, m.Head(epoch=1, digest=digests[0])), m.Done)
    hsm.meter.take()

    ends = log_update.chunk_ends(insertions, min(hsms, insertions))
    proofs = [steps[start:end] for start, end in pairwise(ends)]
    root, chunks = log_update.commit(engine, [digests[end] for end in ends], proofs)
    update = Update(2, 0, 0, digests[0], digests[-1], root, len(chunks))
    if not collect(fleet, [0], update, chunks):
        raise RuntimeError("the metered HSM refused an honest log update")
    statement = log_update.statement(engine, deployment, update)
    fleet.insist(0, m.Accept(update, multisig.sign(engine, fleet_secret, statement)), m.Done)
    return hsm.meter.take()["audit"]


@lru_cache(maxsize=1)
def _insertions(
    count: int, log_entries: int, seed: int
) -> tuple[list[bytes], tuple[Insertion, ...]]:
    """Random entries go into a padded log. Returns each digest on the way, and each proof."""
    rng, depth = seeded(seed, "entries"), _path_length(log_entries)
    entries = [Entry(rng(32), rng(32)) for _ in range(count)]
    decoys = {_decoy(entry.identifier, at) for entry in entries for at in (depth - 1, depth)}
    log = Dictionary(new_engine()).extended(decoys)
    digests, steps = [log.digest()], []
    for entry in entries:
        log, (step,) = log.extended_with_proof([entry])
        digests.append(log.digest())
        steps.append(step)
    return digests, tuple(steps)
