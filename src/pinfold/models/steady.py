"""Where one HSM's time goes at an even load. The simulator and the planner both start here."""

from dataclasses import dataclass
from math import expm1, inf

from pinfold.common.numbers import YEAR
from pinfold.models import cost, workload
from pinfold.models.devices import SOLOKEY, Device
from pinfold.safetypin import odds

_FIGURE_8 = {"hsms": 3100, "insertions": 10_000}


@dataclass(frozen=True)
class Steady:
    design: str
    device: Device
    recoveries_per_year: float
    hsms: int
    cluster: int
    slots: int
    slots_per_tag: int
    generations: int
    slice_slots: int
    epoch: float
    audit_chunks: int
    absent: float  # HSMs that are down

    @property
    def work(self) -> workload.Work:
        key = self.slots, self.slots_per_tag, self.generations, self.slice_slots
        return workload.work(self.design, self.device, self.cluster, *key)

    @property
    def share_rate(self) -> float:
        """The recoveries a second that one HSM has a part in."""
        return cost.share_rate(self.recoveries_per_year, self.cluster) / self.hsms

    @property
    def capacity(self) -> float:
        return odds.nominal_capacity(self.slots, self.slots_per_tag)

    @property
    def key_life(self) -> float:
        """Until a key is full."""
        return self.capacity / self.share_rate

    @property
    def audit_time(self) -> workload.AuditTime:
        return workload.audit_time(self.design, self.device, self.hsms, self.audit_chunks)

    @property
    def entries(self) -> float:
        """Attempts in an epoch."""
        return self.recoveries_per_year * self.epoch / YEAR

    @property
    def updates(self) -> float:
        """The fraction of epochs that have an attempt, and so an update."""
        return -expm1(-self.entries)

    @property
    def audit(self) -> float:
        """Seconds in each log update."""
        return self.audit_time.seconds(self.hsms, self.entries / self.updates, self.absent)

    # Fractions of the HSM's time.

    @property
    def serving(self) -> float:
        return self.share_rate * self.work.recovery

    @property
    def making_keys(self) -> float:
        """If each key is to be ready when the last is full."""
        return self.work.keygen / self.key_life

    @property
    def auditing(self) -> float:
        return self.updates * self.audit / self.epoch

    @property
    def averaged_auditing(self) -> float:
        """The paper takes Figure 8's audit for any load, and its share of time for any device."""
        if self.design != "paper":
            return self.auditing
        device = self.device if self.device.measured else SOLOKEY
        audit = workload.audit_time(self.design, device, _FIGURE_8["hsms"], self.audit_chunks)
        return audit.seconds(**_FIGURE_8, absent=0) / self.epoch

    def stretch(self, *, keygen: bool = True, audit: bool = True) -> float:
        """How much longer a share takes, if these are averaged into it as in section 9.2."""
        left = 1 - audit * self.averaged_auditing
        return (1 + keygen * self.making_keys / self.serving) / left if left > 0 else inf
