"""What an attack achieved, beside what it should be able to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pinfold.common.display import dataframe, html_table

HEADER = ("Against", "Succeeded", "Rate", "95% interval", "Bound")


@dataclass(frozen=True, kw_only=True)
class Outcome:
    against: str
    control: bool  # a defence is missing here, so the attack should succeed
    successes: int
    trials: int
    rate: float
    interval: tuple[float, float]  # Clopper and Pearson's, at 95%
    bound: float  # on the chance of success; 1 where nothing is promised

    @property
    def label(self) -> str:
        return self.against + " (control)" * self.control

    @property
    def margins(self) -> tuple[float, float]:
        """How far the interval reaches below the rate, and above it."""
        return self.rate - self.interval[0], self.interval[1] - self.rate

    def cells(self) -> tuple[str, ...]:
        """As text, under HEADER."""
        return (
            self.label,
            f"{self.successes:,} of {self.trials:,}",
            f"{self.rate:.1%}",
            "{:.1%} to {:.1%}".format(*self.interval),
            _chance(self.bound),
        )


@dataclass(frozen=True, kw_only=True)
class AttackResult:
    name: str
    preset: str
    pins: int
    seed: int
    outcomes: tuple[Outcome, ...]

    def to_dataframe(self) -> Any:
        """A row for each outcome, with the ends of its interval as `low` and `high`."""
        rows = []
        for outcome in self.outcomes:
            row = {"attack": self.name, "pins": self.pins, "seed": self.seed, **vars(outcome)}
            row["low"], row["high"] = row.pop("interval")
            rows.append(row)
        return dataframe(rows)

    def _repr_html_(self) -> str:
        note = f"{self.name}; {self.pins:,} PINs; seed {self.seed}. Preset: {self.preset}."
        return html_table((outcome.cells() for outcome in self.outcomes), HEADER, [note])


def _chance(bound: float) -> str:
    if bound in (0, 1):
        return "none" if bound else "0"
    return f"{bound:.1%}" if bound >= 0.001 else f"{bound:.0e}"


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
