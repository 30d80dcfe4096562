"""Figure 6: each application's latency."""

from functools import partial

from matplotlib.figure import Figure

from pinfold.report import style
from pinfold.report.experiments import Item, Row, where
from pinfold_experiments.scaletrust import applications, published
from pinfold_experiments.scaletrust.inputs import LOAD

_TIMES = {name: 1 + added / 100 for name, added in published.LATENCY_ADDED_PERCENT.items()}
_MEASURE = applications.Measure(
    "95th-percentile latency", "p95_ms", _TIMES, published.LATENCY_OVER_STRAWMAN
)


def draw(figure: Figure, rows: list[Row]) -> None:
    applications.draw_bars(axes := figure.add_subplot(), rows, "p95_ms")
    if ours := where(rows, kind="measured"):
        medians = [row["relative"] * row["median_ms"] / row["p95_ms"] for row in ours]
        look: style.Look = style.SIMULATED | {"marker": "D", "markersize": 3}
        axes.plot(list(map(applications.place, ours)), medians, label="Our median", **look)
    axes.set_ylabel("95th-percentile latency,\nover the plain service's")
    style.legend_above(figure, 3)


ITEM = Item(
    name="fig6",
    title="Figure 6: each application's latency",
    caption="The runs of Figure 5. The number under a bar is its 95th percentile, in ms.",
    inputs=LOAD,
    compute=partial(applications.compare, measure=_MEASURE),
    draw=draw,
    size=(5.2, 3.1),
)
