"""The recovery ciphertext, in two layers.

The outer layer is location-hiding encryption to the HSMs' long-term keys. Under it lies all that
can be checked: a second secret, shared among the same HSMs by puncturable encryption. That
second secret keys the payload.
"""

from collections.abc import Mapping, Sequence

from pinfold.common.encoding import Bytes4, Bytes16, Bytes32, Format, Record, Uint, pack
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine, Inauthentic
from pinfold.primitives import bloom_encryption, elgamal, location_hiding, shamir
from pinfold.primitives.merkle_list import MerkleList
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.roster import Roster
from pinfold.safetypin.series import Role, Series
from pinfold.safetypin.slots import SlotKeys

NO_GENERATION = 2**32 - 1  # of a share for an HSM whose slot keys were not to be had


class Binding(Record):
    """What an envelope is for. It enters every key, so changing it spoils them all."""

    deployment: Bytes16
    series: Series
    rotations: Uint  # how many keys the fleet had rotated, which dates the envelope
    serial: Bytes16  # random, for each envelope


class Envelope(Record):
    binding: Binding
    outer: location_hiding.Ciphertext
    payload: bytes


class HeldKeys(Record):
    """A series' slot keys on one HSM."""

    since: Uint  # no envelope of the series is under an older generation than this
    generation: Uint
    public_keys: SlotKeys

    @property
    def is_usable(self) -> bool:
        return set(self.public_keys) != {bloom_encryption.DELETED}


class InnerShare(Record):
    since: Bytes4
    generation: Bytes4
    slot_keys: SlotKeys  # the HSM will answer under one of these
    ciphertext: bloom_encryption.Ciphertext


class Inner(Record):
    """Every field has a fixed size, so the envelope's length says nothing of its cluster."""

    shares: tuple[InnerShare, ...]
    check: Bytes32


INNER = Format[Inner]("inner layer of the envelope", Inner)


def most_bytes(parameters: Parameters) -> int:
    """More than any envelope takes."""
    return 2**13 + parameters.cluster * (256 + 64 * parameters.slots_per_tag)


def cluster_of(
    engine: Engine, roster: Roster, series: Series, pin: bytes, hidden_salt: bytes = b""
) -> tuple[int, ...]:
    """A hidden salt's own cluster comes from a null PIN, so anyone can compute it."""
    parameters, seats = roster.parameters, roster.serving(series.config)
    salt, stretched = engine.hash("safetypin/pin-salt", pack(series), hidden_salt), b""
    if series.role != Role.SALT:
        with engine.meter.phase("pin"):
            stretched = engine.argon2id(
                pin, salt, memory_kib=parameters.pin_memory_kib, passes=parameters.pin_passes
            )
    drawn = location_hiding.choose_cluster(engine, stretched, salt, len(seats), parameters.cluster)
    return tuple(seats[index] for index in drawn)


def context_of(engine: Engine, binding: Binding) -> bytes:
    return engine.hash("safetypin/binding", pack(binding))


def seal(
    engine: Engine,
    roster: Roster,
    binding: Binding,
    cluster: Sequence[int],
    slot_keys: Mapping[int, HeldKeys],
    payload: bytes,
    rng: Random,
) -> Envelope:
    """Draws both secrets and both polynomials afresh.

    A stolen key would recognise a share that it found in two envelopes.
    """
    threshold, context = roster.parameters.threshold, context_of(engine, binding)
    secret = rng(shamir.SIZE)
    deleted = (bloom_encryption.DELETED,) * roster.parameters.slots_per_tag
    with engine.meter.phase("puncturable"):
        inner = []
        for position, share in enumerate(shamir.split(secret, threshold, len(cluster), rng)):
            held = slot_keys.get(cluster[position], HeldKeys(0, NO_GENERATION, deleted))
            keys, where = held.public_keys, location_hiding.at_position(context, position)
            ciphertext = bloom_encryption.encrypt(engine, keys, where, share.value, rng)
            generation = held.generation if held.is_usable else NO_GENERATION
            inner.append(
                InnerShare(held.since.to_bytes(4), generation.to_bytes(4), keys, ciphertext)
            )
    with engine.meter.phase("location_hiding"):
        message = INNER.encode(Inner(tuple(inner), _check_of(engine, secret)))
        outer_keys = [roster.members[hsm].encryption_key for hsm in cluster]
        outer = location_hiding.encrypt(engine, outer_keys, threshold, context, message, rng)
    return Envelope(binding, outer, engine.seal(_key(engine, context, secret), 0, payload))


def open_outer(
    engine: Engine, threshold: int, envelope: Envelope, shares: Mapping[int, bytes]
) -> Inner:
    """From the shares of round one, by position. Raises Inauthentic or Malformed."""
    context = context_of(engine, envelope.binding)
    sealed = envelope.outer.sealed
    return INNER.decode(location_hiding.decrypt(engine, threshold, context, sealed, shares))


def inner_secret(
    engine: Engine, threshold: int, inner: Inner, shares: Mapping[int, bytes]
) -> bytes:
    """From the shares of round two. Raises Inauthentic."""
    secret = location_hiding.combine(shares, threshold)
    if _check_of(engine, secret) != inner.check:
        raise Inauthentic("the shares give another secret")
    return secret


def open_payload(engine: Engine, envelope: Envelope, secret: bytes) -> bytes:
    """Raises Inauthentic."""
    key = _key(engine, context_of(engine, envelope.binding), secret)
    return engine.open(key, 0, envelope.payload)


def _check_of(engine: Engine, secret: bytes) -> bytes:
    return engine.hash("safetypin/check", secret)


def _key(engine: Engine, context: bytes, secret: bytes) -> bytes:
    return engine.hash("safetypin/payload-key", secret, context)


def share_leaf(engine: Engine, share: elgamal.Untagged) -> bytes:
    return engine.hash("safetypin/outer-share", share.point, share.block)


def ciphertext_tree(engine: Engine, outer: location_hiding.Ciphertext) -> MerkleList:
    """Commits to an envelope, so that an HSM can check its own share without seeing the rest."""
    leaves = [share_leaf(engine, share) for share in outer.shares]
    return MerkleList(engine, [*leaves, engine.hash("safetypin/sealed", outer.sealed)])
