"""Any t of n logs (section 6). The client is always needed too, so all n cannot log in."""

from itertools import combinations
from math import prod
from typing import Annotated

from msgspec import Meta

from pinfold.common.encoding import Record
from pinfold.common.numbers import check_whole
from pinfold.common.randomness import Random
from pinfold.engines.p256 import ORDER
from pinfold.larch.limits import MAX_LOGS, MAX_THRESHOLD
from pinfold.primitives.elgamal import secret_key
from pinfold.primitives.polynomial import Polynomial

Quorum = Annotated[tuple[int, ...], Meta(max_length=MAX_THRESHOLD)]
"""The logs that take part in one login, in order, counted from 0."""


class Committee(Record):
    logs: int
    threshold: int

    def __post_init__(self) -> None:
        check_whole("the number of logs", self.logs, 1, MAX_LOGS)
        check_whole("the threshold", self.threshold, 1, min(self.logs, MAX_THRESHOLD))

    @property
    def quorums(self) -> list[Quorum]:
        return list(combinations(range(self.logs), self.threshold))

    @property
    def witnesses(self) -> int:
        """So many logs include one of every quorum."""
        return self.logs - self.threshold + 1

    def quorums_of(self, log: int) -> list[Quorum]:
        return [quorum for quorum in self.quorums if log in quorum]

    def share(self, secret: int, rng: Random) -> list[int]:
        """Shamir's shares of a scalar, one for each log."""
        curve = Polynomial([secret, *(secret_key(rng) for _ in range(1, self.threshold))], ORDER)
        return [curve(log + 1) for log in range(self.logs)]


def weight(log: int, quorum: Quorum) -> int:
    """Lagrange's coefficient. A quorum's weighted shares add up to the secret."""
    return prod((j + 1) * pow(j - log, -1, ORDER) for j in quorum if j != log) % ORDER
