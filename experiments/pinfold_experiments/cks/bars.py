"""Horizontal bars, each filled by its kind of number and labelled with its value."""

from matplotlib.axes import Axes

from pinfold.report import style
from pinfold.report.experiments import Row

_LOOKS: dict[str, style.Look] = {
    "published": {"facecolor": "white", "edgecolor": "black", "linewidth": 0.8},
    "measured": style.FILLS[0],
    "modelled": style.FILLS[1],
}


def draw_bars(axes: Axes, rows: list[Row], value: str) -> None:
    """From the top down. A row with a `lowest` and a `highest` gets a line between them."""
    for y, row in enumerate(rows):
        length = end = row[value]
        axes.barh(y, length, 0.6, label=row["kind"].capitalize(), **_LOOKS[row["kind"]])
        if "highest" in row:
            axes.hlines(y, row["lowest"], end := row["highest"], color="black", linewidth=0.8)
        text = f"{length:,.{int(length < 10)}f}"
        axes.annotate(text, (end, y), (3, 0), textcoords="offset points", va="center", size="small")
    axes.set_yticks(range(len(rows)), [row["what"][0].upper() + row["what"][1:] for row in rows])
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
