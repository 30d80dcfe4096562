"""Section 6.3's test of crash consistency, with the crash explorer in place of a debugger."""

from matplotlib.figure import Figure

from pinfold.holepunch.evidence.crashes import Tally, explore
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold.report.style import draw_table
from pinfold_experiments.holepunch.inputs import Inputs

JOURNALLED = {
    "rotation": "rotate the master key",
    "unlink": "delete a file",
    "last-tag": "refresh the PPRF key",
}
OPERATIONS = JOURNALLED | {"full-block": "truncate, in a full block"}
COUNTS = {
    "cuts": "Power cuts",
    "failures": "Failures",
    "unopened": "Store does\nnot open",
    "most_lost": "Else, most\nfiles lost",
}


def compute(inputs: Inputs) -> Findings:
    rows: list[Row] = [
        {"kind": "published", "scheme": "Holepunch", "operation": "any", "failures": 0},
        {"kind": "published", "scheme": "ERASER", "operation": "any", "most_lost": 64},
    ]
    sampled = explore("holepunch", inputs.seed, JOURNALLED, share=inputs.share_of_cuts)
    rows += [_row("Holepunch", tally) for tally in sampled]
    rows += [_row("ERASER", tally) for tally in explore("eraser", inputs.seed, ["full-block"])]
    ours = where(rows, kind="measured", scheme="Holepunch")
    (eraser,) = where(rows, kind="measured", scheme="ERASER")
    cuts = sum(column(ours, "cuts"))
    claims = [
        Claim(
            "Power cuts after which Holepunch is inconsistent",
            "",
            0,
            sum(column(ours, "failures")) if cuts else None,
            "Section 6.3",
            f"Of {cuts} cuts. A synced file that is lost counts, and so does a deleted one that "
            "forensics finds.",
            at_most=True,
            kind="measured",
        ),
        Claim(
            "Most files that ERASER loses in one cut",
            "files",
            64,
            eraser["most_lost"],
            "Section 3.4",
            f"Those under one block of keys. After {eraser['unopened']} of {eraser['cuts']} cuts "
            "it is worse: the anchor's key opens no root of its tree, so all are lost.",
            kind="measured",
        ),
    ]
    return Findings(rows, claims)


def _row(scheme: str, tally: Tally) -> Row:
    verdicts = [failure.verdict for failure in tally.failures]
    return {
        "kind": "measured",
        "scheme": scheme,
        "operation": OPERATIONS[tally.scenario],
        "cuts": tally.cuts,
        "failures": len(verdicts),
        "unopened": sum(not verdict.opens for verdict in verdicts),
        "most_lost": max((verdict.lost for verdict in verdicts if verdict.opens), default=0),
    }


def draw(figure: Figure, rows: list[Row]) -> None:
    body = [
        [f"{row['scheme']}: {row['operation']}", row["kind"]]
        + [str(row.get(name, "")) for name in COUNTS]
        for row in rows
    ]
    draw_table(figure.add_subplot(), ["Operation", "Kind", *COUNTS.values()], body, first=0.3)


ITEM = Item(
    name="crashes",
    title="Crashes: cutting the power",
    caption="The three operations that the paper journals. The power is cut after each write, "
    "sync and update of the anchor, and again during recovery, with unsynced writes kept, "
    "dropped, reordered or torn. Holepunch's cuts are a seeded sample, and all under --full.",
    inputs=("seed", "share_of_cuts"),
    compute=compute,
    draw=draw,
    size=(6.8, 1.7),
)
