"""A picture with the rows that it is drawn from, and their files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from io import BytesIO, StringIO
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from pinfold.common.display import Row, dataframe
from pinfold.common.files import write_durably
from pinfold.common.tables import write_csv
from pinfold.report.style import check_style, new_figure, styled

# With the metadata that would make two runs differ.
PICTURES: dict[str, dict[str, Any]] = {
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
    ".png": {},
}


@dataclass(frozen=True)
class Chart:
    """It also unpacks as `data, figure`."""

    data: list[Row]
    figure: Figure

    def __iter__(self) -> Iterator[Any]:
        return iter((self.data, self.figure))

    def to_dataframe(self) -> Any:
        return dataframe(self.data)

    def _repr_svg_(self) -> str:
        text = StringIO()
        self.figure.savefig(text, format="svg")
        return text.getvalue()


def drawn(draw: Callable[[Figure], None], size: tuple[float, float], style: str) -> Figure:
    check_style(style)
    with styled(style):
        figure = new_figure(size, style)
        draw(figure)
        figure.draw_without_rendering()  # so that ticks take the style while it applies
    return figure


def save_picture(figure: Figure, path: Path, style: str) -> None:
    picture, suffix = BytesIO(), path.suffix.lower()
    with styled(style):
        figure.savefig(picture, format=suffix[1:], metadata=PICTURES[suffix])
    write_durably(path, [picture.getvalue()], private=False)


def save_all(chart: Chart, stem: Path, style: str, *, digits: int) -> None:
    for suffix in PICTURES:
        save_picture(chart.figure, Path(f"{stem}{suffix}"), style)
    write_csv(Path(f"{stem}.csv"), chart.data, digits=digits)
