"""Figure 10: the latency of Keyless SSL, against clients."""

from matplotlib.figure import Figure

from pinfold.models.key_service import SCALETRUST
from pinfold.report import style
from pinfold.report.experiments import Findings, Item, Row, where
from pinfold_experiments.scaletrust import concurrency, published
from pinfold_experiments.scaletrust.inputs import LOAD, Inputs


def compute(inputs: Inputs) -> Findings:
    rows, theirs = concurrency.rows_of(inputs), 1 + published.MOST_ADDED_PERCENT / 100
    ratios = concurrency.over_plain(rows, "p95_ms")
    for row, ratio in zip(where(rows, system=SCALETRUST), ratios, strict=True):
        row["p95_over_plain"] = ratio
    rows.append({"kind": "published", "system": SCALETRUST, "p95_over_plain": theirs})
    what = "ScaleTrust's 95th-percentile latency over the plain service's, at its most"
    return Findings(rows, [concurrency.ratio(what, theirs, max(ratios, default=None))])


def draw(figure: Figure, rows: list[Row]) -> None:
    left, right = figure.subplots(1, 2, sharey=True)
    concurrency.draw_lines(left, rows, "p95_ms", "Latency (ms)")
    concurrency.draw_lines(right, rows, "median_ms", "")
    left.set(title="95th percentile", ylim=(0, None))
    right.set_title("Median")
    style.legend_above(figure, 3)


ITEM = Item(
    name="fig10",
    title="Figure 10: the latency of Keyless SSL",
    caption="The runs of Figure 9. Once the cores are busy, every system's latency grows with its "
    "clients. The paper's HSM is not saturated until about 16, except under the strawman.",
    inputs=LOAD,
    compute=compute,
    draw=draw,
    size=(6.4, 2.8),
)
