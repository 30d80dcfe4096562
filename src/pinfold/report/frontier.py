"""The planner's frontier, drawn."""

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from pinfold.common.display import Row
from pinfold.common.user_files import Source, settings_from
from pinfold.models.planner.frontier import frontier_rows
from pinfold.models.planner.goals import Goals
from pinfold.report import style as looks
from pinfold.report.chart import Chart, drawn
from pinfold.report.experiments import column, where


def frontier(source: Source | None = None, /, *, style: str = "paper", **goals: object) -> Chart:
    """Cost against latency against tolerated thefts, around the plan for these goals."""
    looks.check_style(style)
    rows = frontier_rows(Goals.of(settings_from(source, goals)))
    return Chart(rows, drawn(lambda figure: _draw(figure, rows), (5.2, 3.3), style))


def _draw(figure: Figure, rows: list[Row]) -> None:
    axes = figure.add_subplot()
    for series, look in zip(dict.fromkeys(column(rows, "series")), looks.LINES, strict=False):
        line = where(rows, series=series)
        thefts = column(line, "tolerated_thefts")
        counts = " to ".join(f"{count:,}" for count in sorted({min(thefts), max(thefts)}))
        label = f"{series} ({counts} HSMs)"
        axes.plot(column(line, "p99_limit_s"), column(line, "cost_usd"), label=label, **look)
    (chosen,) = where(rows, chosen=True)
    star: looks.Look = {
        "marker": "*",
        "linestyle": "none",
        "color": "black",
        "markersize": 11,
        "zorder": 5,
    }
    axes.plot(chosen["p99_limit_s"], chosen["cost_usd"], label="This plan", **star)
    axes.set(xscale="log", xlabel="Limit on p99 latency (s)", ylim=(0, None))
    axes.set_ylabel(f"Spending on {chosen['device']} (modelled)", parse_math=False)
    limits = column(rows, "p99_limit_s")
    axes.xaxis.set(
        major_locator=LogLocator(subs=(1, 2, 5) if max(limits) < 1000 * min(limits) else (1,)),
        major_formatter=looks.short_ticks(),
        minor_formatter=NullFormatter(),
    )
    axes.yaxis.set_major_formatter(looks.short_ticks(r"\$"))
    looks.legend_above(figure, 2)
