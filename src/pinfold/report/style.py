"""One look for every figure.

Colours are Okabe and Ito's, and no series relies on colour alone: each also has its own marker,
dash or hatch. Published values are always black and hollow.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from pinfold.errors import InputError

BLUE, VERMILION, GREEN, PURPLE = "#0072B2", "#D55E00", "#009E73", "#CC79A7"
SKY, ORANGE, YELLOW, GREY = "#56B4E9", "#E69F00", "#F0E442", "#BBBBBB"

Look = dict[str, Any]
LINES: list[Look] = [
    {"color": BLUE, "linestyle": "-", "marker": "s"},
    {"color": VERMILION, "linestyle": "--", "marker": "^"},
    {"color": GREEN, "linestyle": "-.", "marker": "D"},
    {"color": PURPLE, "linestyle": ":", "marker": "v"},
]
FILLS: list[Look] = [
    {"facecolor": colour, "hatch": hatch, "edgecolor": "#222222", "linewidth": 0.5}
    for colour, hatch in [
        (SKY, ""),
        (ORANGE, "////"),
        (YELLOW, "...."),
        (GREY, "----"),
        (GREEN, "xxxx"),
    ]
]
PUBLISHED: Look = {
    "color": "black",
    "linestyle": "none",
    "marker": "o",
    "markerfacecolor": "white",
    "zorder": 5,
}
SIMULATED: Look = {"color": "#222222", "linestyle": "none", "marker": "x", "zorder": 5}

_ZOOM = {"paper": 1.0, "talk": 1.6}
_FONT_SIZE = {"paper": 8.5, "talk": 13.5}


def _settings(style: str) -> dict[str, Any]:
    zoom = _ZOOM[style]
    return {
        "font.size": _FONT_SIZE[style],
        "axes.titlesize": "medium",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "axes.grid": True,
        "grid.color": "#E4E4E4",
        "grid.linewidth": 0.6,
        "hatch.linewidth": 0.4,
        "legend.frameon": False,
        "legend.fontsize": "small",
        "lines.linewidth": 1.3 * zoom**2,
        "lines.markersize": 4.2 * zoom,
        "lines.markeredgewidth": zoom,
        "errorbar.capsize": 2 * zoom,
        "figure.constrained_layout.use": True,
        "savefig.dpi": 200,
        "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
        "svg.hashsalt": "pinfold",  # the same figure gives the same file
    }


def plain(look: Look) -> Look:
    """For a curve, whose points are not results of their own."""
    return look | {"marker": ""}


def check_style(style: str) -> None:
    if style not in _ZOOM:
        raise InputError(f"unknown style {style!r}; the styles are paper and talk")


@contextmanager
def styled(style: str) -> Iterator[None]:
    """Applies a style, whatever the user's own matplotlib settings, and then restores those."""
    with matplotlib.style.context(["default", _settings(style)]):
        yield


def new_figure(size: tuple[float, float], style: str) -> Figure:
    return Figure(figsize=(size[0] * _ZOOM[style], size[1] * _ZOOM[style]))


def legend_above(figure: Figure, columns: int) -> None:
    """One legend for all the axes, with each label once."""
    handles: dict[str, Artist] = {}
    for axes in figure.axes:
        found, labels = axes.get_legend_handles_labels()
        handles |= dict(zip(labels, found, strict=True))
    figure.legend(handles.values(), handles, loc="outside upper center", ncols=columns)


def short(value: float) -> str:
    """1.5B for 1,500,000,000."""
    for size, letter in ((1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "K")):
        if abs(value) >= size:
            return f"{value / size:.4g}{letter}"
    return f"{value:.4g}"


def short_ticks(prefix: str = "") -> FuncFormatter:
    return FuncFormatter(lambda value, _: prefix + short(value))


def draw_table(
    axes: Axes, header: Sequence[str], body: Sequence[Sequence[str]], first: float
) -> None:
    """Three rules and no grid. `first` is the share of the width that the row labels take."""
    axes.set_axis_off()
    header_lines = 1 + max(title.count("\n") for title in header)
    axes.set(xlim=(0, 1), ylim=(len(body) + 0.2, -header_lines * 0.75 - 0.45))
    step = (1 - first) / (len(header) - 1)
    for y, row in [(-0.25, header), *((i + 0.6, row) for i, row in enumerate(body))]:
        look: Look = {"va": "bottom" if row is header else "center", "parse_math": False}
        axes.text(0, y, row[0], **look)
        for i, cell in enumerate(row[1:], start=1):
            axes.text(first + i * step, y, cell, ha="right", **look)
    for y, width in zip((*axes.get_ylim(), 0), (1, 1, 0.5), strict=True):
        axes.axhline(y, color="black", linewidth=width, clip_on=False)
