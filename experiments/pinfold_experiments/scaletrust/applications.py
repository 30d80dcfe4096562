"""What Figures 5 and 6 share: each application on each system, relative to the plain service."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from textwrap import fill

from matplotlib.axes import Axes

from pinfold.models.key_service import PLAIN, SCALETRUST, STRAWMAN, SYSTEMS
from pinfold.models.key_service.load import APPLICATIONS
from pinfold.report import style
from pinfold.report.experiments import Findings, Row, where
from pinfold_experiments.scaletrust import measured
from pinfold_experiments.scaletrust.inputs import Inputs
from pinfold_experiments.scaletrust.published import SATURATION

_WIDTH = 0.27


@dataclass(frozen=True)
class Measure:
    name: str
    field: str  # of a point
    over_plain: Mapping[str, float]  # ScaleTrust's, as published
    over_strawman: Mapping[str, float]


def compare(inputs: Inputs, measure: Measure) -> Findings:
    rows, claims = list[Row](), []
    for name in APPLICATIONS:
        points = measured.point(inputs, name, SATURATION)
        ours = {system: getattr(point, measure.field) for system, point in points.items()}
        theirs = {PLAIN: measure.over_plain[name], STRAWMAN: measure.over_strawman[name]}
        printed = {SCALETRUST: theirs[PLAIN], STRAWMAN: theirs[PLAIN] / theirs[STRAWMAN]}
        for system, relative in printed.items():
            rows.append(_row("published", name, system, relative))
        for system, point in points.items():
            rows.append(_row("measured", name, system, ours[system] / ours[PLAIN]) | asdict(point))
        for baseline, value in theirs.items():
            what = f"{name}: {measure.name}, over the {baseline.lower()}'s"
            found = ours[SCALETRUST] / ours[baseline] if ours else None
            note = measured.absent(name) or measured.SOFT_HSM
            claims.append(measured.ratio(what, value, found, "Section X-A", note))
    return Findings(rows, claims)


def draw_bars(axes: Axes, rows: list[Row], field: str) -> None:
    """Each bar has its own value beneath it."""
    for system, look in zip(SYSTEMS, style.FILLS, strict=False):
        for row in where(rows, kind="measured", system=system):
            axes.bar(place(row), row["relative"], _WIDTH, label=f"{system} (SoftHSM)", **look)
            at, text = (place(row), 0), f"{row[field]:,.0f}"
            axes.annotate(
                text, at, (0, -8), textcoords="offset points", ha="center", size="x-small"
            )
    printed = where(rows, kind="published")
    heights = [row["relative"] for row in printed]
    axes.plot(list(map(place, printed)), heights, label="Published (Luna A700)", **style.PUBLISHED)
    axes.set_xticks(range(len(APPLICATIONS)), [fill(name, 14) for name in APPLICATIONS])
    axes.grid(axis="x", visible=False)
    axes.tick_params(axis="x", length=0, pad=13)
    axes.set_ylim(bottom=0)


def place(row: Row) -> float:
    offset = (SYSTEMS.index(row["system"]) - 1) * _WIDTH
    return list(APPLICATIONS).index(row["application"]) + offset


def _row(kind: str, application: str, system: str, relative: float) -> Row:
    return {"kind": kind, "application": application, "system": system, "relative": relative}
