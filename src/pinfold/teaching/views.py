"""Pictures and tables that show themselves in Jupyter."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO
from os import PathLike
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from pinfold.common.display import Row, dataframe, html_table, text_table
from pinfold.report import style

WIDTH = 7.0  # in inches
_PIXELS = 110  # to an inch on the screen; twice as many are drawn


@dataclass(frozen=True, repr=False)
class Picture:
    """A figure that needs neither pyplot nor a magic to be seen."""

    figure: Figure
    description: str  # for a reader who cannot see it

    def save(self, path: str | PathLike[str]) -> None:
        """In the format that the name's ending gives."""
        with style.styled("paper"):
            self.figure.savefig(path)

    def __repr__(self) -> str:
        return f"<Picture: {self.description}>"

    def _repr_png_(self) -> tuple[bytes, dict[str, Any]]:
        image = BytesIO()
        with style.styled("paper"):
            self.figure.savefig(image, format="png", dpi=2 * _PIXELS)
        width = round(self.figure.get_figwidth() * _PIXELS)
        return image.getvalue(), {"width": width, "alt": self.description}


@contextmanager
def drawing(description: str, height: float) -> Iterator[Picture]:
    """An empty picture, with the project's style in force while it is drawn."""
    with style.styled("paper"):
        yield Picture(style.new_figure((WIDTH, height), "paper"), description)


def markers(series: int) -> style.Look:
    """The look of one of the style's lines, without the line."""
    return {**style.LINES[series], "linestyle": "none"}


def box(axes: Axes, x: float, y: float, text: str, look: style.Look, size: float = 7.5) -> None:
    """A node of a diagram."""
    frame = {"boxstyle": "round,pad=0.35", "edgecolor": "#222222", "linewidth": 0.6} | look
    axes.text(x, y, text, ha="center", va="center", size=size, bbox=frame, parse_math=False)


def legend_below(picture: Picture, looks: Mapping[str, style.Look]) -> None:
    handles = [Patch(label=name, ec="black", **look) for name, look in looks.items()]
    picture.figure.legend(handles=handles, loc="outside lower center", ncols=len(looks))


@dataclass(frozen=True, repr=False)
class Table:
    rows: list[Row]
    notes: Sequence[str] = ()

    def to_dataframe(self) -> Any:
        return dataframe(self.rows)

    def __repr__(self) -> str:
        return "\n".join([text_table([self._header(), *self._cells()]), *self.notes]).strip()

    def _repr_html_(self) -> str:
        return html_table(self._cells(), self._header(), self.notes)

    def _header(self) -> list[str]:
        return list(self.rows[0]) if self.rows else []

    def _cells(self) -> list[list[object]]:
        return [[_cell(value) for value in row.values()] for row in self.rows]


def _cell(value: object) -> object:
    if isinstance(value, tuple):
        return ", ".join(map(str, value)) if len(value) <= 16 else f"{len(value):,} of them"
    return f"{value:,}" if type(value) is int else value
