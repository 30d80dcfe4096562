"""Table 2: the paper's comparison of ways to keep a key, and a column of ours that is tried."""

from collections.abc import Callable

from matplotlib.figure import Figure

from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold.report.style import draw_table
from pinfold_experiments.cks import trials
from pinfold_experiments.cks.inputs import Inputs
from pinfold_experiments.cks.published import APPROACHES, NO, PARTLY, TABLE_2, YES

OURS = "Pinfold (tried)"
MARKS = {YES: "●", PARTLY: "○", NO: "\N{EN DASH}", None: ""}
TRIALS: dict[str, dict[str, Callable[[trials.Scene], bool]]] = {
    "Secure environment": {
        "the host cannot read a private key": trials.hides_keys_from_the_host,
    },
    "Resist offline guessing": {
        "a stolen disk shows no secret, and opens on no other anchor": trials.seals_the_disk,
        "nor does it open for whoever has its anchor": trials.seals_it_from_the_anchors_holder,
    },
    "Resist online guessing": {
        "each wrong guess doubles the wait, across restarts": trials.backs_off,
        "an older disk takes back no guess": trials.keeps_a_guess_if_the_disk_goes_back,
        "nor does an older disk with its older anchor": trials.keeps_it_if_the_anchor_goes_back_too,
    },
    "No additional hardware": {
        "a new client signs with only a name and a password": trials.needs_only_a_password,
    },
    "Multi-device use": {
        "three clients sign with one key by turns": trials.serves_devices_by_turns,
    },
    "Recovery": {
        "a reset keeps the key, and shuts out the lost device": trials.outlives_a_lost_device,
    },
    "Auditability": {
        "the log has each use, with its user and digest": trials.logs_each_use,
        "an audit fails if the host drops a use": trials.shows_a_gap_in_the_log,
    },
    "Time-bounded delegation": {
        "an hour's delegation ends to the second": trials.ends_a_delegation_on_time,
    },
    "Use-bounded delegation": {
        "a delegation of three uses gives three, across restarts": trials.counts_a_delegates_uses,
    },
}
CAVEATS = {
    "Secure environment": "There is no SGX: the host can derive the enclave's sealing key.",
    "Resist offline guessing": "In SGX, only the enclave has the sealing key.",
    "Resist online guessing": "A simulated anchor can be copied, and its clock is the host's.",
    "Multi-device use": "They are in one process; no phone was used.",
    "Auditability": "This and the delegations assume a host that leaves the enclave alone.",
    "Time-bounded delegation": "The clock is simulated.",
}


def compute(inputs: Inputs) -> Findings:
    rows: list[Row] = []
    claims = []
    for what, marks in TABLE_2.items():
        held = {said: trial(trials.Scene(inputs.seed)) for said, trial in TRIALS[what].items()}
        ours = YES if all(held.values()) else PARTLY if any(held.values()) else NO
        rows += [_row("published", what, *cell) for cell in zip(APPROACHES, marks, strict=True)]
        rows.append(_row("measured", what, OURS, ours))
        outcomes = [f"{'Held' if passed else 'Failed'}: {said}." for said, passed in held.items()]
        note = " ".join([*outcomes, CAVEATS.get(what, "")]).strip()
        claims.append(Claim(what, "", marks[-1], ours, "Table 2", note, 0, kind="measured"))
    return Findings(rows, claims)


def _row(kind: str, what: str, approach: str, mark: float | None) -> Row:
    return {"kind": kind, "property": what, "approach": approach, "mark": mark}


def draw(figure: Figure, rows: list[Row]) -> None:
    header = ["\n".join(name.rsplit(" ", 1)) for name in (*APPROACHES, OURS)]
    body = [
        [what, *(MARKS[mark] for mark in column(rows, "mark", property=what))] for what in TABLE_2
    ]
    draw_table(figure.add_subplot(), ["Published, but for\nthe last column", *header], body, 0.22)


ITEM = Item(
    name="table2",
    title="Table 2: ways to keep a key",
    caption="A full circle is a property that holds, an empty one holds in part, and a dash does "
    "not; below they count as 1, 0.5 and 0. The first six columns are the paper's judgements, "
    "typed in: no smart card, token or phone was tried. Pinfold's mark says whether all, some or "
    "none of its trials held, each on a new store that runs the real program in memory, with a "
    "simulated anchor.",
    inputs=("seed",),
    compute=compute,
    draw=draw,
    size=(7.0, 2.6),
)
