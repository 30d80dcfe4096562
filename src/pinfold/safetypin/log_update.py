"""The log update of section 6.2: what is signed, and how it is cut into chunks to audit."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Bytes32, Bytes96, Record, Uint, pack
from pinfold.engines.engine import Engine
from pinfold.errors import InputError
from pinfold.primitives import merkle_list, multisig
from pinfold.primitives.hashing import sample
from pinfold.primitives.merkle_dictionary import Dictionary, Entry, Insertion, does_extend
from pinfold.safetypin.errors import Unproven
from pinfold.safetypin.roster import Change, Decree, Roster, amend

MAX_CHUNK = 64  # insertions
CHUNK_BYTES = 24_000  # that the provider keeps a chunk within, for the smallest device
MAX_ENTRIES = 50_000  # in one update, which bounds the memory of whoever makes or replays it
NOBODY = bytes(32)  # the digest of an empty list of absent HSMs


class Update(Record):
    """The paper's (d, d', R), and the signers.

    It adds entries; or, with no chunks, it collects the log or changes the roster. Naming who is
    absent before any challenge is drawn stops the provider from leaving out just those HSMs that
    chose a bad chunk.
    """

    epoch: Uint
    config: Uint  # the configuration epoch of its signers
    period: Uint  # one more than the last update's, if it collects the log
    old: Bytes32
    new: Bytes32
    chunk_root: Bytes32 = bytes(32)  # R, over the digests d_0 = old, d_1, ..., d_chunks = new
    chunks: Uint = 0
    decree: Decree | None = None
    absent: Uint = 0
    absent_digest: Bytes32 = NOBODY

    @property
    def next_config(self) -> int:
        return self.decree.config.epoch if self.decree else self.config


class Certificate(Record):
    update: Update
    absent: tuple[Uint, ...]
    signature: Bytes96


class Epoch(Record):
    """One step of the public log."""

    certificate: Certificate
    entries: Annotated[tuple[Entry, ...], Meta(max_length=MAX_ENTRIES)] = ()
    change: Change | None = None


class Chunk(Record):
    before: Bytes32
    before_proof: merkle_list.Proof
    after: Bytes32
    after_proof: merkle_list.Proof
    insertions: Annotated[tuple[Insertion, ...], Meta(max_length=MAX_CHUNK)]


def statement(engine: Engine, deployment: bytes, update: Update) -> bytes:
    return engine.hash("log/update", deployment, pack(update))


def outcome(engine: Engine, update: Update) -> bytes:
    """The state that an update leads to, whoever signs it and however it is cut."""
    config = update.decree.config if update.decree else None
    return engine.hash("log/outcome", pack((update.period, update.new, config)))


def absent_digest(engine: Engine, hsms: Iterable[int], digest: bytes = NOBODY) -> bytes:
    """A hash chain, which can be continued from an earlier `digest`."""
    for hsm in hsms:
        digest = engine.hash("log/absent", digest, hsm.to_bytes(4))
    return digest


def certificate_holds(engine: Engine, roster: Roster, certificate: Certificate) -> bool:
    """Whether a quorum signed the update. An HSM checks the same in steps, having no roster."""
    update, absent = certificate.update, certificate.absent
    if update.config > roster.config.epoch:
        return False
    config = roster.configs[update.config]
    if (
        any(hsm >= after for hsm, after in pairwise(absent))
        or (absent and not set(absent) <= set(roster.serving(config.epoch)))
        or config.hsms - len(absent) < config.quorum
        or (update.absent, update.absent_digest) != (len(absent), absent_digest(engine, absent))
    ):
        return False
    absent_keys = (roster.members[hsm].log_key for hsm in absent)
    key = multisig.remove_keys(engine, config.aggregate_key, absent_keys)
    signed = statement(engine, roster.deployment, update)
    return multisig.verify(engine, key, signed, certificate.signature)


def follow_change(engine: Engine, roster: Roster, epoch: Epoch) -> Roster:
    """The next roster, if the HSMs of this one have logged the change. Raises Unproven."""
    update = epoch.certificate.update
    logged = update.config == roster.config.epoch and certificate_holds(
        engine, roster, epoch.certificate
    )
    if logged and epoch.change and update.decree:
        try:
            amended = amend(engine, roster, epoch.change)
        except InputError as error:
            raise Unproven(f"the roster changes in a way that it cannot: {error}") from None
        if amended.config == update.decree.config:
            return amended
    raise Unproven("the provider shows a change of the roster that the HSMs have not logged")


def challenge(
    engine: Engine, audit_chunks: int, hsms: int, audit_key: bytes, update: Update
) -> tuple[int, ...]:
    """The chunks that one HSM audits: C of every N, rounded up.

    They come from the HSM's secret and the whole update, so the provider can neither foresee
    them nor ask again until it likes them.
    """
    wanted = -(-audit_chunks * update.chunks // hsms)
    seed = engine.hash("log/challenge-seed", audit_key, pack(update))
    return sample(engine, "log/challenge", seed, update.chunks, min(wanted, update.chunks))


def chunk_ends(entries: int, count: int) -> list[int]:
    return [entries * i // count for i in range(count + 1)]


def cut(
    engine: Engine, log: Dictionary, entries: Sequence[Entry], count: int
) -> tuple[bytes, list[Chunk]]:
    """Applies the entries in `count` nearly equal chunks. Returns R, and each chunk's proofs."""
    digests, proofs = [log.digest()], []
    for start, end in pairwise(chunk_ends(len(entries), count)):
        log, proof = log.extended_with_proof(entries[start:end])
        digests.append(log.digest())
        proofs.append(proof)
    return commit(engine, digests, proofs)


def commit(
    engine: Engine, digests: Sequence[bytes], proofs: Sequence[tuple[Insertion, ...]]
) -> tuple[bytes, list[Chunk]]:
    tree = merkle_list.MerkleList(engine, [_digest_leaf(engine, digest) for digest in digests])
    return tree.root, [
        Chunk(digests[i], tree.prove(i), digests[i + 1], tree.prove(i + 1), proof)
        for i, proof in enumerate(proofs)
    ]


def chunk_holds(engine: Engine, update: Update, index: int, chunk: Chunk) -> bool:
    """Whether this is the update's chunk number `index`, and only adds to the log."""

    def committed(at: int, digest: bytes, proof: merkle_list.Proof) -> bool:
        leaf = _digest_leaf(engine, digest)
        return merkle_list.verify(engine, update.chunk_root, update.chunks + 1, at, leaf, proof)

    return (
        (index != 0 or chunk.before == update.old)
        and (index != update.chunks - 1 or chunk.after == update.new)
        and committed(index, chunk.before, chunk.before_proof)
        and committed(index + 1, chunk.after, chunk.after_proof)
        and does_extend(engine, chunk.before, chunk.after, chunk.insertions)
    )


def _digest_leaf(engine: Engine, digest: bytes) -> bytes:
    return engine.hash("log/chunk-digest", digest)
