"""Table IV: the log, when an insider exports a key pair that is being made."""

from itertools import takewhile

from matplotlib.figure import Figure

from pinfold.models.key_service import missing
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, where
from pinfold.scaletrust.hsm.commands import F
from pinfold.scaletrust.lab import attacks
from pinfold.scaletrust.lab.report import Logged, Outcome, Report
from pinfold_experiments.scaletrust.inputs import Inputs
from pinfold_experiments.scaletrust.published import ATTACKERS, THEFT

_CLAIMS = {
    "Entries that are the attacker's": (len(ATTACKERS), ""),
    "Of those, the same as printed": (len(ATTACKERS), ""),
    "Entries from one mark to the next": (
        len(THEFT),
        "Ours also reads and destroys the public half, and stores the key only after the audit.",
    ),
    "Thefts that are detected": (1, ""),
    "Stolen keys that the tenant goes on to use": (0, "The new key is never given out or stored."),
}
_CHANGING_DATA = "swapped-digest", "swapped-public-key", "crossed-sessions", "redirected-search"
_FLAW = (
    "A flaw. The paper's auditor matches only functions and handles, so an insider who changes a "
    "command's data, and adds none, leaves the expected log. In redirected-search that gives it "
    "a private key. Pinfold's default log also holds a hash of each command's data. These ran on "
    "our commander, and on neither the authors' code nor a real Luna."
)


def compute(_: Inputs) -> Findings:
    rows = [_row("published", n, *entry, n in ATTACKERS) for n, entry in enumerate(THEFT, 1)]
    ours: list[int | None] = [None] * len(_CLAIMS)
    unnoticed = None
    if not (hint := missing()):
        with attacks.Lab() as lab:
            log = _between_marks(report := lab.run("key-theft", against="luna"))
            outcomes = [lab.run(name, against="luna").outcome for name in _CHANGING_DATA]
        unnoticed = outcomes.count(Outcome.SUCCEEDED)
        for number, entry in enumerate(log, 1):
            rows.append(_row("measured", number, entry.function, entry.keys, bool(entry.insider)))
        added = [(entry.function, entry.keys) for entry in log if entry.insider]
        same = sum(THEFT[number - 1] in added for number in ATTACKERS)
        detected, used = report.outcome == Outcome.DETECTED, "alice/new" in report.working
        ours = [len(added), same, len(log), int(detected), int(used)]
    claims = [
        Claim(what, "", theirs, value, "Table IV", hint or note, tolerance=0, kind="measured")
        for (what, (theirs, note)), value in zip(_CLAIMS.items(), ours, strict=True)
    ]
    what = f"Of {len(_CHANGING_DATA)} attacks that change a command's data, those unnoticed"
    source, note = "Section VIII: always detects", hint or _FLAW
    claims.append(Claim(what, "", 0, unnoticed, source, note, tolerance=0, kind="measured"))
    return Findings(rows, claims)


def _between_marks(report: Report) -> list[Logged]:
    start = [entry.function for entry in report.log].index(F.GENERATE_KEY_PAIR)
    inner = list(takewhile(lambda entry: entry.function != F.EXTERNAL_LOG, report.log[start:]))
    return list(report.log[start - 1 : start + len(inner) + 1])


def _row(kind: str, number: int, function: str, keys: str, is_attackers: bool) -> Row:
    whose = "attacker" if is_attackers else "commander"
    return {"kind": kind, "entry": number, "function": function, "keys": keys, "whose": whose}


def draw(figure: Figure, rows: list[Row]) -> None:
    for axes, kind in zip(
        figure.subplots(1, 2, gridspec_kw={"wspace": 0.08}), ("published", "measured"), strict=True
    ):
        own, most = where(rows, kind=kind), max(row["entry"] for row in rows)
        body = [[f"{row['entry']:02}  {row['function']}", row["keys"]] for row in own]
        style.draw_table(axes, [kind.title(), "Keys"], body + [["", ""]] * (most - len(own)), 0.5)
        for row in where(own, whose="attacker"):
            band = row["entry"] - 0.9, row["entry"] + 0.1
            axes.axhspan(
                *band, color=style.VERMILION, alpha=0.3, linewidth=0, label="The attacker's"
            )
    style.legend_above(figure, 1)


ITEM = Item(
    name="table4",
    title="Table IV: the log of a key's theft",
    caption="The attack is run on SoftHSM, with a log that has only functions and handles, as the "
    "Luna's does. The insider does get the private key, and the audit then withholds the result.",
    inputs=(),
    compute=compute,
    draw=draw,
    size=(7.4, 2.8),
)
