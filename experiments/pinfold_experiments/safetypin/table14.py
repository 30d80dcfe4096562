"""Table 14: what a deployment for a billion users costs."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil

from matplotlib.figure import Figure

from pinfold.models import cost
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold.report.style import draw_table, short
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.inputs import PRICES, THROUGHPUT, Inputs


@dataclass(frozen=True)
class Published:
    name: str
    hsms: int
    f_secret: Fraction
    evil: int
    cost_usd: float
    cost_precision: float  # half of the last printed digit


PUBLISHED = (
    Published("SoloKey", 3037, Fraction(1, 16), 189, 60.7e3, 50),
    Published("YubiHSM 2", 1732, Fraction(1, 16), 108, 1.1e6, 50e3),
    Published("SafeNet A700", 40, Fraction(1, 20), 2, 738.7e3, 50),
    Published("SafeNet, 10 evil", 320, Fraction(1, 32), 10, 3.0e6, 50e3),
    Published("SafeNet, 50 evil", 800, Fraction(1, 16), 50, 14.8e6, 50e3),
)
STORAGE_USD = 600e6
_NOTES = {
    "SafeNet A700: fleet": "The load needs fewer, but a cluster must fit. With N = n nothing is "
    "hidden, so the paper's security argument, which needs n far below N, does not cover this row.",
    "SafeNet, 10 evil: cost": "An erratum: 320 HSMs at $18,468 cost $5.9M. The printed $3.0M is "
    "the price of 160, which tolerate 10 thefts at a fraction of 1/16.",
}


def compute(inputs: Inputs) -> Findings:
    solokey, yubihsm, safenet = model.devices(inputs)
    rows: list[Row] = []
    claims = []

    def add(kind: str, printed: Published, hsms: int, evil: int, usd: float) -> None:
        labels: Row = {"kind": kind, "deployment": printed.name}
        numbers: Row = {"hsms": hsms, "f_secret": float(printed.f_secret), "evil": evil}
        rows.append(labels | numbers | {"cost_usd": usd})

    for printed, device in zip(PUBLISHED, (solokey, yubihsm, *[safenet] * 3), strict=True):
        hsms = model.fleet_size(inputs, device)
        if printed in PUBLISHED[3:]:  # these rows start from the thefts to tolerate
            hsms = max(hsms, ceil(printed.evil / printed.f_secret))
        evil, usd = int(hsms * printed.f_secret), hsms * device.price_usd
        add("published", printed, printed.hsms, printed.evil, printed.cost_usd)
        add("modelled", printed, hsms, evil, usd)
        for part, unit, theirs, ours, precision in (
            ("fleet", "HSMs", printed.hsms, hsms, 0.0),
            ("thefts tolerated", "HSMs", printed.evil, evil, 0.0),
            ("cost", "$", printed.cost_usd, usd, printed.cost_precision),
        ):
            what = f"{printed.name}: {part}"
            note = _NOTES.get(what, "")
            claims.append(Claim(what, unit, theirs, ours, "Table 14", note, precision=precision))

    storage = cost.yearly_storage_usd(inputs.recoveries_per_year, 4, 0.0125)
    largest = column(rows, "cost_usd", kind="modelled")[-1]
    rows += [
        {"kind": kind, "deployment": "Storage, a year", "cost_usd": usd}
        for kind, usd in (("published", STORAGE_USD), ("modelled", storage))
    ]
    claims += [
        Claim(
            "Storing 4 GB a user at $0.0125 a GB-month",
            "$ a year",
            STORAGE_USD,
            storage,
            "Table 14",
        ),
        Claim(
            "The largest SafeNet fleet, as a share of storage",
            "%",
            2.5,
            100 * largest / storage,
            "Section 9.2",
            "This divides a cost paid once by one paid every year.",
        ),
    ]
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    body = []
    for printed, ours in zip(rows[::2], rows[1::2], strict=True):
        cells = [str(printed["deployment"])]
        if "hsms" in printed:
            cells.append(f"1/{1 / column([printed], 'f_secret')[0]:.0f}")
            cells += [f"{row[name]:,}" for name in ("hsms", "evil") for row in (printed, ours)]
        else:
            cells += [""] * 5
        body.append(cells + [f"${short(usd)}" for usd in column([printed, ours], "cost_usd")])
    pairs = [
        f"{name}\n{kind}" for name in ("HSMs", "Evil", "Cost") for kind in ("published", "modelled")
    ]
    draw_table(figure.add_subplot(), ["Deployment", "Stolen\nfraction", *pairs], body, first=0.14)


ITEM = Item(
    name="table14",
    title="Table 14: the cost of a deployment",
    caption="The paper's design. Each row keeps its printed fraction of stolen HSMs, and the last "
    "two fleets are sized to tolerate 10 and 50 thefts.",
    inputs=("cluster", "recoveries_per_year", *THROUGHPUT, *PRICES),
    compute=compute,
    draw=draw,
    size=(6.8, 1.9),
)
