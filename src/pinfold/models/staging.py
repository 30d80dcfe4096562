"""Puts a few HSMs to the work that they would have in a large deployment.

A log of 10^8 entries would take hours to build. An HSM sees nothing of a log but the paths that
it is sent, so decoy entries make each such path as long as it would be in a log of that size.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from math import log2

from pinfold.common.randomness import Random, seeded
from pinfold.engines import new_engine
from pinfold.errors import Refused
from pinfold.hardware.link import Link
from pinfold.primitives import multisig
from pinfold.primitives.merkle_dictionary import Dictionary, Entry, Insertion
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import log_update
from pinfold.safetypin.attempt import identifier_of
from pinfold.safetypin.client.client import User
from pinfold.safetypin.log_update import Update
from pinfold.safetypin.parameters import Parameters
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.provider.signing import collect
from pinfold.safetypin.roster import Config
from pinfold.safetypin.testbed import Testbed


def path_length(log_entries: int) -> int:
    """An entry's mean depth in a trie of random identifiers."""
    return round(log2(log_entries) + 1.33)


def decoy(identifier: bytes, depth: int) -> Entry:
    """An entry that parts from `identifier` only at this depth, and so pushes it that far down."""
    return Entry((int.from_bytes(identifier) ^ 1 << 256 - depth).to_bytes(32), bytes(32))


def buried(bed: Testbed, name: str, log_entries: int) -> User:
    """A user whose first attempt will lie as deep as in a log of this size."""
    user = bed.user(name)
    identifier = identifier_of(bed.client.engine, user.account, period=0, number=0)
    bed.provider.log.submit([decoy(identifier, path_length(log_entries))])
    return user


@lru_cache(maxsize=1)
def insertions(
    count: int, log_entries: int, seed: int
) -> tuple[list[bytes], tuple[Insertion, ...]]:
    """Random entries go into a padded log. Returns each digest on the way, and each proof."""
    rng, depth = seeded(seed, "entries"), path_length(log_entries)
    entries = [Entry(rng(32), rng(32)) for _ in range(count)]
    decoys = {decoy(entry.identifier, at) for entry in entries for at in (depth - 1, depth)}
    log = Dictionary(new_engine()).extended(decoys)
    digests, steps = [log.digest()], []
    for entry in entries:
        log, (step,) = log.extended_with_proof([entry])
        digests.append(log.digest())
        steps.append(step)
    return digests, tuple(steps)


class LoneHsm:
    """A blank HSM, enrolled as the first of a fleet. One key stands in for the sum of them all."""

    def __init__(self, link: Link, parameters: Parameters, digest: bytes, rng: Random) -> None:
        self.fleet, self._deployment = Fleet(lambda _: link), rng(16)
        self._hsms, self._epoch, self._engine = parameters.hsms, 1, new_engine()
        self._fleet_secret, fleet_key = multisig.keygen(self._engine, rng)
        hsms, nothing = parameters.hsms, bytes(32)
        config = Config(0, hsms, hsms, parameters.quorum, nothing, fleet_key, nothing)
        self.fleet.insist(0, m.Generate(self._deployment, 0, parameters, bytes(33)), m.Done)
        self.fleet.insist(0, m.Enrol(config, m.Head(self._epoch, digest=digest)), m.Done)

    def update(self, digests: Sequence[bytes], steps: tuple[Insertion, ...]) -> None:
        """Has it audit, sign and accept these insertions, each between two digests."""
        engine, self._epoch = self._engine, self._epoch + 1
        ends = log_update.chunk_ends(len(steps), min(self._hsms, len(steps)))
        proofs = [steps[start:end] for start, end in pairwise(ends)]
        root, chunks = log_update.commit(engine, [digests[end] for end in ends], proofs)
        update = Update(self._epoch, 0, 0, digests[0], digests[-1], root, len(chunks))
        if not collect(self.fleet, [0], update, chunks):
            raise Refused("an HSM did not sign an honest log update")
        statement = log_update.statement(engine, self._deployment, update)
        signature = multisig.sign(engine, self._fleet_secret, statement)
        self.fleet.insist(0, m.Accept(update, signature), m.Done)
