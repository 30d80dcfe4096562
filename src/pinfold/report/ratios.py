"""A table of published numbers, each beside ours."""

from matplotlib.figure import Figure

from pinfold.common.display import Row, show
from pinfold.report.experiments import where
from pinfold.report.style import draw_table


def draw_ratios(figure: Figure, rows: list[Row], first: float) -> None:
    """Each published row is followed by ours, with the same `what`."""
    body = []
    for printed in where(rows, kind="published"):
        _, ours = where(rows, what=printed["what"])
        what = printed["what"] + (f" ({printed['unit']})" if printed["unit"] else "")
        ratio = f"{ours['value'] / printed['value']:.2f}"
        body.append([what, show(printed["value"]), show(ours["value"]), ours["kind"], ratio])
    header = ["What", "Published", "Reproduced", "Kind", "Ratio"]
    draw_table(figure.add_subplot(), header, body, first)
