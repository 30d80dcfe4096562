"""Figure 10: where the time of a backup and of a recovery goes."""

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from pinfold.engines.meter import Op
from pinfold.models import metering, prototype
from pinfold.models.devices import INTEL_I7, multiplication_seconds
from pinfold.report import style
from pinfold.report.claims import MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.drawing import (
    PHASES,
    READING_ERROR,
    label_point,
    phase_columns,
    stack_bars,
)
from pinfold_experiments.safetypin.inputs import RECOVERY, Inputs
from pinfold_experiments.safetypin.stand_in import stand_in

PUBLISHED = {"log": 0.18, "location_hiding": 0.15, "puncturable": 0.67}
PUBLISHED_TOTAL = 1.01
PUBLISHED_BASELINE = 0.14
PUBLISHED_SAVE = 0.37  # on a Pixel 4


def compute(inputs: Inputs) -> Findings:
    rates, n = model.rates(inputs), inputs.cluster
    paper, pinfold = (model.recovery_parts(inputs, design, n) for design in model.DESIGNS)
    baseline, our_baseline = prototype.baseline_recovery(), metering.baseline_recovery(inputs.seed)
    save, our_save, baseline_save, our_baseline_save = (
        multiplication_seconds(INTEL_I7, work)
        for work in (
            prototype.backup(n, inputs.slots_per_tag),
            model.metered(inputs, n, inputs.slots).sealing,
            {Op.BASE_MUL: 1, Op.POINT_MUL: 1},
            our_baseline.sealing,
        )
    )
    bars = [
        ("published", "SafetyPin", "paper", PUBLISHED_SAVE, PUBLISHED),
        ("modelled", "SafetyPin", "paper", save, paper),
        ("modelled", "SafetyPin", "pinfold", our_save, pinfold),
        ("published", "Baseline", "paper", None, {"decrypt": PUBLISHED_BASELINE}),
        ("modelled", "Baseline", "paper", baseline_save, rates.by_phase(baseline)),
        (
            "modelled",
            "Baseline",
            "pinfold",
            our_baseline_save,
            rates.by_phase(our_baseline.hsms[0]),
        ),
    ]
    rows: list[Row] = [
        {"kind": kind, "system": system, "design": design, "save_s": saving} | phase_columns(parts)
        for kind, system, design, saving, parts in bars
    ]
    rows[0]["total_s"] = PUBLISHED_TOTAL  # its parts, read off a plot, add up to 1.00

    def timing(what: str, published: float, reproduced: float) -> Claim:
        return Claim(what, "s", published, reproduced, "Figure 10", "", MODEL, READING_ERROR)

    claims = [
        timing("Recovery, paper's design", PUBLISHED_TOTAL, sum(paper.values())),
        *(timing(f"Of which: {PHASES[p].lower()}", PUBLISHED[p], paper[p]) for p in PUBLISHED),
        timing("Baseline's recovery, paper's design", PUBLISHED_BASELINE, rates.seconds(baseline)),
        Claim(
            "Recovery, Pinfold, with its encrypted channel",
            "s",
            PUBLISHED_TOTAL,
            sum(pinfold.values()),
            "Section 9.2",
            "Another protocol: the paper's time has no channel. Pinfold pays for its channel by "
            "checking log proofs against its own digest, and by deleting in one pass. The margin "
            "rests on two rates that Table 7 lacks: GHASH, assumed at a quarter of a SHA-256 "
            "block, and one flash write, left unpriced.",
            comparable=False,
        ),
        Claim(
            "Saving, paper's design",
            "s",
            PUBLISHED_SAVE,
            save,
            "Section 9.2",
            "The paper timed a phone, for which it gives no rates. Ours is the count of P-256 "
            "multiplications at the rate of Table 2's laptop processor.",
            comparable=False,
        ),
    ]
    return Findings(rows, claims)


def _label(row: Row) -> str:
    designs = {"paper": "paper's design (modelled)", "pinfold": "Pinfold (modelled)"}
    source = (
        "published (approximate)" if row["kind"] == "published" else designs[str(row["design"])]
    )
    return f"{row['system']}, {source}"


def draw(figure: Figure, rows: list[Row]) -> None:
    recover, save = figure.subplots(1, 2, sharey=True, width_ratios=(2.3, 1))
    places = [index + 0.5 * (row["system"] == "Baseline") for index, row in enumerate(rows)]
    ends = stack_bars(recover, places, rows, width=0.7, sideways=True)
    for place, end, total in zip(places, ends, column(rows, "total_s"), strict=True):
        label_point(recover, f"{total:.2f}", (end, place), 3)
    where = "on the HSMs" if stand_in(rows) else "on SoloKeys"
    recover.set(xlabel=f"Recover, {where} (s)", xlim=(0, 1.12 * max(ends)))
    recover.set_yticks(places, list(map(_label, rows)))
    recover.invert_yaxis()

    for kind, label, look in (
        ("published", "Published, Pixel 4", style.PUBLISHED),
        ("modelled", "Modelled, Intel i7", style.LINES[0] | {"linestyle": "none"}),
    ):
        at = [place for place, row in zip(places, rows, strict=True) if row["kind"] == kind]
        save.plot(column(rows, "save_s", kind=kind), at, label=label, **look)
    save.set(xlabel="Save, on the client (s)", xscale="log")
    save.xaxis.set_major_locator(LogLocator(base=100, numticks=5))
    save.minorticks_off()
    save.margins(x=0.1)
    for axes in (recover, save):
        axes.grid(visible=False, axis="y")
    style.legend_above(figure, 4)


ITEM = Item(
    name="fig10",
    title="Figure 10: time to save and to recover",
    caption="Published parts were read off a plot; all other bars are modelled, Pinfold's from "
    "metered runs. HSMs work in parallel, so a recovery takes as long as its slowest. Left out are "
    "the wait for a log update, the data itself, PIN stretching and the fetching of keys.",
    inputs=("cluster", *RECOVERY, "seed"),
    compute=compute,
    draw=draw,
    size=(6.8, 2.9),
)
