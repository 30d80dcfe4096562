"""Table V: the HSM's commands for each operation."""

from collections.abc import Iterator, Sequence

from matplotlib.figure import Figure

from pinfold.common.temporary import temporary_folder
from pinfold.models.key_service import PLAIN, SCALETRUST, missing
from pinfold.models.key_service import counts as c
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, where
from pinfold.report.style import draw_table
from pinfold_experiments.scaletrust.inputs import Inputs

Counts = dict[tuple[str, str], c.Count]

_NOTES = {
    PLAIN: "Ours takes data in as an object and reads it out as an attribute, with no second key.",
    SCALETRUST: "The paper does not list its commands. Ours make and wrap a pad, unwrap the KEK "
    "and the key, do the work, and destroy each object.",
    c.FIRST_USE: "The commander also finds and reads the wrapped key, which it then keeps.",
}
_OVER_PLAIN = {c.PROVISIONING: 2.2, c.BATCHED: 1.08}


def compute(_: Inputs) -> Findings:
    found: Counts = {}
    if not (hint := missing()):
        with temporary_folder() as place:
            found = c.counted(place)
    rows = [
        _row("published", system, operation, commands)
        for system, table in c.TABLE_V.items()
        for operation, commands in table.items()
    ]
    rows += [_row("measured", *at, n.commands) | {c.MARKS: n.marks} for at, n in found.items()]
    return Findings(rows, list(_claims(found, hint)))


def _row(kind: str, system: str, operation: str, commands: Sequence[int]) -> Row:
    at: Row = {"kind": kind, "system": system, "operation": operation}
    return at | dict(zip(c.KINDS, commands, strict=True)) | {"total": sum(commands)}


def _claims(found: Counts, hint: str | None) -> Iterator[Claim]:
    """A count agrees only if it is the same."""
    for system, note in _NOTES.items():
        for operation, theirs in c.TABLE_V[PLAIN if system == PLAIN else SCALETRUST].items():
            ours = found.get((system, operation))
            pairs = {"all": (sum(theirs), ours.total if ours else None)}
            for place, kind in enumerate(c.KINDS if system == SCALETRUST else ()):
                pairs[kind] = theirs[place], ours.commands[place] if ours else None
            for kind, pair in pairs.items():
                what = f"{system}: {operation.lower()}, {kind}"
                yield Claim(what, "commands", *pair, "Table V", hint or note, 0, kind="measured")
    for operation, times in _OVER_PLAIN.items():
        ratio = None if hint else found[SCALETRUST, operation].total / found[PLAIN, operation].total
        what, note = f"{operation}: commands, over the plain service's", hint or _NOTES[PLAIN]
        note = note if hint or operation == c.PROVISIONING else "One restore serves the batch."
        yield Claim(what, "times", times, ratio, "Section X-A", note, kind="measured")


def draw(figure: Figure, rows: list[Row]) -> None:
    body = []
    for operation in (*c.TABLE_V[PLAIN], c.BATCHED, c.SESSION):
        own = [r for system in _NOTES for r in where(rows, operation=operation, system=system)]
        for place, row in enumerate(own):
            label = "" if place else operation
            cells = (str(row.get(name, "")) for name in (*c.KINDS, "total", c.MARKS))
            body.append([label, f"{row['system']} ({row['kind']})", *cells])
    left, right = figure.subplots(1, 2, width_ratios=(1, 3))
    draw_table(left, ["Operation", ""], [[row[0], ""] for row in body], first=1)
    draw_table(right, ["System", *c.KINDS, "All", "Marks"], [row[1:] for row in body], first=0.46)


ITEM = Item(
    name="table5",
    title="Table V: the HSM's commands for each operation",
    caption="Counted in the HSM's log. G generates a key, E wraps or unwraps one, S signs, and O "
    "is any other. Marks are the commander's EXTERNAL_LOG entries, which the paper leaves out. "
    "A first use is a key's first since the enclave started.",
    inputs=(),
    compute=compute,
    draw=draw,
    size=(6.8, 3.6),
)
