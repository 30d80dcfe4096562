"""Figure 9: decrypting and puncturing takes time logarithmic in the key's size."""

from matplotlib.figure import Figure

from pinfold.models import prototype
from pinfold.models.devices import Seconds
from pinfold.report import style
from pinfold.report.claims import MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold.safetypin import odds
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.drawing import NAMES, READ_OFF_PLOT, READING_ERROR, label_point
from pinfold_experiments.safetypin.inputs import RATES, Inputs

LEVELS = range(5, 24, 2)  # of the key tree, leaves included
PUBLISHED = {5: Seconds(0.14, 0.085, 0.013), 21: Seconds(0.14, 0.41, 0.055)}
PARTS = {"public_key": "Public-key", "symmetric": "Symmetric", "io": "I/O"}
_SPLIT = (
    "Table 7 has only AES-128 and a 32-byte round trip. The prototype uses AES-256, which is "
    "slower, and sends long messages, which is likely faster. The two errors mostly cancel."
)


def _seconds(inputs: Inputs, design: str, levels: int) -> Seconds:
    price, slots = model.rates(inputs).price, 2 ** (levels - 1)
    if design == "paper":
        return price(prototype.decrypt_and_puncture(slots, inputs.slots_per_tag))
    hsms = model.metered(inputs, inputs.cluster, slots).hsms
    return max((price(hsm["puncturable"]) for hsm in hsms), key=lambda seconds: seconds.total)


def _row(kind: str, design: str, levels: int, slots_per_tag: int, seconds: Seconds) -> Row:
    return {
        "kind": kind,
        "design": design,
        "levels": levels,
        "punctures": odds.nominal_capacity(2 ** (levels - 1), slots_per_tag),
        **{f"{part}_s": getattr(seconds, part) for part in (*PARTS, "total")},
    }


def compute(inputs: Inputs) -> Findings:
    rows = [_row("published", "paper", levels, 5, seconds) for levels, seconds in PUBLISHED.items()]
    rows += [
        _row("modelled", design, levels, inputs.slots_per_tag, _seconds(inputs, design, levels))
        for design in model.DESIGNS
        for levels in LEVELS
    ]
    claims = [
        Claim(
            f"{label} time at {levels} levels, paper's design",
            "s",
            getattr(published, part),
            getattr(_seconds(inputs, "paper", levels), part),
            "Figure 9",
            _SPLIT if levels == 21 and part in ("symmetric", "io") else "",
            MODEL,
            READING_ERROR,
        )
        for levels, published in PUBLISHED.items()
        for part, label in {"total": "Total", **PARTS}.items()
    ]
    claims.append(
        Claim(
            "Total time at 21 levels, Pinfold",
            "s",
            PUBLISHED[21].total,
            _seconds(inputs, "pinfold", 21).total,
            "Figure 9",
            "Another protocol: it deletes all k slots in one pass, through nodes half the size.",
            comparable=False,
        )
    )
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    panels = figure.subplots(1, 2, sharey=True)
    for axes, design in zip(panels, model.DESIGNS, strict=True):
        punctures = column(rows, "punctures", kind="modelled", design=design)
        below = [0.0] * len(punctures)
        for (part, label), fill in zip(PARTS.items(), style.FILLS, strict=False):
            sizes = column(rows, f"{part}_s", kind="modelled", design=design)
            above = [base + size for base, size in zip(below, sizes, strict=True)]
            axes.fill_between(punctures, below, above, label=label, **fill)
            below = above
        axes.set(
            title=f"{NAMES[design]} (modelled)",
            xscale="log",
            xlabel="Recoveries before key rotation",
        )
        axes.set_xlim(punctures[0], punctures[-1])
    xs, ys, levels = (column(rows, c, kind="published") for c in ("punctures", "total_s", "levels"))
    panels[0].plot(xs, ys, label=f"{READ_OFF_PLOT}, total", clip_on=False, **style.PUBLISHED)
    for x, y, count, dx in zip(xs, ys, levels, (3, -3), strict=True):
        label_point(panels[0], f"{count} levels", (x, y), dx, 16)
    panels[0].set(ylabel="Decrypt and puncture (s)", ylim=(0, None))
    style.legend_above(figure, 4)


ITEM = Item(
    name="fig9",
    title="Figure 9: puncturable encryption against key size",
    caption="One SoloKey's time to decrypt a share and puncture its key, without the channel. A "
    "tree of L levels has M = 2^(L-1) slots and lasts M/2k recoveries. Published points are placed "
    "by their number of levels; the authors' axis counts 2^L slots, so it reads twice as high.",
    inputs=("cluster", "slots_per_tag", "log_entries", *RATES, "seed"),
    compute=compute,
    draw=draw,
    size=(6.8, 2.7),
)
