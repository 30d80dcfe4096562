"""What `--backend` adds to Figures 8 to 11: a panel of times, and ratios beside the paper's."""

import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import log2
from statistics import correlation, median
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pinfold.common.display import show
from pinfold.common.numbers import counted
from pinfold.models.measuring.campaign import Campaign, Setup
from pinfold.models.measuring.rig import PROGRAMS
from pinfold.models.timing import machine
from pinfold.report import style
from pinfold.report.claims import MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold.safetypin import odds
from pinfold_experiments.safetypin import fig8, fig9, fig10, fig11
from pinfold_experiments.safetypin.inputs import Inputs

_OTHER = "Another protocol on other devices, so only the ratio is shown."
_NO_KEYS = "Too few devices are left to measure this."
_PARTS = {"save": "Save, with fetching keys", "round_one": "Round one", "round_two": "Round two"}
_WHO = {"slowest": "Slowest device", "cluster": "Whole cluster, from this host"}


@dataclass(frozen=True)
class _Series:
    """Rows, claims, and a sentence on how the runs were scaled down."""

    rows: list[Row]
    claims: list[Claim]
    scale: str


def _point(series: str, seconds: Sequence[float], **place: float) -> Row:
    spread = {"measured_s": median(seconds), "low_s": min(seconds), "high_s": max(seconds)}
    return {"series": series, **place, **spread}


def _ratio(what: str, source: str, published: float, times: Sequence[float], note: str) -> Claim:
    """Of the last time to the first."""
    ours = times[-1] / times[0] if len(times) > 1 else None
    note = note if ours else _NO_KEYS
    return Claim(what, "times", published, ours, source, note, comparable=False, kind="measured")


def _straight(what: str, source: str, xs: Sequence[float], times: Sequence[float]) -> Claim:
    """The paper's line is straight, so its correlation is 1."""
    ours = correlation(xs, times) if len(times) > 2 else None
    note = "Noise, or a busy host, can hide the slope." if ours is not None else _NO_KEYS
    return Claim(what, "correlation", 1, ours, source, note, MODEL, kind="measured")


