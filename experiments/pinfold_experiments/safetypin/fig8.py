"""Figure 8: the time to audit a log update falls as the fleet grows."""

from statistics import linear_regression

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from pinfold.models import metering
from pinfold.report import style
from pinfold.report.claims import MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.drawing import NAMES, READ_OFF_PLOT
from pinfold_experiments.safetypin.inputs import RATES, Inputs

CHUNK_SIZES = range(1, 15)
PUBLISHED = (13, 16, 19, 22, 25, 27, 30, 33, 36, 39, 41, 44, 47, 50)  # of 10,000 insertions


def _pinfold_seconds(inputs: Inputs, hsms: int) -> float:
    counts = metering.audit(
        hsms, inputs.insertions, inputs.audit_chunks, inputs.log_entries, inputs.seed
    )
    return model.rates(inputs).price(counts).total


def compute(inputs: Inputs) -> Findings:
    fleets = [inputs.insertions // size for size in CHUNK_SIZES]
    paper = [model.prototype_audit_seconds(inputs, hsms, inputs.insertions) for hsms in fleets]
    pinfold = [_pinfold_seconds(inputs, hsms) for hsms in fleets]
    series = [
        ("published", "paper", [10_000 // size for size in CHUNK_SIZES], PUBLISHED),
        ("modelled", "paper", fleets, paper),
        ("modelled", "pinfold", fleets, pinfold),
    ]
    rows: list[Row] = [
        {"kind": kind, "design": design, "hsms": hsms, "audit_s": seconds}
        for kind, design, xs, ys in series
        for hsms, seconds in zip(xs, ys, strict=True)
    ]
    theirs, ours = linear_regression(CHUNK_SIZES, PUBLISHED), linear_regression(CHUNK_SIZES, paper)

    def timing(what: str, published: float, reproduced: float, note: str = "") -> Claim:
        return Claim(what, "s", published, reproduced, "Figure 8", note, MODEL)

    claims = [
        timing(f"Audit at N = {fleets[0]:,}, paper's design", PUBLISHED[0], paper[0]),
        timing(f"Audit at N = {fleets[-1]:,}, paper's design", PUBLISHED[-1], paper[-1]),
        timing("Added by each insertion in a chunk", theirs.slope, ours.slope, "A line's slope."),
        timing(
            "Fixed part of an audit",
            theirs.intercept,
            ours.intercept,
            "The same line's intercept. Table 7 has no rate for BLS hashing or signing, so about "
            "a quarter of this rests on an assumed ratio to a pairing.",
        ),
        *(
            Claim(
                f"Audit at N = {fleets[at]:,}, Pinfold",
                "s",
                PUBLISHED[at],
                pinfold[at],
                "Figure 8",
                f"Another protocol: it audits {inputs.audit_chunks} chunks to the prototype's "
                f"{inputs.prototype_chunks}, with one path for each insertion rather than two.",
                comparable=False,
            )
            for at in (0, -1)
        ),
    ]
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()

    def plot(kind: str, design: str, label: str, look: style.Look) -> None:
        points = (column(rows, name, kind=kind, design=design) for name in ("hsms", "audit_s"))
        axes.plot(*points, label=label, **look)

    for design, look in zip(model.DESIGNS, style.LINES, strict=False):
        plot("modelled", design, f"{NAMES[design]} (modelled)", look)
    plot("published", "paper", READ_OFF_PLOT, style.PUBLISHED)
    axes.set(xlabel="HSMs in the data centre, $N$", ylabel="Time to audit the log (s)")
    axes.set(xscale="log", ylim=(0, None))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.minorticks_off()
    axes.xaxis.set_major_formatter(style.short_ticks())
    style.legend_above(figure, 2)


ITEM = Item(
    name="fig8",
    title="Figure 8: log-audit time against fleet size",
    caption="One SoloKey's time to audit a log update, sign it and verify the aggregate. Each "
    "point is a fleet whose chunks hold 1 to 14 insertions. Published points are good to 1 s. "
    "No HSM is absent; in Pinfold, each one that is adds the decoding of its key.",
    inputs=("insertions", "log_entries", "audit_chunks", "prototype_chunks", *RATES, "seed"),
    compute=compute,
    draw=draw,
    size=(3.9, 2.8),
)
