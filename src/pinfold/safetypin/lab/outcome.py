"""What an attack achieved, beside what it should be able to."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Outcome:
    against: str
    control: bool  # a defence is missing here, so the attack should succeed
    successes: int
    trials: int
    rate: float
    interval: tuple[float, float]  # Clopper and Pearson's, at 95%
    bound: float  # on the chance of success; 1 where nothing is promised


@dataclass(frozen=True, kw_only=True)
class AttackResult:
    name: str
    preset: str
    pins: int
    seed: int
    outcomes: tuple[Outcome, ...]


def tally(
    against: str, wins: Iterable[bool], bound: float = 1, *, control: bool = False
) -> Outcome:
    from scipy.special import betaincinv

    results = list(wins)
    won, lost = sum(results), len(results) - sum(results)
    low = float(betaincinv(won, lost + 1, 0.025)) if won else 0.0
    high = float(betaincinv(won + 1, lost, 0.975)) if lost else 1.0
    return Outcome(
        against=against,
        control=control,
        successes=won,
        trials=len(results),
        rate=won / len(results),
        interval=(low, high),
        bound=min(1.0, bound),
    )
