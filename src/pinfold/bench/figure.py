"""One line of a benchmark's result."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    unit: str
    kind: str = "measured"
    target: str = ""
    met: bool | None = None

    def at_most(self, limit: float) -> "Figure":
        return replace(self, target=f"at most {limit:g}", met=self.value <= limit)

    def at_least(self, limit: float) -> "Figure":
        return replace(self, target=f"at least {limit:g}", met=self.value >= limit)
