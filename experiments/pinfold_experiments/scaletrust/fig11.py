"""Figure 11: two simultaneous signatures, in ScaleTrust and in the strawman."""

from matplotlib.figure import Figure

from pinfold.common.temporary import temporary_folder
from pinfold.models.key_service import SCALETRUST, STRAWMAN, missing, timeline
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.scaletrust import measured
from pinfold_experiments.scaletrust.inputs import Inputs
from pinfold_experiments.scaletrust.published import PAIR_MS, PARSING_MS

_WHOLE = "Both requests"


def compute(inputs: Inputs) -> Findings:
    rows = [_row("published", system, _WHOLE, 0, ms) for system, ms in PAIR_MS.items()]
    share = parsing = None
    if not (hint := missing()):
        with temporary_folder() as place:
            found = timeline.pairs(place, inputs.pairs)
        for system, own in found.timelines.items():
            rows.append(_row("measured", system, _WHOLE, 0, 1000 * own.seconds))
            for session, activity, start, end in own.spans:
                row = _row("measured", system, activity, 1000 * start, 1000 * end)
                rows.append(row | {"session": session})
        share = found.timelines[SCALETRUST].seconds / found.timelines[STRAWMAN].seconds
        parsing = 1000 * found.parsing
    what, theirs = "Time for two, over the strawman's", PAIR_MS[SCALETRUST] / PAIR_MS[STRAWMAN]
    pair = measured.ratio(what, theirs, share, "Section X-C", hint or measured.SOFT_HSM)
    note = hint or "Another machine, another language and another format of log."
    entry = "Parsing one entry of the log", "ms", PARSING_MS, parsing, "Section X-C", note
    return Findings(rows, [pair, Claim(*entry, comparable=False, kind="measured")])


def _row(kind: str, system: str, activity: str, start: float, end: float) -> Row:
    return {"kind": kind, "system": system, "activity": activity, "start_ms": start, "end_ms": end}


def draw(figure: Figure, rows: list[Row]) -> None:
    for axes, system in zip(figure.subplots(2, sharex=True), (STRAWMAN, SCALETRUST), strict=True):
        own = where(rows, kind="measured", system=system)
        for activity, look in zip(timeline.ACTIVITIES, style.FILLS, strict=False):
            for row in where(own, activity=activity):
                span = row["end_ms"] - row["start_ms"], 0.6, row["start_ms"]
                axes.barh(row["session"], *span, label=activity, **look)
        title = f"{system}: {PAIR_MS[system]} ms as published"
        for end in column(own, "end_ms", activity=_WHOLE):
            axes.axvline(end, color="black", linewidth=0.8)
            title += f", and {end:.1f} ms on SoftHSM"
        axes.set_yticks(range(3), ["Log", "HSM session 1", "HSM session 2"])
        axes.set(title=title, ylim=(2.5, -0.5))
        axes.grid(axis="y", visible=False)
    axes.set(xlabel="Time (ms)", xlim=(0, None))
    if where(rows, kind="measured"):
        style.legend_above(figure, 4)


ITEM = Item(
    name="fig11",
    title="Figure 11: two simultaneous signatures",
    caption="The median pair of each system, timed at the host. Each RSA signature takes two "
    "messages: one for a pad, and one to restore the key and sign. Both tenants' messages arrive "
    "together. The gaps are the enclave's work, and the tenants'.",
    inputs=("pairs",),
    compute=compute,
    draw=draw,
    size=(6.4, 3.2),
)