def _audits(inputs: Inputs, campaign: Campaign, setup: Setup) -> _Series:
    chunks = campaign.chunks(inputs.audit_chunks)
    found = campaign.audits(chunks, setup)
    rows = [_point("Audit", runs, hsms=inputs.insertions // size) for size, runs in found.items()]
    times, published = column(rows, "measured_s"), fig8.PUBLISHED[-1] / fig8.PUBLISHED[0]
    claims = [
        _ratio("Audit, chunks of 14 over chunks of 1", "Figure 8", published, times, _OTHER),
        _straight("Audit time is linear in a chunk's size", "Figure 8", list(found), times),
    ]
    fewer = f" (scaled down from {inputs.audit_chunks})" if chunks < inputs.audit_chunks else ""
    scale = f"One device audits {chunks} chunks{fewer}, each as long as in a fleet of N."
    return _Series(rows, claims, scale)


def _punctures(inputs: Inputs, campaign: Campaign, setup: Setup) -> _Series:
    found = campaign.by_levels(setup)
    rows = [
        _point(
            "Decrypt and puncture",
            [run.prepare for run in runs],
            levels=levels,
            punctures=odds.nominal_capacity(2 ** (levels - 1), setup.slots_per_tag),
        )
        for levels, runs in found.items()
    ]
    times, published = (
        column(rows, "measured_s"),
        fig9.PUBLISHED[21].total / fig9.PUBLISHED[5].total,
    )
    depths = [log2(punctures) for punctures in column(rows, "punctures")]
    claims = [
        _ratio("Puncturing, 21 levels over 5", "Figure 9", published, times, _OTHER),
        _straight("Puncturing time is linear in the levels", "Figure 9", depths, times),
    ]
    scale = (
        f"{counted(len(rows), 'size')} of key, on one device. The time includes the log proof and "
        "the channel, and not the write of the device's state."
    )
    return _Series(rows, claims, scale)


def _parts(inputs: Inputs, campaign: Campaign, setup: Setup) -> _Series:
    share = fig10.PUBLISHED["puncturable"] / fig10.PUBLISHED_TOTAL
    claim = Claim("Puncturing's share of a recovery", "", share, None, "Figure 10", _NO_KEYS)
    claim = replace(claim, comparable=False, kind="measured")
    if not campaign.clusters:
        return _Series([], [claim], "")
    n = min(campaign.clusters, key=lambda size: abs(size - inputs.cluster))
    runs = campaign.of_cluster(n, inputs.slots, setup)
    rows = [
        _point(label, [getattr(run, part) for run in runs], cluster=n)
        for part, label in _PARTS.items()
    ]
    ours = median(run.round_two / run.slowest for run in runs)
    note = f"{_OTHER} Ours is round two, which has a log proof and a channel of its own."
    fewer = f" (scaled down from {inputs.cluster})" if n < inputs.cluster else ""
    scale = f"The fleet is one cluster of {n}{fewer}. Rounds are at its slowest device."
    return _Series(rows, [replace(claim, reproduced=ours, note=note)], scale)


def _clusters(inputs: Inputs, campaign: Campaign, setup: Setup) -> _Series:
    sizes = campaign.clusters
    rows = [
        _point(
            label,
            [getattr(run, who) for run in campaign.of_cluster(n, inputs.slots, setup)],
            cluster=n,
        )
        for who, label in _WHO.items()
        for n in sizes
    ]
    published = fig11.PUBLISHED_SECONDS[90] / fig11.PUBLISHED_SECONDS[40]
    ends = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else "".join(map(str, sizes))
    note = (
        f"Ours are of {ends}, and the paper's of 40 to 90. Devices that are programs share this "
        "machine's cores, and the paper's each had their own."
    )
    claims = [
        _ratio(
            f"{label}: the largest cluster over the smallest",
            "Figure 11",
            published,
            column(rows, "measured_s", series=label),
            note,
        )
        for label in _WHO.values()
    ]
    fewer = " (scaled down from 40 to 90)" if sizes and sizes[-1] < 90 else ""
    return _Series(rows, claims, f"Each fleet is one cluster, of {ends}{fewer}.")


def _spread(rows: list[Row]) -> list[list[float]]:
    """Milliseconds below and above each median."""
    return [
        [1000 * abs(row[end] - row["measured_s"]) for row in rows] for end in ("low_s", "high_s")
    ]


def _lines(x: str, label: str, scale: str) -> Callable[[Axes, list[Row]], None]:
    def draw(axes: Axes, rows: list[Row]) -> None:
        names = list(dict.fromkeys(column(rows, "series")))
        for name, look in zip(names, style.LINES[2:], strict=False):
            points = where(rows, series=name)
            times = [1000 * seconds for seconds in column(points, "measured_s")]
            axes.errorbar(column(points, x), times, _spread(points), label=name, **look)
        axes.set(xlabel=label, ylabel="Time (ms)", xscale=scale)
        axes.set_ylim(0, 1100 * max(column(rows, "high_s")))
        if x != "punctures":
            axes.set_xticks(sorted(set(column(rows, x))))
            axes.xaxis.set_major_formatter("{x:,.0f}")
            axes.minorticks_off()
        if len(names) > 1:
            axes.legend()

    return draw


def _bars(axes: Axes, rows: list[Row]) -> None:
    times = [1000 * seconds for seconds in column(rows, "measured_s")]
    bars = axes.barh(column(rows, "series"), times, 0.6, xerr=_spread(rows), color=style.GREEN)
    axes.bar_label(bars, [show(round(time, 1)) for time in times], padding=3, size="small")
    axes.set(xlabel="Time (ms)")
    axes.margins(x=0.12)
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")


_PANELS = {
    "fig8": (_audits, _lines("hsms", "As if in a data centre of $N$", "log")),
    "fig9": (_punctures, _lines("punctures", "Recoveries before key rotation", "log")),
    "fig10": (_parts, _bars),
    "fig11": (_clusters, _lines("cluster", "Cluster size, $n$", "linear")),
}


def with_measurements(item: Item) -> Item:
    """Without a backend, the item is as it was."""
    if item.name not in _PANELS:
        return item
    measure, draw_panel = _PANELS[item.name]

    def compute(inputs: Inputs) -> Findings:
        campaign, consent = inputs.backend, inputs.use_up_keys
        if campaign is None:
            return item.compute(inputs)
        campaign.rig.may_use_up_keys = consent
        series = measure(
            inputs, campaign, Setup(inputs.slots_per_tag, inputs.log_entries, inputs.seed)
        )
        about = {
            "backend": str(campaign),
            "method": _method(campaign, series.scale),
            "machine": machine(),
        }
        rows = [{"kind": "measured", "design": "pinfold", **row, **about} for row in series.rows]
        claims = [replace(c, what=f"{c.what}, on {campaign}") for c in series.claims]
        modelled = item.compute(inputs)
        return Findings(modelled.rows + rows, modelled.claims + claims)

    def draw(figure: Figure, rows: list[Row]) -> None:
        if not (measured := where(rows, kind="measured")):
            item.draw(figure, rows)
            return
        figure.set_figheight(1.9 * figure.get_figheight())
        panels: Any = figure.subfigures(2, 1, height_ratios=(1, 0.9))
        item.draw(panels[0], [row for row in rows if row["kind"] != "measured"])
        axes = panels[1].add_subplot()
        draw_panel(axes, measured)
        axes.set_title(f"Pinfold on {measured[0]['backend']} (measured)")
        method = textwrap.fill(measured[0]["method"], int(17 * item.size[0]))
        panels[1].supxlabel(method, size="small")

    inputs = dict.fromkeys((*item.inputs, "backend", "use_up_keys"))
    return replace(item, compute=compute, draw=draw, inputs=tuple(inputs))


def _method(campaign: Campaign, scale: str) -> str:
    runs = (
        "One run each."
        if campaign.repeats == 1
        else f"Median and range of {campaign.repeats} runs."
    )
    sentences = [scale, runs]
    if campaign.rig.emulated:
        sentences.append("The devices are emulated on this machine, and are not hardware.")
    elif set(campaign.rig.names) & PROGRAMS:
        sentences.append("Some of the devices may be emulated, and not hardware.")
    if "qemu" in campaign.rig.names:
        sentences.append("Under QEMU, much of the time is its serial port's.")
    return " ".join(sentences)
