"""What an experiment is, and how they are found: through the `pinfold.experiments` entry points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from importlib.metadata import entry_points
from typing import Any

from matplotlib.figure import Figure

from pinfold.common.display import Row as Row
from pinfold.common.names import unknown
from pinfold.report.claims import Claim

_FIRST = "safetypin"  # in a report of every paper


@dataclass(frozen=True)
class Findings:
    rows: list[Row]  # each has a `kind`: published, modelled or measured
    claims: list[Claim]


@dataclass(frozen=True)
class Item:
    """One figure or table. The picture is drawn from the rows alone, which the CSV file holds."""

    name: str
    title: str
    caption: str
    inputs: tuple[str, ...]  # every input that `compute` reads
    compute: Callable[[Any], Findings]
    draw: Callable[[Figure, list[Row]], None]
    size: tuple[float, float]  # in inches, for print
    switch: str | None = None  # an input that it waits for, and that naming the item turns on


@dataclass(frozen=True)
class Paper:
    name: str
    title: str
    inputs: type  # see pinfold.common.settings
    full: dict[str, float]  # the inputs that --full changes
    items: tuple[Item, ...]

    @property
    def input_names(self) -> list[str]:
        return [field.name for field in fields(self.inputs)]


Selection = list[tuple[Paper, list[Item]]]


def select(targets: Sequence[str]) -> Selection:
    """The items that names such as `safetypin` and `safetypin/fig8` stand for. None means all."""
    installed = entry_points(group="pinfold.experiments")
    wanted: dict[str, set[str]] = {}
    for target in targets or sorted(installed.names, key=lambda name: (name != _FIRST, name)):
        paper_name, _, item_name = target.lower().partition("/")
        if paper_name not in installed.names:
            papers = [entry.load() for entry in installed]
            items = [f"{paper.name}/{item.name}" for paper in papers for item in paper.items]
            matching = [name for name in items if name.endswith(f"/{paper_name}")]
            raise unknown("paper", paper_name, matching or sorted(installed.names))
        known = [item.name for item in installed[paper_name].load().items]
        if item_name and item_name not in known:
            raise unknown("item", item_name, known)
        wanted.setdefault(paper_name, set()).update([item_name] if item_name else known)
    chosen: list[Paper] = [installed[name].load() for name in wanted]
    return [(p, [item for item in p.items if item.name in wanted[p.name]]) for p in chosen]


def where(rows: list[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row.get(key) == value for key, value in wanted.items())]


def column(rows: list[Row], name: str, **wanted: object) -> list[Any]:
    return [row.get(name) for row in where(rows, **wanted)]
