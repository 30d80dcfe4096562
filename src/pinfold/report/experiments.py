"""What an experiment is, and how they are found: through the `pinfold.experiments` entry points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from matplotlib.figure import Figure

from pinfold.common.display import Row as Row
from pinfold.common.names import unknown
from pinfold.common.plugins import load_plugin, plugin_names
from pinfold.errors import InputError
from pinfold.report.claims import Claim

_GROUP = "pinfold.experiments"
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
    installed = plugin_names(_GROUP)
    wanted: dict[str, set[str]] = {}
    for target in targets or sorted(installed, key=lambda name: name != _FIRST):
        paper_name, _, item_name = target.partition("/")
        if not (name := _spelt(paper_name, installed)):
            matching = [
                f"{paper.name}/{item.name}"
                for paper in map(_paper, installed)
                for item in paper.items
                if item.name.lower() == paper_name.lower()
            ]
            raise unknown("paper", paper_name.lower(), matching or installed)
        known = [item.name for item in _paper(name).items]
        if item_name and not _spelt(item_name, known):
            raise unknown("item", item_name.lower(), known)
        wanted.setdefault(name, set()).update([_spelt(item_name, known)] if item_name else known)
    chosen = map(_paper, wanted)
    return [(p, [item for item in p.items if item.name in wanted[p.name]]) for p in chosen]


def _spelt(given: str, known: list[str]) -> str:
    """The known name that it is, in any case. Empty if there is none."""
    return next((name for name in known if name.lower() == given.lower()), "")


def _paper(name: str) -> Paper:
    paper = load_plugin(_GROUP, name, "paper")
    if not isinstance(paper, Paper) or paper.name != name:
        raise InputError(f"the entry point {name} of {_GROUP} must name a Paper called {name}")
    return paper


def where(rows: list[Row], **wanted: object) -> list[Row]:
    return [row for row in rows if all(row.get(key) == value for key, value in wanted.items())]


def column(rows: list[Row], name: str, **wanted: object) -> list[Any]:
    return [row.get(name) for row in where(rows, **wanted)]
