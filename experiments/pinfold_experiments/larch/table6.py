"""Table 6: the costs of each method, ours beside the paper's."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from matplotlib.figure import Figure

from pinfold.common.display import show
from pinfold.models.logins import Cost, middle
from pinfold.report.claims import ARITHMETIC, MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold.report.style import draw_table
from pinfold_experiments.larch import measured, published
from pinfold_experiments.larch.inputs import (
    KIB,
    MIB,
    NETWORK,
    PRICES,
    TIMING,
    Inputs,
    network,
    prices,
)
from pinfold_experiments.larch.published import AUTHENTICATIONS, FIDO2, METHODS, PASSWORD, TOTP

ONLINE_BYTES, TOTAL_BYTES, RECORD = "Online traffic", "Total traffic", "Record"
EGRESS, RATE = "Traffic from the log", "Logins a second on a log's core"
REASONS = {
    (TOTAL_BYTES, FIDO2): "Nearly all is the proof: a bit for each AND gate in each repetition. "
    "We make 137 repetitions; the paper's five threads of 32 lanes suggest 160.",
    (
        TOTAL_BYTES,
        TOTP,
    ): "The circuits differ: ours computes both SHA-1 and SHA-256, and divides by "
    "the period, to hide an account's options. The paper gives no count of gates.",
    (TOTAL_BYTES, PASSWORD): "One proof covers both halves of the ciphertext.",
    (ONLINE_BYTES, TOTP): "The labels of our log's shares are sent in the offline phase.",
    (EGRESS, TOTP): "The garbled tables, and the log's half of their preprocessing.",
    **{
        (RECORD, method): "Ours also holds the method, device, quorum and address, with framing."
        for method in METHODS
    },
}


@dataclass(frozen=True)
class Line:
    what: str
    unit: str
    kind: Literal["measured", "modelled"]
    theirs: Mapping[str, float]
    ours: Mapping[str, float]


def compute(inputs: Inputs) -> Findings:
    lines = list(_lines(inputs))
    rows: list[Row] = [
        {"kind": kind, "what": line.what, "method": method, "unit": line.unit, "value": value}
        for line in lines
        for kind, values in (("published", line.theirs), (line.kind, line.ours))
        for method, value in values.items()
    ]
    return Findings(rows, [claim for line in lines for claim in _claims(line)])


def _lines(inputs: Inputs) -> Iterator[Line]:
    logins, link = measured.typical(inputs), network(inputs)
    online = {method: middle(login.online) for method, login in logins.items()}
    total: dict[str, Cost] = {method: login.total for method, login in logins.items()}
    for name, theirs, costs in (
        ("Online", published.ONLINE_SECONDS, online),
        ("Total", published.TOTAL_SECONDS, total),
    ):
        latency = {method: cost.seconds + link.seconds(cost) for method, cost in costs.items()}
        yield Line(f"{name} time", "s", "modelled", theirs, latency)
        own = {method: cost.seconds for method, cost in costs.items()}
        yield Line(f"{name} computation", "s", "measured", {}, own)
    for what, sizes, costs in (
        (ONLINE_BYTES, published.ONLINE_BYTES, online),
        (TOTAL_BYTES, published.TOTAL_BYTES, total),
    ):
        yield Line(what, "B", "measured", sizes, {m: cost.traffic for m, cost in costs.items()})
    egress = {method: cost.egress for method, cost in total.items()}
    yield Line(EGRESS, "B", "measured", {TOTP: published.TOTP_EGRESS_MIB * MIB}, egress)
    trips = {method: len(cost.exchanges) for method, cost in total.items()}
    yield Line("Total round trips", "", "measured", {}, trips)
    records = {method: login.record_bytes for method, login in logins.items()}
    yield Line(RECORD, "B", "measured", published.RECORD_BYTES, records)
    sizes = {FIDO2: logins[FIDO2].presignature_bytes}
    yield Line("Log's presignature", "B", "measured", {FIDO2: published.PRESIGNATURE_BYTES}, sizes)
    rates = {method: 1 / cost.log_seconds for method, cost in total.items()}
    yield Line(RATE, "", "measured", published.RATE, rates)
    for end, price in prices(inputs).items():
        usd = {m: AUTHENTICATIONS * price.of(c.log_seconds, c.egress) for m, c in total.items()}
        yield Line(f"10M logins, {end} cost", "USD", "modelled", published.USD[end], usd)


def _claims(line: Line) -> Iterator[Claim]:
    for method, theirs in line.theirs.items():
        if line.what.startswith("Online") and method != TOTP:
            continue  # it is the total
        comparable, note, tolerance = True, REASONS.get((line.what, method), ""), ARITHMETIC
        if (line.unit, method) == ("USD", TOTP):
            note, tolerance = "Nearly all is egress, which is the same on any machine.", MODEL
        elif line.unit != "B":
            comparable, note = False, measured.OTHER_MACHINE
        if line.unit == "s" and method == FIDO2:
            note += " The paper's client has four cores, and ours one."
        unit, size = _unit(line.unit, theirs)
        yield Claim(
            f"{method}: {line.what[0].lower()}{line.what[1:]}",
            unit,
            theirs / size,
            line.ours[method] / size,
            "Section 8.2" if line.what == EGRESS else "Table 6",
            note,
            tolerance=tolerance,
            comparable=comparable,
            kind=line.kind,
        )


def _unit(base: str, value: float) -> tuple[str, float]:
    """One that leaves a small number, and its size in `base`."""
    if base == "B" and value >= KIB:
        return ("MiB", MIB) if value >= MIB else ("KiB", KIB)
    return ("ms", 1e-3) if base == "s" and value < 1 else (base, 1)


def _cell(row: Row) -> str:
    if row["unit"] == "USD":
        return f"${row['value']:,.{0 if row['value'] >= 1000 else 2}f}"
    unit, size = _unit(row["unit"], row["value"])
    number = row["value"] / size
    return (
        f"{show(number if row['kind'] == 'published' else float(f'{number:.3g}'))} {unit}".strip()
    )


def draw(figure: Figure, rows: list[Row]) -> None:
    body = []
    for what in dict.fromkeys(column(rows, "what")):
        kind = column(rows, "kind", what=what)[-1]
        found = (
            where(rows, what=what, method=m, kind=k) for m in METHODS for k in ("published", kind)
        )
        body.append([what, *(_cell(each[0]) if each else "" for each in found), kind])
    names = (f"{method}\n{whose}" for method in METHODS for whose in ("published", "ours"))
    draw_table(figure.add_subplot(), ["", *names, "Ours is"], body, first=0.24)


ITEM = Item(
    name="table6",
    title="Table 6: the costs of each method",
    caption="With 20 TOTP sites and 128 passwords. A time is measured computation, on one core, "
    "plus the modelled network. Costs are our measured log seconds and egress at the paper's "
    "prices. The log runs in memory, so its seconds leave out TLS and syncing a disk.",
    inputs=(*NETWORK, *PRICES, *TIMING),
    compute=compute,
    draw=draw,
    size=(8.0, 3.3),
)
