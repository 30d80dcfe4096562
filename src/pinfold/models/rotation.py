"""How long a puncturable key lasts, and what rotating it does to throughput (section 9.1)."""

from dataclasses import dataclass

from pinfold.errors import InputError


@dataclass(frozen=True)
class KeyCycle:
    """One HSM, from one rotation to the next. Times are in seconds."""

    punctures: float
    keygen: float  # to make one whole key
    recovery: float  # to serve one share
    audit: float  # for one log update
    epoch: float  # between log updates

    def __post_init__(self) -> None:
        if self.audit >= self.epoch:
            raise InputError(
                f"auditing takes {self.audit:.0f} s of every {self.epoch:.0f} s epoch, which "
                "leaves no time for recoveries; lengthen the epoch or add HSMs"
            )

    @property
    def serving(self) -> float:
        return self.punctures * self.recovery

    @property
    def duration(self) -> float:
        """Audits go on throughout, also while the key is being made."""
        return (self.keygen + self.serving) / (1 - self.audit / self.epoch)

    @property
    def shares_per_second(self) -> float:
        """A recovery takes one share from each HSM of its cluster."""
        return self.punctures / self.duration
