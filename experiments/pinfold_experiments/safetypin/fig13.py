"""Figure 13: the fleet that a load needs, under a limit on 99th-percentile latency."""

from math import ceil, inf, isfinite

from matplotlib.figure import Figure

from pinfold.common.display import show
from pinfold.models import cost, queue_simulation, queues
from pinfold.report import style
from pinfold.report.claims import Claim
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

    def whole(hsms: float) -> float:
        return max(n, ceil(hsms)) if isfinite(hsms) else inf

    def row(kind: str, method: str, limit: str, yearly: float, hsms: float) -> Row:
        labels: Row = {"kind": kind, "method": method, "p99_limit": limit}
        return labels | {"recoveries_per_year": yearly, "hsms": hsms}

    rows = [row("published", "Table 14", "none", 1e9, published)]
    for name, limit in LIMITS.items():
        for yearly in (factor * inputs.recoveries_per_year for factor in LOADS):
            load = cost.share_rate(yearly, n)
            if isfinite(hsms := queues.hsms_needed(load, service, limit)):
                rows.append(row("modelled", "closed form", name, yearly, whole(hsms)))
            if limit < inf and (
                found := queue_simulation.hsms_needed(load, service, limit, curves)
            ):
                interval: Row = {"hsms_low": whole(found.low), "hsms_high": whole(found.high)}
                rows.append(
                    row("modelled", "simulation", name, yearly, whole(found.mean)) | interval
                )

    load = cost.share_rate(inputs.recoveries_per_year, n)
    claims = [
        Claim(
            "Fleet with no latency limit",
            "HSMs",
            published,
            whole(queues.hsms_needed(load, service)),
            "Table 14",
        ),
        Claim(
            f"p99 latency of a fleet of {inputs.hsms:,}",
            "s",
            None,
            queues.p99_latency(load, inputs.hsms, service),
            "Figure 13",
            f"Its utilisation is {load / inputs.hsms / service:.1%}.",
        ),
    ]
    for name, limit in list(LIMITS.items())[:-1]:
        hsms, some, every = (
            whole(queues.hsms_needed(load, service, limit, wanted=wanted, asked=asked))
            for wanted, asked in ((1, 1), (t, n), (n, n))
        )
        note = "Even an idle HSM misses this limit."
        if found := queue_simulation.hsms_needed(load, service, limit, curves):
            mean, low, high = (show(whole(size)) for size in (found.mean, found.low, found.high))
            note = (
                f"By simulation {mean} (95%: {low} to {high}). The paper models one queue; to wait "
                f"for {t} of {n} the fleet is {show(some)}, and for all {n} it is {show(every)}."
            )
        claims.append(Claim(f"Fleet for a p99 of {name}", "HSMs", None, hsms, "Figure 13", note))
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()

    def points(chosen: list[Row]) -> tuple[list[float], list[float]]:
        return column(chosen, "recoveries_per_year"), column(chosen, "hsms")

    for limit, look in zip(LIMITS, style.LINES, strict=True):
        if line := where(rows, method="closed form", p99_limit=limit):
            label = "No limit" if limit == "none" else f"p99 under {limit}"
            axes.plot(*points(line), label=label, **style.plain(look))
    if simulated := where(rows, method="simulation"):
        loads, hsms = points(simulated)
        margins = [high - at for high, at in zip(column(simulated, "hsms_high"), hsms, strict=True)]
        look = {"fmt": "none", "color": "#333333", "elinewidth": 0.9, "zorder": 6}
        axes.errorbar(loads, hsms, margins, label="Simulated, 95% interval", **look)
    axes.plot(
        *points(where(rows, kind="published")), label="Published (Table 14)", **style.PUBLISHED
    )
    axes.set(xlabel="Recoveries a year", ylabel="HSMs needed, $N$ (modelled)")
    modelled_loads, modelled_hsms = points(where(rows, kind="modelled"))
    axes.set(xlim=(0, 1.05 * max(modelled_loads)), ylim=(0, 1.1 * max(modelled_hsms)))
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
