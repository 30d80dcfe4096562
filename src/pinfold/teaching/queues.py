"""Simulations side by side: as a table, and as pictures."""

from collections.abc import Iterator, Mapping
from itertools import cycle

import numpy as np

from pinfold.common.display import duration
from pinfold.common.numbers import HOUR
from pinfold.models.fleet.simulation import Simulation
from pinfold.report import style
from pinfold.teaching.views import Picture, Table, drawing

_TAIL_POINTS, _EPOCH_POINTS = 400, 1500


def compare(runs: Mapping[str, Simulation]) -> Table:
    """A row for each simulation, under its label."""
    rows = []
    for label, run in runs.items():
        summary = run.summary
        low, high = (duration(summary[f"p99_{end}_s"]) for end in ("low", "high"))
        rows.append(
            {
                "Run": label,
                "p50": duration(summary["p50_s"]),
                "p99": duration(summary["p99_s"]),
                "p99, 95% interval": f"{low} to {high}",
                "Failed": f"{summary['failed'] / max(summary['arrived'], 1):.1%}",
                "In flight": summary["in_flight"],
            }
        )
    return Table(rows, [f"{label}: {note}" for label, run in runs.items() for note in run.notes])


def draw_tails(runs: Mapping[str, Simulation]) -> Picture:
    """The share of recoveries that take longer than each time. It needs their records."""
    with drawing("The share of recoveries that are slower than each latency", 3) as picture:
        axes = picture.figure.add_subplot()
        for label, run, look in _with_looks(runs):
            records = run.kept_records()
            latencies = np.sort(records["latency_s"][records["outcome"] == "recovered"])[::-1]
            ranks = np.unique(np.geomspace(1, max(len(latencies), 1), _TAIL_POINTS).astype(int))[
                : len(latencies)
            ]
            axes.plot(latencies[ranks - 1], ranks / max(len(latencies), 1), label=label, **look)
        axes.axhline(
            0.01, color="#555555", linewidth=0.7, label="1%: each line crosses it at its p99"
        )
        axes.set(
            xlabel="Latency (s, simulated)",
            ylabel="Share that take longer",
            yscale="log",
            xlim=(0, None),
            ylim=(1e-4, 1.2),
        )
        axes.legend(loc="upper right")
    return picture


def draw_timeline(runs: Mapping[str, Simulation]) -> Picture:
    """Arrivals, and the p99 of those who arrived then."""
    with drawing("Arrivals and p99 latency against the time of arrival", 3.6) as picture:
        load, waits = picture.figure.subplots(2, 1, sharex=True, height_ratios=(1, 2.5))
        for label, run, look in _with_looks(runs):
            steps, replications = run.timeline, run.scenario.replications
            hours = [(step["start_s"] + step["end_s"]) / 2 / HOUR for step in steps]
            load.plot(
                hours,
                [
                    step["arrived"] / (step["end_s"] - step["start_s"]) / replications
                    for step in steps
                ],
                **look,
            )
            waits.plot(hours, [step["p99_s"] for step in steps], label=label, **look)
        load.set(ylabel="Arrivals\na second", ylim=(0, None))
        waits.set(xlabel="Time of arrival (h)", ylabel="p99 latency (s, simulated)", ylim=(0, None))
        style.legend_above(picture.figure, 3)
    return picture


def draw_waits(run: Simulation, epochs: int = 3) -> Picture:
    """What the recoveries of the first few epochs waited for. It needs their records."""
    records = run.kept_records()
    shown = (records["replication"] == 0) & (records["outcome"] == "recovered")
    (chosen,) = np.nonzero(shown & (records["arrival_s"] < epochs * run.scenario.epoch))
    chosen = chosen[:: len(chosen) // _EPOCH_POINTS + 1]
    arrival, sent, halfway, finish = (
        records[f"{step}_s"][chosen] for step in ("arrival", "sent", "halfway", "finish")
    )
    stages = {
        "Waiting to be logged": sent,
        "Round one": np.fmin(halfway, finish),
        "Round two": finish,
    }
    with drawing(
        "Each recovery's wait for the log and for its two rounds, by arrival", 3
    ) as picture:
        axes, below = picture.figure.add_subplot(), np.zeros(len(chosen))
        for (label, end), fill in zip(stages.items(), style.FILLS, strict=False):
            axes.fill_between(arrival, below, end - arrival, label=label, **fill).set_linewidth(0)
            below = end - arrival
        axes.set(xlabel="Time of arrival (s)", ylabel="Latency (s, simulated)", ylim=(0, None))
        axes.margins(x=0)
        style.legend_above(picture.figure, 3)
    return picture


def _with_looks(runs: Mapping[str, Simulation]) -> Iterator[tuple[str, Simulation, style.Look]]:
    for (label, run), look in zip(runs.items(), cycle(style.LINES)):
        yield str(label), run, style.plain(look)
