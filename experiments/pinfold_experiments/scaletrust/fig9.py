"""Figure 9: the throughput of Keyless SSL, against clients."""

from matplotlib.figure import Figure

from pinfold.report import style
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.scaletrust import concurrency, published
from pinfold_experiments.scaletrust.inputs import LOAD, Inputs


def compute(inputs: Inputs) -> Findings:
    rows, claims = concurrency.rows_of(inputs), []
    least = min(concurrency.over_plain(rows, "rate"), default=None)
    for system, theirs in published.GROWTH.items():
        for row in (own := where(rows, system=system)):
            row["growth"] = row["rate"] / own[0]["rate"]
        what = f"{system}: greatest throughput, over that with one client"
        claims.append(concurrency.ratio(what, theirs, max(column(own, "growth"), default=None)))
        at = {"kind": "published", "system": system, "clients": published.SATURATION}
        rows.append(at | {"growth": theirs})
    what = "ScaleTrust's throughput over the plain service's, at its least"
    claims.append(concurrency.ratio(what, 1 - published.MOST_LOST_PERCENT / 100, least))
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    left, right = figure.subplots(1, 2)
    concurrency.draw_lines(left, rows, "rate", "Signatures a second")
    concurrency.draw_lines(right, rows, "growth", "Over that with one client")
    for row, down in zip(where(rows, kind="published"), (-3, 7, 11), strict=True):
        at = row["clients"], row["growth"]
        right.plot(*at, label="Published, at most (Luna A700)", **style.PUBLISHED)
        right.annotate(
            row["system"], at, (-6, -down), textcoords="offset points", ha="right", size="small"
        )
    for axes in (left, right):
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    style.legend_above(figure, 2)


ITEM = Item(
    name="fig9",
    title="Figure 9: the throughput of Keyless SSL",
    caption="The paper's HSM runs many commands at once, on processors of its own."
    " SoftHSM has only this machine's cores, which everything else shares.",
    inputs=LOAD,
    compute=compute,
    draw=draw,
    size=(6.4, 3.0),
)
