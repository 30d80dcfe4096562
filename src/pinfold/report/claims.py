"""A published number beside ours, and the verdict that follows from a stated tolerance."""

from dataclasses import dataclass
from typing import Literal

from pinfold.common.display import show

Verdict = Literal["agrees", "differs", "not-comparable", "not-run"]

ARITHMETIC = 0.02  # for a number that follows from others by a formula
MODEL = 0.10  # for a time priced from a device's rates, against one measured on the device


@dataclass(frozen=True)
class Claim:
    what: str
    unit: str
    published: float | None
    reproduced: float | None
    source: str  # where the paper says it
    note: str = ""
    tolerance: float = ARITHMETIC  # as a fraction of the published value
    precision: float = 0  # how far rounding, or reading a plot, may have moved that value
    at_most: bool = False  # the published value is a ceiling, with no tolerance
    comparable: bool = True
    kind: Literal["modelled", "measured"] = "modelled"
    expected: float | None = None  # a prediction of our own, where nothing was published

    @property
    def reference(self) -> float | None:
        return self.expected if self.published is None else self.published

    @property
    def margin(self) -> float:
        return max(self.tolerance * abs(self.reference or 0), self.precision)

    @property
    def verdict(self) -> Verdict:
        if self.reproduced is None:
            return "not-run"
        if self.reference is None or not self.comparable:
            return "not-comparable"
        excess = self.reproduced - self.reference
        within = excess <= 0 if self.at_most else abs(excess) <= self.margin
        return "agrees" if within else "differs"

    @property
    def is_erratum(self) -> bool:
        """Whether its note starts by saying that the paper is wrong. The rest derives that."""
        return self.note.startswith(("An erratum", "A likely erratum", "A flaw"))

    @property
    def rule(self) -> str:
        """The test behind the verdict, in words."""
        if self.verdict not in ("agrees", "differs"):
            return ""
        if self.at_most:
            return "at most"
        return (
            f"±{show(self.precision)}"
            if self.margin == self.precision
            else f"±{self.tolerance:.0%}"
        )
