"""Figure 11: a larger cluster costs little time, and loses fewer bits of security."""

from matplotlib.figure import Figure

from pinfold.models import security
from pinfold.report import style
from pinfold.report.claims import MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold.safetypin.parameters import default_threshold
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.drawing import NAMES, phase_columns, stack_bars
from pinfold_experiments.safetypin.inputs import RECOVERY, Inputs

CLUSTERS = range(40, 101, 10)
PUBLISHED_SECONDS = dict(zip(CLUSTERS, (1.02, 1.03, 1.04, 1.05, 1.11, 1.17), strict=False))
PUBLISHED_BITS = dict(zip(CLUSTERS, (6.81, 6.49, 6.23, 6.01, 5.81, 5.64, 5.49), strict=True))
_FLAT = (
    "An HSM's own work hardly depends on n, so the model is flat. The published rise presumably "
    "comes from the one host that drove all the keys, which is not modelled."
)
_STALE = (
    "A likely erratum. "
    "Every published value is log2(3N/n) at N = 1,500 rather than at the paper's 3,100, which "
    "suggests an earlier fleet size. That formula is unconfirmed: it is the full version's bound "
    "as recalled, and was not checked against that text."
)


def _bits_lost(inputs: Inputs, design: str, n: int) -> float:
    if design == "paper":
        return security.unconfirmed_bits_lost(inputs.hsms, n)
    return security.derived_bits_lost(
        inputs.hsms, n, default_threshold(n), inputs.f_secret, inputs.guesses, inputs.pins
    )


def compute(inputs: Inputs) -> Findings:
    rows: list[Row] = [
        {
            "kind": "published",
            "design": "paper",
            "cluster": n,
            "bits_lost": bits,
            "total_s": PUBLISHED_SECONDS.get(n),
        }
        for n, bits in PUBLISHED_BITS.items()
    ]
    rows += [
        {
            "kind": "modelled",
            "design": design,
            "cluster": n,
            "bits_lost": _bits_lost(inputs, design, n),
            **phase_columns(model.recovery_parts(inputs, design, n)),
        }
        for design in model.DESIGNS
        for n in CLUSTERS
    ]

    def ours(name: str, design: str, n: int) -> float:
        return float(column(rows, name, kind="modelled", design=design, cluster=n)[0])

    claims = [
        Claim(
            f"Recovery at n = {n}, paper's design",
            "s",
            seconds,
            ours("total_s", "paper", n),
            "Figure 11",
            _FLAT if n == 90 else "",
            MODEL,
        )
        for n, seconds in PUBLISHED_SECONDS.items()
    ]
    for n in (40, 100):
        published = PUBLISHED_BITS[n]
        claims += [
            Claim(
                f"Security lost at n = {n}, by the unconfirmed bound",
                "bits",
                published,
                ours("bits_lost", "paper", n),
                "Figure 11",
                _STALE if n == 40 else "As at n = 40.",
            ),
            Claim(
                f"Security lost at n = {n}, by the bound derived for Pinfold",
                "bits",
                published,
                ours("bits_lost", "pinfold", n),
                "Figure 11",
                "Another construction and another argument, which also counts the logged guesses.",
                comparable=False,
            ),
        ]
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    paper, pinfold, bits = figure.subplots(1, 3, width_ratios=(1, 1, 1.2))
    pinfold.sharey(paper)
    for axes, design in zip((paper, pinfold), model.DESIGNS, strict=True):
        stack_bars(axes, CLUSTERS, where(rows, kind="modelled", design=design), width=7.5)
        axes.set_title(f"{NAMES[design]} (modelled)")
        axes.grid(visible=False, axis="x")
    published = where(rows, kind="published")
    label = "Published (approximate)"
    paper.plot(CLUSTERS, column(published, "total_s"), label=label, **style.PUBLISHED)
    paper.set_ylabel("Recovery time (s)")
    pinfold.tick_params(labelleft=False)

    names = {"paper": "Paper's bound (unconfirmed)", "pinfold": "Bound derived for Pinfold"}
    for (design, name), look in zip(names.items(), style.LINES, strict=False):
        lost = column(rows, "bits_lost", kind="modelled", design=design)
        bits.plot(CLUSTERS, lost, label=name, **look)
    bits.plot(CLUSTERS, column(published, "bits_lost"), **style.PUBLISHED)
    bits.set(title="Security (modelled)", ylabel="Bits lost")
    bits.set_ylim(0, 1.08 * max(column(rows, "bits_lost")))
    for axes in (paper, pinfold, bits):
        axes.set(xlabel="Cluster size, $n$", xticks=CLUSTERS[::2])
    style.legend_above(figure, 4)


ITEM = Item(
    name="fig11",
    title="Figure 11: recovery time and security against cluster size",
    caption="Published times were read off a plot, and Pinfold's are priced from metered runs. "
    "The threshold is half of each cluster. Bits lost is log2 of how many times better "
    "than guessing an attacker can do after stealing the tolerated fraction of the fleet.",
    inputs=("hsms", "f_secret", "guesses", "pins", *RECOVERY, "seed"),
    compute=compute,
    draw=draw,
    size=(6.8, 2.9),
)
