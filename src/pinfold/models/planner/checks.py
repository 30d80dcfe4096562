"""One candidate, and each goal's test of it."""

from dataclasses import dataclass
from math import ceil, log, log2

from pinfold.common.numbers import DAY
from pinfold.models import cost, failure, security, workload
from pinfold.models.assumptions import PAPER_CHUNKS, quorum_for
from pinfold.models.planner import latency
from pinfold.models.planner.goals import Goals
from pinfold.models.queues import PERCENTILE
from pinfold.models.steady import Steady
from pinfold.safetypin import odds
from pinfold.safetypin.parameters import MAX_SLICE, PRESETS

_LEAST_SLICE = 4
_STALLED = -10  # log2 of the time that the log may lack a quorum: well under the slowest 1%
_SLICE_SHARE = 0.01  # of an epoch, that one slice may take


@dataclass(frozen=True)
class Sizes:
    """Fleets of `least` to `most` HSMs. A test of them fails only if it would for each.

    So each test takes the size that suits it best. With one size, it is exact.
    """

    goals: Goals
    least: int
    most: int

    @property
    def stolen(self) -> int:
        return int(self.most * self.goals.f_secret)

    @property
    def audit_chunks(self) -> int:
        """The presets' C, or what a safe quorum needs with twice f_live of the fleet down."""
        if self.goals.design == "paper":
            return PAPER_CHUNKS
        honest = 1 - self.goals.f_secret - 2 * self.goals.f_live
        return max(
            int(PRESETS["paper"]["audit_chunks"]), ceil((128 + log2(self.least)) * log(2) / honest)
        )

    @property
    def quorum(self) -> int:
        goals = self.goals
        return quorum_for(
            goals.design, self.most, self.audit_chunks, max(goals.f_secret, odds.F_SECRET)
        )

    def has_quorum(self) -> bool:
        """Only a small fleet lacks one, and not steadily as it grows, so a range always passes."""
        if self.goals.queue != "full" or self.least < self.most:
            return True
        too_many = self.most - self.quorum + 1
        return odds.log2_binomial_tail(self.most, self.goals.f_live, too_many) <= _STALLED

    def steady(self, cluster: int, slots: int, epoch: float) -> Steady:
        goals, slice_slots, absent = self.goals, MAX_SLICE, 0.0
        if goals.queue == "full":
            absent = goals.f_live * self.least
            fit = _SLICE_SHARE * epoch * goals.device.multiplications_per_second
            slice_slots = 2 ** int(log2(min(max(fit, _LEAST_SLICE), MAX_SLICE)))
        return Steady(
            goals.design,
            goals.device,
            goals.recoveries_per_year,
            self.most,
            cluster,
            slots,
            goals.slots_per_tag,
            goals.generations,
            slice_slots,
            epoch,
            self.audit_chunks,
            absent,
        )

    def is_secure(self, cluster: int, threshold: int) -> bool:
        goals, most = self.goals, self.goals.most_pins_covered
        if goals.design == "paper":
            return goals.guesses * 2 ** security.unconfirmed_bits_lost(self.least, cluster) <= most
        stolen = int(self.least * goals.f_secret)
        # No fleet here has a smaller share of itself stolen than this has of the largest.
        fewest = max(stolen, self.most * goals.f_secret - 1)
        position = odds.position_covered(self.most, cluster, fewest, goals.guesses)
        return odds.is_ruled_out(
            int(most) + 1,
            goals.pins.size,
            odds.log2_strategies(self.least, cluster, stolen, goals.guesses),
            odds.log2_binomial_tail(cluster, position, threshold),
        )

    def log2_unrevoked(self, cluster: int, threshold: int) -> float:
        """That t members were stolen before a recovery, or are down and do not puncture in it."""
        keeps_share = 1 - (1 - self.goals.f_secret) * (1 - self.goals.f_live)
        return odds.log2_binomial_tail(cluster, keeps_share, threshold)

    def revokes(self, cluster: int, threshold: int) -> bool:
        limit = self.goals.max_unrevoked
        return limit is None or self.log2_unrevoked(cluster, threshold) <= log2(limit)

    def key_lives(self, cluster: int, slots: int) -> float:
        """The age of a backup's key when it is recovered, if that was full when it was made."""
        goals = self.goals
        share_rate = cost.share_rate(goals.recoveries_per_year, cluster) / self.most
        return 1 + goals.oldest_backup * share_rate / odds.nominal_capacity(
            slots, goals.slots_per_tag
        )

    def log2_failure(self, cluster: int, threshold: int, slots: int) -> float:
        """At worst: with every HSM rotating at once, and just after the backup was made."""
        goals = self.goals
        loss = failure.key_loss(
            self.key_lives(cluster, slots), goals.generations, goals.slots_per_tag
        )
        return failure.recovery_failure(cluster, threshold, goals.f_live, loss)

    def outlasts(self, cluster: int, slots: int) -> bool:
        return self.key_lives(cluster, slots) <= self.goals.generations

    def is_reliable(self, cluster: int, threshold: int, slots: int) -> bool:
        limit = self.goals.max_failure
        return limit is None or self.log2_failure(cluster, threshold, slots) <= log2(limit)

    def daily_mb(self, cluster: int, slots: int) -> float:
        """A client fetches its slots from each HSM that has rotated."""
        goals = self.goals
        punctures = DAY * cost.share_rate(goals.recoveries_per_year, cluster)
        rotations = punctures / odds.nominal_capacity(slots, goals.slots_per_tag)
        return rotations * workload.offer_bytes(slots, goals.slots_per_tag) / 1e6

    def is_light(self, cluster: int, slots: int) -> bool:
        limit = self.goals.max_daily_mb
        return limit is None or self.daily_mb(cluster, slots) <= limit

    def is_quick(self, steady: Steady, threshold: int) -> bool:
        limit = self.goals.p99
        return (
            limit is None
            or latency.percentile(self.goals.queue, steady, threshold, PERCENTILE) <= limit
        )
