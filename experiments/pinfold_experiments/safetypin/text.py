"""The numbers that the paper gives only in its text."""

from matplotlib.figure import Figure

from pinfold.common.display import show
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.safetypin import text_bounds, text_sizes, text_throughput
from pinfold_experiments.safetypin.drawing import label_point
from pinfold_experiments.safetypin.inputs import THROUGHPUT, Inputs


def compute(inputs: Inputs) -> Findings:
    claims = [c for part in (text_throughput, text_sizes, text_bounds) for c in part.claims(inputs)]
    rows: list[Row] = [
        {"kind": kind, "what": claim.what, "unit": claim.unit, "value": value, "test": _test(claim)}
        for claim in claims
        for kind, value in (("published", claim.published), ("modelled", claim.reproduced))
        if value is not None
    ]
    return Findings(rows, claims)


def _test(claim: Claim) -> str:
    """Whether the value is within its tolerance, if it is of the sort that has one."""
    return (
        "" if claim.at_most else {"agrees": "within", "differs": "outside"}.get(claim.verdict, "")
    )


def draw(figure: Figure, rows: list[Row]) -> None:
    axes, tested = figure.add_subplot(), [row for row in rows if row["test"]]
    names, tests, published = (
        column(tested, c, kind="published") for c in ("what", "test", "value")
    )
    ours = column(tested, "value", kind="modelled")
    ratios = [value / printed for value, printed in zip(ours, published, strict=True)]
    shown = [min(max(ratio, 1 / 8), 8) for ratio in ratios]
    for test, line in zip(("within", "outside"), style.LINES, strict=False):
        if places := [place for place in range(len(names)) if tests[place] == test]:
            look: style.Look = {**line, "linestyle": "none", "clip_on": False, "zorder": 3}
            axes.plot(
                [shown[p] for p in places], places, label=f"{test.title()} its tolerance", **look
            )
    for place, (ratio, at) in enumerate(zip(ratios, shown, strict=True)):
        if at != ratio:
            label_point(axes, f"{show(ratio)} (off scale)", (at, place), 6 if at < 1 else -6)
        elif abs(ratio - 1) > 0.05:
            label_point(axes, f"{ratio:.2f}", (at, place), 6 if at > 1 else -6)
    style.legend_above(figure, 2)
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
