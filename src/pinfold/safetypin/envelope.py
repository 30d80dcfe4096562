"""The recovery ciphertext, in two layers.

The outer layer is location-hiding encryption to the HSMs' long-term keys. Under it lies all that
can be checked: a second secret, shared among the same HSMs by puncturable encryption. That
second secret keys the data.
"""

import unicodedata
from collections.abc import Sequence

from pinfold.common.encoding import Bytes16, Bytes32, Format, Record, Uint, pack
from pinfold.common.randomness import Random
from pinfold.engines.engine import Engine
from pinfold.errors import InputError
from pinfold.primitives import bloom_encryption, elgamal, location_hiding, shamir
from pinfold.primitives.merkle_list import MerkleList
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.roster import Roster, SlotKeys

MAX_USER_LENGTH = 256


class Series(Record):
    """One user's backups under one salt. They share K guesses and one puncture tag."""

    account: Bytes32
    salt: Bytes16
    first_attempt: Uint  # a user's attempts are numbered for life; the K from here are for these


class Binding(Record):
    """What an envelope is for. It enters every key, so changing it spoils them all."""

    deployment: Bytes16
    key_generation: Uint
    series: Series
    guesses: Uint
    serial: Bytes16  # random, for each upload

    @property
    def attempts(self) -> range:
        """The numbers of the attempts that may open the envelope."""
        return range(self.series.first_attempt, self.series.first_attempt + self.guesses)

    def guesses_left(self, attempts_made: int) -> int:
        return len(range(max(attempts_made, self.attempts.start), self.attempts.stop))


class Envelope(Record):
    binding: Binding
    outer: location_hiding.Ciphertext


class InnerShare(Record):
    slot_keys: SlotKeys  # the HSM will answer under one of these
    ciphertext: bloom_encryption.Ciphertext


class Inner(Record):
    """Every field has a fixed size, so the envelope's length says nothing of its cluster."""

    shares: tuple[InnerShare, ...]
    check: Bytes32


INNER = Format[Inner]("inner layer of the envelope", Inner)


def canonical_user(name: str) -> str:
    user = unicodedata.normalize("NFC", name).strip() if isinstance(name, str) else ""
    if not 1 <= len(user) <= MAX_USER_LENGTH:
        raise InputError(f"a user's name is text of 1 to {MAX_USER_LENGTH} characters")
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in user):
        raise InputError("the user's name holds a control character or bytes that are not UTF-8")
    return user


def account_of(engine: Engine, roster: Roster, user: str) -> bytes:
    return engine.hash("safetypin/account", roster.deployment, user.encode())


def cluster_of(
    engine: Engine, parameters: Parameters, series: Series, pin: bytes
) -> tuple[int, ...]:
    salt = engine.hash("safetypin/pin-salt", pack(series))
    stretched = engine.argon2id(
        pin, salt, memory_kib=parameters.pin_memory_kib, passes=parameters.pin_passes
    )
    return location_hiding.choose_cluster(
        engine, stretched, salt, parameters.hsms, parameters.cluster
    )


def slots_of(engine: Engine, parameters: Parameters, series: Series, hsm: int) -> tuple[int, ...]:
    """The slots that a series uses on one HSM. They do not depend on the PIN.

    They differ between HSMs, so that false positives strike a cluster's members independently.
    """
    tag = engine.hash("safetypin/tag", pack(series), hsm.to_bytes(4))
    return bloom_encryption.slots_of(engine, tag, parameters.slots, parameters.slots_per_tag)


def context_of(engine: Engine, binding: Binding) -> bytes:
    return engine.hash("safetypin/binding", pack(binding))


def seal(
    engine: Engine,
    roster: Roster,
    binding: Binding,
    cluster: Sequence[int],
    slot_keys: Sequence[SlotKeys],
    rng: Random,
) -> tuple[Envelope, bytes]:
    """A new envelope, and the data key in it. `slot_keys` are the cluster's, by position."""
    threshold = roster.parameters.threshold
    context = context_of(engine, binding)
    secret = rng(shamir.SIZE)
    with engine.meter.phase("puncturable"):
        inner = []
        for position, share in enumerate(shamir.split(secret, threshold, len(cluster), rng)):
            keys, where = slot_keys[position], location_hiding.at_position(context, position)
            ciphertext = bloom_encryption.encrypt(engine, keys, where, share.value, rng)
            inner.append(InnerShare(keys, ciphertext))
    with engine.meter.phase("location_hiding"):
        message = INNER.encode(Inner(tuple(inner), check_of(engine, secret)))
        outer_keys = [roster.members[hsm].encryption_key for hsm in cluster]
        outer = location_hiding.encrypt(engine, outer_keys, threshold, context, message, rng)
    return Envelope(binding, outer), data_key(engine, context, secret)


def check_of(engine: Engine, secret: bytes) -> bytes:
    return engine.hash("safetypin/check", secret)


def data_key(engine: Engine, context: bytes, secret: bytes) -> bytes:
    return engine.hash("safetypin/data-key", secret, context)


def share_leaf(engine: Engine, share: elgamal.Untagged) -> bytes:
    return engine.hash("safetypin/outer-share", share.point, share.block)


def ciphertext_tree(engine: Engine, outer: location_hiding.Ciphertext) -> MerkleList:
    """Commits to an envelope, so that an HSM can check its own share without seeing the rest."""
    leaves = [share_leaf(engine, share) for share in outer.shares]
    return MerkleList(engine, [*leaves, engine.hash("safetypin/sealed", outer.sealed)])
