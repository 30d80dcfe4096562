"""Section 6.2: signatures and decryptions a second."""

from collections.abc import Iterator

from matplotlib.figure import Figure

from pinfold.models.key_store.load import decrypting, loaded
from pinfold.models.key_store.throughput import Case, by_batch, side_by_side
from pinfold.models.timing import Rate
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.cks import published
from pinfold_experiments.cks.bars import draw_bars
from pinfold_experiments.cks.inputs import Inputs
from pinfold_experiments.cks.published import SOURCE

USERS = 2000  # far more keys than the enclave keeps parsed
SIMILAR = 0.25  # how we read the paper's word
PAPER, BARE, BATCHES = "The paper, in SGX", "Bare ECDH and signing", "by batch"
ONE, MANY = "Signing, one user", f"Signing, {USERS:,} users"
DECRYPTING = f"Decrypting, {USERS:,} users"


def compute(inputs: Inputs) -> Findings:
    with loaded(1, seed=inputs.seed) as one, loaded(USERS, seed=inputs.seed) as many:
        cases = {ONE: Case(one), MANY: Case(many), DECRYPTING: Case(many, work=decrypting)}
        bare, rates = side_by_side(cases, inputs.operations, inputs.runs)
        sizes = by_batch(many, inputs.runs, batches=2)
    rows: list[Row] = [{"kind": "published", "what": PAPER, "a_second": published.RATE}]
    rows += [_row(name, rate) for name, rate in ({BARE: bare} | rates).items()]
    rows += [_row(BATCHES, rate) | {"batch": size} for size, rate in sizes.items()]
    return Findings(rows, list(_claims({name: rate.median for name, rate in rates.items()})))


def _row(what: str, rate: Rate) -> Row:
    spread = {"a_second": rate.median, "lowest": rate.low, "highest": rate.high}
    return {"kind": "measured", "what": what} | spread


def _claims(rates: dict[str, float]) -> Iterator[Claim]:
    rate = published.SIGNATURES / published.SIGNATURES_MS * 1000
    yield Claim(
        "10,000 signatures in 1,667 ms, as a rate", "a second", published.RATE, rate, SOURCE
    )
    note = (
        "Another machine and another language, and no SGX. Ours syncs the audit log and the "
        "database before it replies, where the paper seals at shutdown."
    )
    for what in (ONE, MANY):
        compared = published.RATE, rates[what], SOURCE, note
        yield Claim(what, "a second", *compared, comparable=False, kind="measured")
    yield Claim(
        "Decryption's rate over signing's",
        "",
        1,
        rates[DECRYPTING] / rates[MANY],
        f"{SOURCE}: “similar”",
        "To decrypt with P-256 is a second ECDH, which costs more than a signature.",
        tolerance=SIMILAR,
        kind="measured",
    )


def draw(figure: Figure, rows: list[Row]) -> None:
    bars, curve = figure.subplots(1, 2)
    draw_bars(bars, [row for row in rows if row["what"] != BATCHES], "a_second")
    bars.set(xlabel="A second", title="In full batches", xmargin=0.22)
    bars.xaxis.set_major_formatter(style.short_ticks())
    sizes, rates, lowest, highest = (
        column(rows, name, what=BATCHES) for name in ("batch", "a_second", "lowest", "highest")
    )
    curve.plot(sizes, rates, **style.LINES[0])
    curve.vlines(sizes, lowest, highest, color=style.BLUE, linewidth=0.8)
    curve.set(xscale="log", xlabel="Requests in a batch", ylabel="A second", title=MANY)
    curve.set_ylim(bottom=0)
    curve.set_xticks(sizes, list(map(str, sizes)))
    curve.minorticks_off()
    curve.yaxis.set_major_formatter("{x:,.0f}")
    style.legend_above(figure, 2)


ITEM = Item(
    name="throughput",
    title="Throughput: operations a second on P-256",
    caption="Section 6.2 has no figure, so this one is ours. Sealed requests go to the enclave's "
    "process, through the channel, the password, the policy and two synced commits for each batch. "
    "HTTP and the clients' work are left out, and every reply is checked. The enclave is an "
    "ordinary process on a simulated anchor. A thin line gives the range of the runs.",
    inputs=("seed", "runs", "operations"),
    compute=compute,
    draw=draw,
    size=(7.2, 2.8),
)
