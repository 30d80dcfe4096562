"""A sweep's plot: one result against one column, with a line for each value of the others."""

import warnings
from collections import defaultdict
from math import isfinite

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pinfold.common.display import Row
from pinfold.common.names import unknown
from pinfold.common.tables import columns_of
from pinfold.errors import InputError
from pinfold.models.sweep.grid import Grid
from pinfold.report import style

MAX_LINES = 12
_MOST_MARKERS = 40  # on a line


def draw(grid: Grid, inputs: list[str], rows: list[Row], figure: Figure) -> None:
    axes, answered = figure.add_subplot(), [row for row in rows if not row["error"]]
    x, y = _choose_columns(grid, inputs, answered)
    lines = _lines(inputs, answered, x)
    if len(lines) > MAX_LINES:
        warnings.warn(f"the plot shows the first {MAX_LINES} of {len(lines):,} lines", stacklevel=2)
    for number, (label, line) in zip(range(MAX_LINES), lines.items(), strict=False):
        colour = style.LINES[number % len(style.LINES)]["color"]
        look = style.LINES[(number + number // len(style.LINES)) % len(style.LINES)]
        _draw_line(axes, line, x, y, look | {"color": colour, "label": _plain(label)})
    axes.set(
        xlabel=x,
        ylabel=f"{y} ({', '.join(dict.fromkeys(str(row.get('kind')) for row in answered))})",
    )
    for axis, scale, in_log, name in (
        (axes.xaxis, "xscale", grid.plot.log_x, x),
        (axes.yaxis, "yscale", grid.plot.log_y, y),
    ):
        numbers = [row[name] for row in answered if _is_number(row[name])]
        if in_log and max(numbers, default=0) > 0:
            axes.set(**{scale: "log"})
        elif max(map(abs, numbers), default=0) >= 1e5:
            axis.set_major_formatter(style.short_ticks())
    if len(lines) > 1:
        style.legend_above(figure, max(1, min(3, 75 // (8 + max(map(len, lines))))))


def _choose_columns(grid: Grid, inputs: list[str], rows: list[Row]) -> tuple[str, str]:
    columns = columns_of(rows[:1])
    numeric = [name for name in columns if any(_is_number(row[name]) for row in rows)]
    results = [name for name in numeric if name not in inputs]
    # A figure's rows hold their own x.
    across = results if len(results) > 1 and _has_many_rows(inputs, rows) else inputs
    x = grid.plot.x or next((name for name in across if name in numeric), inputs[0])
    y = grid.plot.y or grid.subject.headline or next((n for n in results if n != x), x)
    for name in (x, y):
        if name not in columns:
            raise InputError(
                f"the results are in, but [plot] has an {unknown('column', name, columns)}"
            )
    return x, y


def _has_many_rows(inputs: list[str], rows: list[Row]) -> bool:
    return len({tuple(row[name] for name in inputs) for row in rows}) < len(rows)


def _lines(inputs: list[str], rows: list[Row], x: str) -> dict[str, list[Row]]:
    """A point with several rows, as a figure has, gets a line for each label among them."""
    parting = [name for name in inputs if name != x and len({row[name] for row in rows}) > 1]
    if _has_many_rows(inputs, rows):
        texts = [name for name in columns_of(rows[:1]) if name not in (*inputs, x)]
        parting += [
            name
            for name in texts
            if len({row[name] for row in rows if isinstance(row[name], str)}) > 1
        ]
    lines = defaultdict(list)
    for row in rows:
        parts = (
            f"{name} = {_shown(row[name])}" if name in inputs else _shown(row[name])
            for name in parting
        )
        lines[", ".join(parts)].append(row)
    return lines


def _draw_line(axes: Axes, rows: list[Row], x: str, y: str, look: style.Look) -> None:
    rows = [row for row in rows if _is_drawable(row[x]) and _is_drawable(row[y])]
    ordered = all(_is_number(row[x]) for row in rows)
    rows = sorted(rows, key=lambda row: row[x]) if ordered else rows
    xs, ys = (
        [row[n] if _is_number(row[n]) else _plain(_shown(row[n])) for row in rows] for n in (x, y)
    )
    if not ordered or len(set(xs)) < len(xs):
        look = look | {"linestyle": "none"}
    elif len(xs) > _MOST_MARKERS:
        look = look | {"markevery": 0.1}
    axes.plot(xs, ys, **look)
    low, high = (f"{y.removesuffix('_s')}_{end}_s" for end in ("low", "high"))
    if spans := [
        (at, row[low], row[high])
        for at, row in zip(xs, rows, strict=True)
        if _is_number(row.get(high))
    ]:
        axes.vlines(*zip(*spans, strict=True), color=look["color"], linewidth=0.8)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and isfinite(value)


def _is_drawable(value: object) -> bool:
    return _is_number(value) or isinstance(value, str | bool)


def _shown(value: object) -> str:
    return (
        style.short(value) if isinstance(value, int | float) and _is_number(value) else str(value)
    )


def _plain(text: str) -> str:
    """Matplotlib would read mathematics between dollar signs."""
    return text.replace("$", r"\$")
