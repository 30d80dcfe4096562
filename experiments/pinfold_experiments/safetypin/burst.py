"""A launch day: many people get a new phone in the same hour."""

from dataclasses import replace

from matplotlib.figure import Figure

from pinfold.common.display import duration
from pinfold.common.numbers import HOUR, MINUTE
from pinfold.models.fleet.scenario import MM1
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.safetypin import model
from pinfold_experiments.safetypin.inputs import FLEET, RATES, Inputs

FACTOR, START, LENGTH = 3, 40 * MINUTE, HOUR  # our choice
_FULL, _MM1 = "Full model", "M/M/1 (the paper's model)"
_RECOVERED = 1.25  # a p99 under this multiple of the one before the burst is back to normal


def compute(inputs: Inputs) -> Findings:
    full = replace(
        model.scenario(inputs, model.solokey(inputs), inputs.hsms),
        arrivals="burst",
        burst_factor=FACTOR,
        burst_start=START,
        burst_length=LENGTH,
        epoch=inputs.epoch_seconds,
        duration=4 * HOUR,
        warm_up=inputs.epoch_seconds,
        replications=inputs.effort,
    )
    # M/M/1 queues this full are slow both to fill and to drain.
    averaged = replace(full, **MM1, f_live=0, warm_up=4 * HOUR, cool_down=3 * HOUR)
    rows: list[Row] = []
    claims = []
    for name, scenario in ((_FULL, full), (_MM1, averaged)):
        result = model.simulated(scenario)
        steps = [step for step in result.timeline if step["arrived"]] if result else []
        rows += [
            {
                "kind": "modelled",
                "model": name,
                "hours": (step["start_s"] + step["end_s"]) / 2 / HOUR,
                "arrivals_per_second": step["arrived"]
                / (step["end_s"] - step["start_s"])
                / inputs.effort,
                "p50_s": step["p50_s"],
                "p99_s": step["p99_s"],
            }
            for step in steps
        ]
        claims.append(_claim(name, steps))
    return Findings(rows, claims)


def _claim(name: str, steps: list[Row]) -> Claim:
    what = f"Worst p99 in a burst: {name}"
    if not steps:
        return Claim(what, "min", None, None, "Section 9.2", "These inputs could not be simulated.")
    usual, worst = steps[0]["p99_s"], max(step["p99_s"] for step in steps)
    slow = [step["end_s"] for step in steps if step["p99_s"] > _RECOVERED * usual]
    after = max([*slow, START + LENGTH]) - START - LENGTH
    ended = not slow or slow[-1] < steps[-1]["end_s"]
    note = (
        f"It is back within a quarter of that {after / MINUTE:.0f} min after the burst."
        if ended
        else f"It is still {duration(steps[-1]['p99_s'])} when the run ends."
    )
    return Claim(
        what,
        "min",
        None,
        worst / MINUTE,
        "Section 9.2",
        f"Against {duration(usual)} before it. {note}",
    )


def draw(figure: Figure, rows: list[Row]) -> None:
    load, waits = figure.subplots(2, 1, sharex=True, height_ratios=(1, 3))
    arrivals = where(rows, model=_FULL)
    (arrived,) = load.step(
        column(arrivals, "hours"),
        column(arrivals, "arrivals_per_second"),
        where="mid",
        color="#333333",
    )
    load.set(ylabel="Arrivals\na second", ylim=(0, None))
    for name, look in zip((_MM1, _FULL), style.LINES[::2], strict=True):
        line = where(rows, model=name)
        for percentile, weight in (("p99", 1.3), ("p50", 0.6)):
            minutes = [seconds / MINUTE for seconds in column(line, f"{percentile}_s")]
            label, width = f"{name.split(' (')[0]}, {percentile}", weight * arrived.get_linewidth()
            waits.plot(column(line, "hours"), minutes, label=label, lw=width, **style.plain(look))
    for axes in (load, waits):
        axes.axvspan(
            START / HOUR, (START + LENGTH) / HOUR, color=style.GREY, alpha=0.3, linewidth=0
        )
    waits.set(
        xlabel="Time of arrival (h)",
        ylabel="Latency (min, modelled)",
        ylim=(0, None),
        xlim=(0, None),
    )
    style.legend_above(figure, 2)


ITEM = Item(
    name="burst",
    title="Beyond the paper: a launch-day burst",
    caption="The paper's fleet and design, simulated, with three times the load for an hour. M/M/1 "
    "charges every share for its part of the next key, so the fleet has almost nothing to spare. "
    "In the full model, making keys waits while recoveries are queued, which frees over half of "
    "each HSM's time. The keys are then late, and fill a little past their capacity.",
    inputs=(*FLEET, "hsms", "epoch_seconds", *RATES),
    compute=compute,
    draw=draw,
    size=(4.6, 3.5),
)
