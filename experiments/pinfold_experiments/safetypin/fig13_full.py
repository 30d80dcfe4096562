"""Figure 13 again, with the log, both rounds and key rotation in the model."""

from dataclasses import replace
from math import inf

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from pinfold.common.display import duration, show
from pinfold.models.planner import latency
from pinfold.models.planner.checks import Sizes
from pinfold.models.planner.goals import Goals
from pinfold.models.planner.search import Choice, cheapest, with_shortest_epoch
from pinfold.models.queues import PERCENTILE
from pinfold.models.steady import Steady
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold.safetypin.parameters import default_threshold
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.fig13 import LOADS
from pinfold_experiments.safetypin.inputs import FLEET, RATES, Inputs

LIMITS = {"1 min": 60, "5 min": 300}
MM1, THRESHOLD, FULL, SHORTEST = (
    "M/M/1 (the paper's model)",
    "M/M/1, waiting for t of n",
    "Full, with the paper's epoch",
    "Full, with the shortest epoch",
)
_SIZES = [1 + step**2 / 900 for step in range(1, 31)]  # as multiples of the least fleet
_SIMULATED = (_SIZES[7], _SIZES[22])
_EPOCHS = 3  # measured in each simulation


def compute(inputs: Inputs) -> Findings:
    paper = replace(
        Goals.of({"design": "paper"}),
        recoveries_per_year=inputs.recoveries_per_year,
        device=model.solokey(inputs),
        cluster=inputs.cluster,
        slots=inputs.slots,
        slots_per_tag=inputs.slots_per_tag,
        f_live=inputs.f_live,
        epoch=inputs.epoch_seconds,
    )
    models = {
        MM1: paper,
        THRESHOLD: replace(paper, queue="threshold"),
        FULL: replace(paper, queue="full"),
        SHORTEST: replace(paper, queue="full", epoch=None),
    }
    rows: list[Row] = []
    if least := cheapest(paper):
        for name, goals in models.items():
            for factor in _SIZES:
                hsms = round(least.steady.hsms * factor)
                if steady := with_shortest_epoch(
                    Sizes(goals, hsms, hsms), inputs.cluster, inputs.slots
                ):
                    rows.append(_row("by fleet", name, goals, steady))
                    if goals.queue == "full" and factor in _SIMULATED:
                        rows += _simulated(inputs, rows[-1], steady)
    for name in (MM1, SHORTEST):
        for limit, seconds in LIMITS.items():
            for factor in LOADS:
                goals = replace(
                    models[name],
                    p99=seconds,
                    recoveries_per_year=factor * inputs.recoveries_per_year,
                )
                if choice := cheapest(goals):
                    rows.append(_row("by load", name, goals, choice.steady) | {"p99_limit": limit})
    return Findings(rows, _claims(inputs, models))


def _row(panel: str, name: str, goals: Goals, steady: Steady) -> Row:
    p99 = latency.percentile(goals.queue, steady, default_threshold(steady.cluster), PERCENTILE)
    return {
        "kind": "modelled",
        "panel": panel,
        "model": name,
        "method": "formula",
        "recoveries_per_year": steady.recoveries_per_year,
        "hsms": steady.hsms,
        "epoch_s": steady.epoch,
        "p99_s": p99,
    }


def _simulated(inputs: Inputs, row: Row, steady: Steady) -> list[Row]:
    scenario = replace(
        model.scenario(inputs, steady.device, steady.hsms),
        epoch=steady.epoch,
        slice_slots=steady.slice_slots,
        warm_up=steady.epoch,
        duration=inputs.effort * _EPOCHS * steady.epoch,
        cool_down=2 * steady.epoch,
    )
    if not (result := model.simulated(scenario)):
        return []
    found = {name: result.summary[name] for name in ("p99_s", "p99_low_s", "p99_high_s")}
    return [row | {"method": "simulation"} | found]


