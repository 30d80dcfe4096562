"""Figure 4: the log's storage as presignatures become records, and the cost of many logins."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.larch import measured, published
from pinfold_experiments.larch.inputs import KIB, MIB, PRICES, TIMING, Inputs, prices
from pinfold_experiments.larch.published import AUTHENTICATIONS, FIDO2, METHODS, PRESIGNATURES

FORMULA, SIZES, STORE = "paper's formula", "our sizes", "our store"
LOOKS: dict[str, tuple[str, style.Look]] = {
    FORMULA: ("Paper's formula (modelled)", {"color": "black", "linestyle": ":"}),
    SIZES: ("From our sizes (modelled)", {"color": style.SKY, "linestyle": "--"}),
    STORE: ("Our store (measured)", {"color": style.BLUE, "linewidth": 2}),
}


def compute(inputs: Inputs) -> Findings:
    store = measured.storage(inputs.seed, inputs.logins)
    rows = [_stored("published", "paper", 0, published.STOCK_MIB * MIB)]
    for logins in (0, inputs.logins, PRESIGNATURES):
        rows.append(_stored("modelled", FORMULA, logins, _by_formula(logins)))
        rows.append(_stored("modelled", SIZES, logins, _by_our_sizes(store, logins)))
    rows += [_stored("measured", STORE, *point) for point in store.after.items()]
    lowest = prices(inputs)["lowest"]
    for method, login in measured.typical(inputs).items():
        each = lowest.of(login.total.log_seconds, login.total.egress)
        rows += [_cost("modelled", method, 10**power, each * 10**power) for power in range(3, 8)]
        rows.append(_cost("published", method, AUTHENTICATIONS, published.USD["lowest"][method]))
    return Findings(rows, list(_claims(store)))


def _by_formula(logins: int) -> float:
    left = PRESIGNATURES - logins
    return published.PRESIGNATURE_BYTES * left + published.RECORD_BYTES[FIDO2] * logins


def _by_our_sizes(store: measured.Storage, logins: int) -> float:
    return store.after[0] + logins * (store.record_bytes - store.presignature_bytes)


def _stored(kind: str, series: str, logins: int, size: float) -> Row:
    return {"kind": kind, "series": series, "logins": logins, "stored_kib": size / KIB}


def _cost(kind: str, method: str, logins: int, usd: float) -> Row:
    return {"kind": kind, "series": method, "logins": logins, "usd": usd}


def _claims(store: measured.Storage) -> Iterator[Claim]:
    stock, source = published.STOCK_MIB, "Section 8.2"
    what = "Storage for 10,000 presignatures"
    yield Claim(f"{what}, by the paper's formula", "MiB", stock, _by_formula(0) / MIB, source)
    yield Claim(
        f"{what}, in our store",
        "MiB",
        stock,
        store.after[0] / MIB,
        source,
        "With all else that the log keeps for the user.",
        kind="measured",
    )
    yield Claim(
        "A presignature in our store",
        "B",
        published.PRESIGNATURE_BYTES,
        store.presignature_bytes,
        source,
        "Six scalars, and a share of its chunk's header.",
        kind="measured",
    )
    yield Claim(
        "Storage once all are replaced by records, from our sizes",
        "MiB",
        _by_formula(PRESIGNATURES) / MIB,
        _by_our_sizes(store, PRESIGNATURES) / MIB,
        "from section 8.2",
        "It falls, as in the paper, but by less: our records are larger.",
    )


def draw(figure: Figure, rows: list[Row]) -> None:
    whole, start, cost = figure.subplots(1, 3)
    _storage(whole, rows, PRESIGNATURES)
    whole.plot(0, column(rows, "stored_kib", series="paper"), label="Published", **style.PUBLISHED)
    whole.set(title="A whole stock", ylabel="Stored for one user (KiB)", ylim=(0, 2000))
    whole.set_yticks([0, 1000, 2000])
    whole.xaxis.set_major_formatter(style.short_ticks())
    whole.legend(loc="lower left")
    _storage(start, rows, column(rows, "logins", series=STORE)[-1])
    start.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    start.set_title("The logins that were run")

    for method, look in zip(METHODS, style.LINES[1:], strict=True):
        logins, usd = (column(rows, n, kind="modelled", series=method) for n in ("logins", "usd"))
        cost.plot(logins, usd, label=f"{method} (modelled)", **style.plain(look))
        (point,) = where(rows, kind="published", series=method)
        at = point["logins"], point["usd"]
        cost.plot(*at, label="Published" if method == METHODS[-1] else None, **style.PUBLISHED)
        cost.annotate(method, at, (5, 0), textcoords="offset points", va="center", size="small")
    cost.set(xscale="log", yscale="log", xlabel="Logins", title="Lowest cost", ylim=(1e-5, 1e9))
    cost.set(xlim=(500, 4e8), xticks=[10**3, 10**5, 10**7], yticks=[1e-4, 1e-2, 1, 100, 10**4])
    cost.xaxis.set_major_formatter(style.short_ticks())
    cost.yaxis.set_major_formatter(style.short_ticks("$"))
    cost.minorticks_off()
    cost.legend(loc="upper left")


def _storage(axes: Axes, rows: list[Row], most: int) -> None:
    for series, (label, look) in LOOKS.items():
        shown = [row for row in where(rows, series=series) if row["logins"] <= most]
        axes.plot(column(shown, "logins"), column(shown, "stored_kib"), label=label, **look)
    axes.set_xlabel("FIDO2 logins")
    axes.yaxis.set_major_formatter("{x:,.0f}")


ITEM = Item(
    name="fig4",
    title="Figure 4: the log's storage, and its cost",
    caption="A user enrols with 10,000 presignatures, and really logs in. The store's bytes are "
    "those of its values, without a database's keys or pages. They fall in steps, as presignatures "
    "are deleted 25 at a time. The lines assume that no more are dealt; our client deals more "
    "when a fifth is left. Costs are our measured log seconds and egress at the paper's lowest "
    "prices, with 20 TOTP sites and 128 passwords.",
    inputs=(*PRICES, *TIMING, "logins"),
    compute=compute,
    draw=draw,
    size=(7.6, 3.0),
)
