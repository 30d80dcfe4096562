"""Figure 5: each application's throughput."""

from functools import partial

from matplotlib.figure import Figure

from pinfold.report.experiments import Item, Row
from pinfold.report.style import legend_above
from pinfold_experiments.scaletrust import applications, published
from pinfold_experiments.scaletrust.inputs import LOAD

_KEPT = {name: 1 - lost / 100 for name, lost in published.THROUGHPUT_LOST_PERCENT.items()}
_MEASURE = applications.Measure("throughput", "rate", _KEPT, published.THROUGHPUT_OVER_STRAWMAN)


def draw(figure: Figure, rows: list[Row]) -> None:
    applications.draw_bars(axes := figure.add_subplot(), rows, "rate")
    axes.set_ylabel("Throughput, over the plain service's")
    legend_above(figure, 2)


ITEM = Item(
    name="fig5",
    title="Figure 5: each application's throughput",
    caption="Sixteen clients send requests back to back, over HTTP on this machine. The number "
    "under a bar is requests a second. Signatures are in batches of 100. The HSM is SoftHSM and "
    "the enclave a process, so only ratios are compared.",
    inputs=LOAD,
    compute=partial(applications.compare, measure=_MEASURE),
    draw=draw,
    size=(5.2, 3.1),
)
