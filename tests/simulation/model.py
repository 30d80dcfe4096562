"""Which backups must open, and which must not. It counts shares and guesses, and nothing else."""

from collections import defaultdict
from dataclasses import dataclass

from pinfold.safetypin.envelope import Envelope, cluster_of
from pinfold.safetypin.lab.thief import Thief
from pinfold.safetypin.slots import slots_of
from simulation.ledger import ENGINE


@dataclass(frozen=True)
class Sealed:
    """An envelope, and all that went into it."""

    envelope: Envelope
    pin: str
    hidden_salt: bytes
    cluster: tuple
    generations: tuple  # of the slot keys, by position

    @classmethod
    def of(cls, bed, envelope, pin, hidden_salt):
        roster, series = bed.provider.log.roster, envelope.binding.series
        cluster = cluster_of(ENGINE, roster, series, pin.encode(), hidden_salt)
        inner = Thief(bed, cluster).inner(envelope, cluster)
        generations = tuple(int.from_bytes(share.generation) for share in inner.shares)
        return cls(envelope, pin, hidden_salt, cluster, generations)

    @property
    def series(self):
        return self.envelope.binding.series


class Model:
    def __init__(self):
        self.sealed = {}  # by serial: every envelope that a client has sent
        self.data, self.salts = {}, {}  # by a backup's serial: its bytes, and its salt's envelope
        self.possible = defaultdict(lambda: {None})  # by user: the serials that may be stored
        self.attempts = {}  # by commitment
        self.holders = defaultdict(set)  # by device: the commitments whose reply keys it drew
        self.escrows = {}  # by commitment: a Sealed
        self.revoked = set()  # (series, PIN): once in 256 times, another PIN keeps the series
        self.delivered = set()  # serials

    def revoke(self, serial):
        self.revoked.add((self.sealed[serial].series, self.sealed[serial].pin))

    def must_open(self, world, serial, device):
        """Whether the backup must open for this device, given the right PIN."""
        provider, salt = world.bed.provider, self.salts[serial]
        return (
            serial not in self.delivered
            and len(provider.online) >= provider.log.roster.config.quorum
            and (salt is None or self._is_fresh(world, salt))
            and self._opens(world, self.sealed[serial], device)
        )

    def check_revoked(self, world, old_stores):
        """Nothing of a revoked series opens to a thief of everything, nor any key to its shares."""
        thief = Thief(world.bed, range(len(world.bed.anchors)), old_stores)
        closed = [
            sealed for sealed in self.sealed.values() if (sealed.series, sealed.pin) in self.revoked
        ]
        for sealed in closed:  # which grows, by the escrows of each
            assert thief.payload(sealed.envelope, sealed.cluster) is None, "a revoked backup opens"
            punctures = world.ledger.punctures
            paid = {c for _, series, c, gave in punctures if gave and series == sealed.series}
            closed += {self.escrows[c] for c in paid & self.escrows.keys()} - set(closed)

    def _opens(self, world, sealed, device):
        punctures = [p for p in world.ledger.punctures if p[1] == sealed.series]
        takers = {commitment for _, _, commitment, _ in punctures}
        if not takers:
            return self._is_fresh(world, sealed) or any(
                self._resumes(world, sealed, c, set()) for c in self.holders[device]
            )
        (taker, *others), given = takers, {hsm for hsm, _, _, gave in punctures if gave}
        escrow = self.escrows.get(taker)
        has_key = taker in self.holders[device] or (escrow and self._opens(world, escrow, device))
        return bool(has_key) and not others and self._resumes(world, sealed, taker, given)

    def _is_fresh(self, world, sealed):
        provider, series = world.bed.provider, sealed.series
        period = provider.log.tip().head.period
        left = series.guesses_left(period, len(provider.attempts.made(series.account, period)))
        return left > 0 and len(self._live(world, sealed)) >= world.bed.parameters.threshold

    def _resumes(self, world, sealed, commitment, given):
        """Whether a logged attempt of the right PIN can go on, at no cost, to enough shares."""
        provider, t = world.bed.provider, world.bed.parameters.threshold
        attempt, period = self.attempts[commitment], provider.log.tip().head.period
        logged = [made.value for made in provider.attempts.made(sealed.series.account, period)]
        shown = {claim.attempt for _, claim, _ in world.ledger.answered}
        opening = attempt.opening
        right = (opening.binding, opening.cluster) == (sealed.envelope.binding, sealed.cluster)
        honoured = commitment in logged or (attempt in shown and attempt.period == period - 1)
        up = set(sealed.cluster) & set(provider.online)
        given &= set(provider.log.roster.serving())
        return right and honoured and len(up) >= t and len(given | self._live(world, sealed)) >= t

    def _live(self, world, sealed):
        ledger, parameters = world.ledger, world.bed.parameters
        return {
            hsm
            for hsm, generation in zip(sealed.cluster, sealed.generations, strict=True)
            if hsm in world.bed.provider.online
            and generation in ledger.kept(hsm)
            and any(
                (hsm, generation, slot) not in ledger.deleted
                for slot in slots_of(ENGINE, parameters, sealed.series, hsm)
            )
        }
