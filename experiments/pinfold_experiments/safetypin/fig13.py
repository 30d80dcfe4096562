"""Figure 13: the fleet that a load needs, under a limit on 99th-percentile latency."""

from math import inf, isfinite

from matplotlib.figure import Figure

from pinfold.models import cost, queue_simulation, queues
from pinfold.report import style
from pinfold.report.claims import Claim, show
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.safetypin import model, table14
from pinfold_experiments.safetypin.inputs import THROUGHPUT, Inputs

LIMITS = {"30 s": 30, "1 min": 60, "5 min": 300, "none": inf}  # our choice
LOADS = (0.25, 0.5, 0.75, 1, 1.25, 1.5)  # as multiples of `recoveries_per_year`


def compute(inputs: Inputs) -> Findings:
    n, t = inputs.cluster, model.threshold(inputs)
    service = model.key_cycle(inputs).shares_per_second
    curves = queue_simulation.p99_curves(inputs.seed, inputs.replications, inputs.effort)
    published = table14.PUBLISHED[0].hsms

    def row(kind: str, method: str, limit: str, yearly: float, hsms: float) -> Row:
        labels: Row = {"kind": kind, "method": method, "p99_limit": limit}
        return labels | {"recoveries_per_year": yearly, "hsms": hsms}

    rows = [row("published", "Table 14", "none", 1e9, published)]
    for name, limit in LIMITS.items():
        for yearly in (factor * inputs.recoveries_per_year for factor in LOADS):
            load = cost.share_rate(yearly, n)
            if isfinite(hsms := queues.hsms_needed(load, service, limit)):
                rows.append(row("modelled", "closed form", name, yearly, hsms))
            if limit < inf and (
                found := queue_simulation.hsms_needed(load, service, limit, curves)
            ):
                interval: Row = {"hsms_low": found.low, "hsms_high": found.high}
                rows.append(row("modelled", "simulation", name, yearly, found.mean) | interval)

    load = cost.share_rate(inputs.recoveries_per_year, n)
    claims = [
        Claim(
            "Fleet with no latency limit",
            "HSMs",
            published,
            queues.hsms_needed(load, service),
            "Table 14",
        ),
        Claim(
            f"p99 latency of a fleet of {inputs.hsms:,}",
            "s",
            None,
            queues.p99_latency(load, inputs.hsms, service),
            "Figure 13",
            "A fleet sized for throughput alone runs almost full, so its queues are long.",
        ),
    ]
    for name, limit in list(LIMITS.items())[:-1]:
        found = queue_simulation.hsms_needed(load, service, limit, curves)
        simulated = (
            f"By simulation {show(found.mean)} (95%: {show(found.low)} to {show(found.high)})."
            if found
            else "In simulation, even an idle HSM misses this limit."
        )
        some, every = (queues.hsms_needed(load, service, limit, wanted=w, asked=n) for w in (t, n))
        note = (
            f"{simulated} The paper models one queue; waiting for {t} of {n} would take "
            f"{show(some)}, and for all {n}, {show(every)}."
        )
        hsms = queues.hsms_needed(load, service, limit)
        claims.append(Claim(f"Fleet for a p99 of {name}", "HSMs", None, hsms, "Figure 13", note))
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()

    def points(chosen: list[Row]) -> tuple[list[float], list[float]]:
        return column(chosen, "recoveries_per_year"), column(chosen, "hsms")

    for limit, look in zip(LIMITS, style.LINES, strict=True):
        if line := where(rows, method="closed form", p99_limit=limit):
            label = "No limit" if limit == "none" else f"p99 under {limit}"
            axes.plot(*points(line), label=label, **look)[0].set_marker("")
    if simulated := where(rows, method="simulation"):
        loads, hsms = points(simulated)
        margins = [high - at for high, at in zip(column(simulated, "hsms_high"), hsms, strict=True)]
        look = {"fmt": ".", "color": "#333333", "capsize": 2, "elinewidth": 0.8, "markersize": 3}
        axes.errorbar(loads, hsms, margins, label="Simulated, 95% interval", **look)
    axes.plot(
        *points(where(rows, kind="published")), label="Published (Table 14)", **style.PUBLISHED
    )
    axes.set(xlabel="Recoveries a year", ylabel="HSMs needed, $N$ (modelled)")
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.xaxis.set_major_formatter(style.short_ticks())
    axes.yaxis.set_major_formatter(style.short_ticks())
    axes.legend(loc="upper left")


ITEM = Item(
    name="fig13",
    title="Figure 13: fleet size against load and tail latency",
    caption="Each SoloKey is an M/M/1 queue whose service rate is its average over a key's life. "
    "Lines are the closed form, and points a simpy simulation. The printed plot was not available "
    "to compare with, so the latency limits are our choice.",
    inputs=(
        "cluster",
        "threshold",
        "recoveries_per_year",
        *THROUGHPUT,
        "seed",
        "replications",
        "effort",
    ),
    compute=compute,
    draw=draw,
    size=(3.9, 2.9),
)
