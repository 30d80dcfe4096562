"""Pictures of a fleet, and of stealing from it."""

from collections.abc import Callable, Collection, Sequence
from math import ceil, sqrt
from random import Random

from matplotlib.patches import Patch, Rectangle
from matplotlib.ticker import PercentFormatter

from pinfold.common.numbers import check_whole
from pinfold.report import style
from pinfold.safetypin import odds
from pinfold.safetypin.lab import MAX_TRIALS
from pinfold.safetypin.lab.outcome import tally
from pinfold.safetypin.parameters import Parameters
from pinfold.teaching.views import WIDTH, Picture, drawing, markers

_PLAIN: style.Look = {"facecolor": "#F4F4F4", "edgecolor": style.GREY, "linewidth": 0.5}
_MEMBER: style.Look = {"facecolor": style.SKY, "edgecolor": "black", "linewidth": 2.2}
_STOLEN: style.Look = {"facecolor": style.ORANGE, "edgecolor": "black", "hatch": "/////"}
_UNPLUGGED: style.Look = {"color": "black", "marker": "x", "linestyle": "none"}
_MOST_NUMBERED = 400  # HSMs, beyond which their numbers would be too small to read


def fleet(
    parameters: Parameters, cluster: Sequence[int], stolen: Sequence[int], away: Collection[int]
) -> Picture:
    hsms = parameters.hsms
    columns = max(16, 8 * ceil(sqrt(hsms * 2) / 8))
    rows, side = ceil(hsms / columns), WIDTH / columns
    title = f"{hsms:,} HSMs"
    if cluster and stolen:
        held = len(set(cluster).intersection(stolen))
        title += f". The thief holds {held} of the cluster, and needs {parameters.threshold}"
    with drawing(title, rows * side + 0.6) as picture:
        axes = picture.figure.subplots()
        axes.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), aspect="equal", title=title)
        axes.set_axis_off()
        for hsm in range(hsms):
            y, x = divmod(hsm, columns)
            look = _PLAIN | (_MEMBER if hsm in cluster else {}) | (_STOLEN if hsm in stolen else {})
            axes.add_patch(Rectangle((x - 0.43, y - 0.43), 0.86, 0.86, **look))
            if hsm in away:
                axes.plot(x, y, markersize=side * 54, markeredgewidth=0.7, **_UNPLUGGED)
            if hsms <= _MOST_NUMBERED:
                behind = {"facecolor": look["facecolor"], "linewidth": 0, "pad": 0.5}
                size = min(8, side * 21)
                axes.text(x, y, str(hsm), ha="center", va="center", size=size, bbox=behind)
        keys = [
            Patch(label=f"{label} ({len(members)})", **look)
            for label, members, look in (("cluster", cluster, _MEMBER), ("stolen", stolen, _STOLEN))
            if members
        ]
        unplugged = axes.plot([], label=f"unplugged ({len(away)})", **_UNPLUGGED) if away else []
        if handles := [*keys, *unplugged]:
            picture.figure.legend(handles=handles, loc="outside lower center", ncols=3)
    return picture


def thefts(parameters: Parameters, opens: Callable[[list[int]], bool], trials: int) -> Picture:
    """`opens` says whether a thief of these HSMs gets the data."""
    check_whole("trials", trials, 1, MAX_TRIALS)
    hsms, n, t, dice = parameters.hsms, parameters.cluster, parameters.threshold, Random(0)
    counts = sorted({parameters.stolen, *(hsms * eighths // 8 for eighths in range(1, 8))})
    outcomes = [
        tally("", (opens(dice.sample(range(hsms), count)) for _ in range(trials)))
        for count in counts
    ]
    with drawing("The chance of opening a backup, against the HSMs stolen", 2.8) as picture:
        axes = picture.figure.subplots()
        exact = [2 ** odds.log2_blind_theft(hsms, n, t, count) for count in range(hsms + 1)]
        axes.plot(exact, color=style.BLUE, label=f"chance of holding {t} of the {n}")
        axes.errorbar(
            counts,
            [outcome.rate for outcome in outcomes],
            list(zip(*(outcome.margins for outcome in outcomes), strict=True)),
            label=f"opened, in {trials} thefts (95% interval)",
            **markers(1),
        )
        axes.axvline(parameters.stolen, color="black", linestyle=":", label="1/16 of the fleet")
        axes.set(xlabel=f"HSMs stolen at random, of {hsms:,}", ylabel="Backup opened")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        style.legend_above(picture.figure, 3)
    return picture
