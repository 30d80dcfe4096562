"""How results show in a terminal and in Jupyter, and become DataFrames."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from math import isfinite
from typing import Any

from pinfold.common.extras import require
from pinfold.common.numbers import DAY, HOUR, YEAR

Row = dict[str, Any]
"""A flat record."""


def show(value: float | None) -> str:
    """About four significant digits, without an exponent at everyday sizes."""
    if value is None:
        return "n/a"
    if not isfinite(value):
        return "unbounded" if value > 0 else "never"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def duration(seconds: float) -> str:
    """In a unit that leaves a small number, which `read_seconds` reads back."""
    if not isfinite(seconds):
        return show(seconds)
    for size, unit in ((YEAR, "years"), (DAY, "days"), (HOUR, "h")):
        if seconds >= 2 * size:
            return f"{seconds / size:.4g} {unit}"
    return f"{show(seconds)} s"


def amount(size: int) -> str:
    """Of bytes, in a unit which `read_bytes` reads back."""
    power = min(4, max(0, size.bit_length() - 1) // 10)
    return f"{size / 1024**power:.4g} {('B', 'KiB', 'MiB', 'GiB', 'TiB')[power]}"


def text_table(rows: Iterable[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def html_table(
    rows: Iterable[Sequence[object]], header: Sequence[str] = (), notes: Sequence[str] = ()
) -> str:
    """Every cell and note is escaped."""

    def line(tag: str, cells: Sequence[object]) -> str:
        marked = (f'<{tag} style="text-align:left">{escape(str(cell))}</{tag}>' for cell in cells)
        return f"<tr>{''.join(marked)}</tr>"

    head = f"<thead>{line('th', header)}</thead>" if header else ""
    body = "".join(line("td", row) for row in rows)
    below = "".join(f"<p><small>{escape(note)}</small></p>" for note in notes)
    return f'<table style="margin-left:0">{head}<tbody>{body}</tbody></table>{below}'


def dataframe(data: Sequence[Row] | Mapping[str, Any]) -> Any:
    """A pandas DataFrame, from rows or from columns."""
    require("notebooks", "pandas")
    import pandas

    return pandas.DataFrame(data)
