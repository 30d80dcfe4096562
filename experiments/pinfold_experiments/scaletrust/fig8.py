"""Figure 8: the price of the HSMs, against tenants."""

from math import ceil

from matplotlib.figure import Figure

from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.scaletrust import capacity
from pinfold_experiments.scaletrust.inputs import MIB, Inputs
from pinfold_experiments.scaletrust.published import WRAPPED

_PARTITIONS, _VHSMS = "A partition each", "ScaleTrust"
_PUBLISHED = {_PARTITIONS: (1000, 36e6), _VHSMS: (5, 0.18e6)}  # HSMs and dollars
_TENANTS, _KEYS = 100_000, 24_900
_SOURCE = "Section X-B"


def compute(inputs: Inputs) -> Findings:
    storage, rows = inputs.large_storage_mib * MIB, list[Row]()
    room = {_PARTITIONS: inputs.partitions, _VHSMS: capacity.most_tenants(storage, "RSA")}
    note = "The paper's count leaves out the shared secrets, which Figure 7 includes."
    claims = [
        Claim("RSA keys in one HSM", "", _KEYS, storage // WRAPPED["RSA"][-1], _SOURCE),
        Claim("The same, with a tenant for each", "", _KEYS, room[_VHSMS], _SOURCE, note),
    ]
    for system, theirs in _PUBLISHED.items():
        rows.append(_row("published", system, _TENANTS, *theirs))
        for percent in range(1, 101):
            hsms = ceil((tenants := inputs.tenants * percent // 100) / room[system])
            rows.append(_row("modelled", system, tenants, hsms, hsms * inputs.hsm_usd))
        claims.append(Claim(f"{system}: HSMs", "", theirs[0], rows[-1]["hsms"], _SOURCE))
        claims.append(Claim(f"{system}: their price", "USD", theirs[1], rows[-1]["usd"], _SOURCE))
    return Findings(rows, claims)


def _row(kind: str, system: str, tenants: int, hsms: int, usd: float) -> Row:
    return {"kind": kind, "system": system, "tenants": tenants, "hsms": hsms, "usd": usd}


def draw(figure: Figure, rows: list[Row]) -> None:
    axes, names = figure.add_subplot(), ("tenants", "usd")
    for system, look in zip(_PUBLISHED, style.LINES, strict=False):
        x, y = (column(rows, name, kind="modelled", system=system) for name in names)
        axes.plot(x, y, label=f"{system} (modelled)", **style.plain(look))
    x, y = (column(rows, name, kind="published") for name in names)
    axes.plot(x, y, label="Published", **style.PUBLISHED)
    axes.set(xlabel="Tenants", ylabel="Price of the HSMs", yscale="log", xlim=(0, None))
    axes.xaxis.set_major_formatter(style.short_ticks())
    axes.yaxis.set_major_formatter(style.short_ticks("$"))
    axes.legend(loc="center right")


ITEM = Item(
    name="fig8",
    title="Figure 8: the price of the HSMs",
    caption="Each tenant has one RSA key, and in ScaleTrust a shared secret. Sizes, storage, "
    "partitions and the price are the published ones.",
    inputs=("large_storage_mib", "partitions", "hsm_usd", "tenants"),
    compute=compute,
    draw=draw,
    size=(4.4, 2.9),
)
