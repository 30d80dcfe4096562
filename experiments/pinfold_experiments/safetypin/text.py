"""The numbers that the paper gives only in its text."""

from matplotlib.figure import Figure

from pinfold.report import style
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.safetypin import text_bounds, text_sizes, text_throughput
from pinfold_experiments.safetypin.inputs import THROUGHPUT, Inputs


def compute(inputs: Inputs) -> Findings:
    claims = [c for part in (text_throughput, text_sizes, text_bounds) for c in part.claims(inputs)]
    rows: list[Row] = [
        {
            "kind": kind,
            "what": claim.what,
            "unit": claim.unit,
            "value": value,
            "plotted": "yes"
            if claim.comparable and claim.published and not claim.at_most
            else "no",
        }
        for claim in claims
        for kind, value in (("published", claim.published), ("modelled", claim.reproduced))
        if value is not None
    ]
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()
    names = column(rows, "what", kind="published", plotted="yes")
    published, ours = (
        column(rows, "value", kind=k, plotted="yes") for k in ("published", "modelled")
    )
    ratios = [value / printed for value, printed in zip(ours, published, strict=True)]
    shown = [min(max(ratio, 1 / 8), 8) for ratio in ratios]
    look: style.Look = {**style.LINES[0], "linestyle": "none", "clip_on": False, "zorder": 3}
    axes.plot(shown, range(len(names)), **look)
    for place, (ratio, at) in enumerate(zip(ratios, shown, strict=True)):
        if abs(ratio - 1) > 0.05:
            text = f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
            inwards = at < 1 if at != ratio else at > 1  # a label must not leave the axes
            axes.annotate(
                text + (" (off scale)" if at != ratio else ""),
                (at, place),
                (6 if inwards else -6, 0),
                textcoords="offset points",
                ha="left" if inwards else "right",
                va="center",
                fontsize="small",
            )
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xscale="log", xlim=(1 / 8, 8), xlabel="Modelled value over published value")
    axes.set_xticks([1 / 8, 1 / 4, 1 / 2, 1, 2, 4, 8], ["1/8", "1/4", "1/2", "1", "2", "4", "8"])
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.3, -0.7)
    axes.minorticks_off()


ITEM = Item(
    name="text",
    title="The text: every other number",
    caption="Each number that the text states, as the ratio of ours to it. The table also has "
    "bounds, and values for Pinfold's own design.",
    inputs=(
        "cluster",
        "threshold",
        "guesses",
        "pins",
        "f_secret",
        "f_live",
        "recoveries_per_year",
        "audit_chunks",
        *THROUGHPUT,
        "seed",
    ),
    compute=compute,
    draw=draw,
    size=(6.8, 5.4),
)
