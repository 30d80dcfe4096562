"""Figure 12: the recoveries a year that a budget buys."""

from matplotlib.figure import Figure

from pinfold.models import cost
from pinfold.models.devices import SOLOKEY
from pinfold.report import style
from pinfold.report.claims import ARITHMETIC, Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.safetypin import model, table14
from pinfold_experiments.safetypin.drawing import label_point
from pinfold_experiments.safetypin.inputs import PRICES, THROUGHPUT, Inputs
from pinfold_experiments.safetypin.stand_in import stand_in

BUDGETS = [digit * 10**power for power in range(3, 8) for digit in (1, 3)]
_NO_PLOT = "The printed plot was not available to compare with. "


def compute(inputs: Inputs) -> Findings:
    rows: list[Row] = []
    claims = []
    for device, published in zip(model.devices(inputs), table14.PUBLISHED, strict=False):
        rate = model.shares_per_second(inputs, device)
        per_dollar = cost.yearly_recoveries(1 / device.price_usd, inputs.cluster, rate)
        least = inputs.cluster * device.price_usd  # for one cluster
        points = [("published", published.cost_usd, 1e9)] + [
            ("modelled", budget, budget * per_dollar)
            for budget in (least, *(budget for budget in BUDGETS if budget > least))
        ]
        rows += [
            {"kind": kind, "device": device.name, "cost_usd": usd, "recoveries_per_year": yearly}
            for kind, usd, yearly in points
        ]
        bound_by_load = published.hsms > 40
        claims.append(
            Claim(
                f"Recoveries a year for $1M of {device.name}",
                "billions",
                1e6 / published.cost_usd,
                per_dollar * 1e6 / 1e9,
                "from Table 14",
                _NO_PLOT
                + (
                    "This is the ratio of Table 14's load to its cost."
                    if bound_by_load
                    else "Table 14's 40 HSMs are one cluster, which is more than the load needs."
                ),
                tolerance=max(ARITHMETIC, published.cost_precision / published.cost_usd),
                comparable=bound_by_load,
            )
        )
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()

    def plot(label: str, look: style.Look, **wanted: str) -> None:
        points = (column(rows, name, **wanted) for name in ("cost_usd", "recoveries_per_year"))
        axes.plot(*points, label=label, **look)

    for device, look in zip(column(rows, "device", kind="published"), style.LINES, strict=False):
        name = stand_in(rows) if device == SOLOKEY.name else ""
        plot(
            f"{name or device} (modelled)",
            look | {"markevery": [0]},
            kind="modelled",
            device=device,
        )
    plot("Published (Table 14)", style.PUBLISHED, kind="published")
    names = ("device", "cost_usd", "recoveries_per_year")
    published = (column(rows, name, kind="published") for name in names)
    for device, x, y, dx in zip(*published, (-6, 6, -5), strict=True):
        label_point(axes, device.split()[0], (x, y), dx)
    axes.set(xscale="log", yscale="log", xlabel="Spending on HSMs", ylabel="Recoveries a year")
    axes.xaxis.set_major_formatter(style.short_ticks(r"\$"))
    axes.yaxis.set_major_formatter(style.short_ticks())
    axes.minorticks_off()
    for label in axes.legend(loc="upper left").get_texts():
        label.set_parse_math(False)


ITEM = Item(
    name="fig12",
    title="Figure 12: throughput against spending",
    caption="The paper's design, with key rotation and log audits. Other devices are scaled from "
    "the SoloKey by Table 2's multiplication rates, as in the paper. Each line starts at the "
    "price of one cluster, which is why Table 14's SafeNet point lies below its line.",
    inputs=("cluster", *THROUGHPUT, *PRICES),
    compute=compute,
    draw=draw,
    size=(3.9, 2.9),
)
