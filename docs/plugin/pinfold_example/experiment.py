"""How many people it takes before two probably share a PIN, if all choose at random."""

from dataclasses import dataclass
from math import log, sqrt
from typing import Any

from matplotlib.figure import Figure

from pinfold.extending import Claim, Findings, Item, Paper, whole


@dataclass(frozen=True)
class Inputs:
    digits: int = whole(4, 2, 8, "The length of a PIN")


def compute(inputs: Inputs) -> Findings:
    pins, apart, rows = 10**inputs.digits, 1.0, list[dict[str, Any]]()
    while apart > 0.5:
        apart *= 1 - len(rows) / pins
        rows.append({"kind": "modelled", "people": len(rows) + 1, "chance": 1 - apart})
    estimate = sqrt(2 * log(2) * pins)
    claim = Claim(
        "People for even odds", "", None, len(rows), "The birthday bound", expected=estimate
    )
    return Findings(rows, [claim])


def draw(figure: Figure, rows: list[dict[str, Any]]) -> None:
    axes = figure.add_subplot(xlabel="People", ylabel="Chance of a shared PIN (modelled)")
    axes.plot([row["people"] for row in rows], [row["chance"] for row in rows])


_ODDS = Item("odds", "Shared PINs", str(__doc__), ("digits",), compute, draw, size=(4, 3))
PAPER = Paper("birthday", "An example: shared PINs", Inputs, full={}, items=(_ODDS,))
