"""What SafetyPin's figures have in common."""

from collections.abc import Sequence

from matplotlib.axes import Axes

from pinfold.report.experiments import Row, column
from pinfold.report.style import FILLS

NAMES = {"paper": "Paper's design", "pinfold": "Pinfold"}
PHASES = {
    "log": "Log",
    "location_hiding": "Location hiding",
    "puncturable": "Puncturable",
    "decrypt": "Baseline's decryption",
    "channel": "Channel",
}

# Figures 8 to 11 were read off the plots in the authors' repository, made with 90 HSMs.
READ_OFF_PLOT = "Published (read off a plot)"
READING_ERROR = 0.02  # seconds


def stack_bars(
    axes: Axes, places: Sequence[float], rows: list[Row], *, width: float, sideways: bool = False
) -> list[float]:
    """A bar for each row, split by phase. Returns the totals."""
    totals = [0.0] * len(rows)
    for (phase, label), fill in zip(PHASES.items(), FILLS, strict=True):
        sizes = [size or 0.0 for size in column(rows, f"{phase}_s")]
        if any(sizes):
            (axes.barh if sideways else axes.bar)(places, sizes, width, totals, label=label, **fill)
            totals = [total + size for total, size in zip(totals, sizes, strict=True)]
    return totals


def label_point(axes: Axes, text: str, at: tuple[float, float], dx: float, dy: float = 0) -> None:
    """Small text, offset in points, that starts or ends beside the point."""
    side = "left" if dx > 0 else "right"
    axes.annotate(
        text, at, (dx, dy), textcoords="offset points", ha=side, va="center", size="small"
    )


def phase_columns(parts: dict[str, float]) -> Row:
    columns: Row = {f"{phase}_s": parts[phase] for phase in PHASES if phase in parts}
    return {"total_s": sum(parts.values()), **columns}