def _claims(inputs: Inputs, models: dict[str, Goals]) -> list[Claim]:
    def hsms(choice: Choice | None) -> float:
        return choice.steady.hsms if choice else inf

    least = cheapest(models[FULL])
    note = (
        f"M/M/1 gives {show(hsms(cheapest(models[MM1])))}, as it prices the audit at Figure 8's "
        "10,000 entries whatever the load."
    )
    if least:
        p99 = _row("", FULL, models[FULL], least.steady)["p99_s"]
        note += f" This fleet's p99 is {duration(p99)}, most of it the wait for the next epoch."
    claims = [
        Claim(
            "Fleet that keeps up, in the full model", "HSMs", None, hsms(least), "Figure 13", note
        )
    ]
    for limit, seconds in LIMITS.items():
        full, mm1 = (cheapest(replace(models[name], p99=seconds)) for name in (SHORTEST, MM1))
        epoch = (
            f"With an epoch of {duration(full.steady.epoch)}"
            if full
            else "No epoch is short enough"
        )
        note = f"{epoch}. M/M/1, which has no wait for the log, gives {show(hsms(mm1))}."
        claims.append(
            Claim(
                f"Fleet for a p99 of {limit}, in the full model",
                "HSMs",
                None,
                hsms(full),
                "Figure 13",
                note,
            )
        )
    return claims


def draw(figure: Figure, rows: list[Row]) -> None:
    by_load, by_fleet = figure.subplots(1, 2)
    looks = dict(zip((MM1, THRESHOLD, FULL, SHORTEST), style.LINES, strict=True))
    _draw_by_fleet(by_fleet, where(rows, panel="by fleet"), looks)
    for name in (MM1, SHORTEST):
        for limit, fill in zip(LIMITS, ("full", "none"), strict=True):
            if line := where(rows, panel="by load", model=name, p99_limit=limit):
                label = f"{name.split(',')[0].split()[0]}, p99 under {limit}"
                by_load.plot(
                    column(line, "recoveries_per_year"),
                    column(line, "hsms"),
                    label=label,
                    fillstyle=fill,
                    **looks[name],
                )
    by_load.set(
        xlabel="Recoveries a year",
        ylabel="HSMs needed, $N$ (modelled)",
        xlim=(0, None),
        ylim=(0, None),
    )
    for axis in (by_load.xaxis, by_load.yaxis, by_fleet.xaxis, by_fleet.yaxis):
        axis.set_major_formatter(style.short_ticks())
    by_load.locator_params("x", nbins=4)
    for axes in (by_load, by_fleet):
        if axes.lines:
            axes.legend(loc="lower left", bbox_to_anchor=(0, 1))


def _draw_by_fleet(axes: Axes, rows: list[Row], looks: dict[str, style.Look]) -> None:
    for name, look in looks.items():
        if line := where(rows, model=name, method="formula"):
            axes.plot(column(line, "hsms"), column(line, "p99_s"), label=name, **style.plain(look))
    if points := where(rows, method="simulation"):
        axes.plot(
            column(points, "hsms"), column(points, "p99_s"), label="Simulated", **style.SIMULATED
        )
    axes.set(xlabel="HSMs, $N$", ylabel="p99 latency (s, modelled)", yscale="log")
    axes.yaxis.set_minor_formatter(NullFormatter())


ITEM = Item(
    name="fig13-full",
    title="Beyond the paper: Figure 13 under the full model",
    caption="The paper's design on SoloKeys. In the full model a recovery waits for the next log "
    "update, and then twice for half of its cluster, while HSMs audit, fail, and make keys between "
    "requests. Left: Figure 13's axes, with the epoch as short as each fleet can sustain. Right: "
    "latency at one load. The epoch sets it, and more HSMs hardly help unless that is shortened.",
    inputs=(*FLEET, "epoch_seconds", *RATES),
    compute=compute,
    draw=draw,
    size=(6.8, 3.6),
)
