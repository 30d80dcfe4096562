"""Figure 7: the master keys that fit in an HSM, against its tenants."""

from matplotlib.figure import Figure

from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.scaletrust import capacity
from pinfold_experiments.scaletrust.inputs import MIB, Inputs
from pinfold_experiments.scaletrust.published import CLEAR

_SYSTEMS = "Cloud-managed HSM", "ScaleTrust"
_FEWER_PERCENT, _CROSSOVER = {"RSA": 2.15, "AES": 3.29}, 3670
_SOURCE = "Section X-B"


def compute(inputs: Inputs) -> Findings:
    storage, rows, claims = inputs.storage_mib * MIB, list[Row](), []
    for type in CLEAR:
        most = capacity.most_tenants(storage, type)
        for tenants in (1, *(most * quarter // 4 for quarter in range(1, 5))):
            fit = capacity.unprotected(storage, type), capacity.protected(storage, type, tenants)
            for system, keys in zip(_SYSTEMS, fit, strict=True):
                at = {"kind": "modelled", "type": type, "system": system, "tenants": tenants}
                rows.append(at | {"keys": keys, "keys_each": keys // tenants})
    rows.append({"kind": "published", "type": "EC", "tenants": _CROSSOVER})
    for type, theirs in _FEWER_PERCENT.items():
        share = capacity.protected(storage, type, 1) / capacity.unprotected(storage, type)
        what = f"Fewer {type} keys, with one tenant"
        claims.append(Claim(what, "%", theirs, 100 * (1 - share), _SOURCE))
    what = "Tenants below which more EC keys fit"
    claims.append(Claim(what, "", _CROSSOVER, capacity.crossover(storage, "EC"), _SOURCE))
    secrets = capacity.SECRET * capacity.most_tenants(storage, "RSA")
    what = "Storage for shared secrets, with one RSA key each"
    claims.append(Claim(what, "%", 8.14, 100 * secrets / storage, _SOURCE))
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    for axes, type in zip(figure.subplots(1, len(CLEAR)), CLEAR, strict=True):
        for system, look in zip(_SYSTEMS, style.LINES, strict=False):
            x, y = (column(rows, name, type=type, system=system) for name in ("tenants", "keys"))
            axes.plot(x, y, label=f"{system} (modelled)", **look)
        level = column(rows, "keys", type=type, system=_SYSTEMS[0])[0]
        for row in where(rows, type=type, system=_SYSTEMS[1]):
            at, text = (row["tenants"], row["keys"]), f"{row['keys_each']:,}"
            offset = (4, 5) if row["keys"] > 1.05 * level else (-3, -13)
            axes.annotate(text, at, offset, textcoords="offset points", ha="center", size="small")
        for tenants in column(rows, "tenants", type=type, kind="published"):
            axes.plot(tenants, level, label="Published crossover", **style.PUBLISHED)
        axes.margins(x=0.2)
        axes.set(title=f"{type} keys", xlabel="Tenants", ylim=(0, 1.08 * axes.get_ylim()[1]))
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(style.short_ticks())
    figure.axes[0].set_ylabel("Master keys that fit")
    style.legend_above(figure, 3)


ITEM = Item(
    name="fig7",
    title="Figure 7: the master keys that fit in an HSM",
    caption="From the published sizes of Table VI and the Luna's storage, with one vHSM key and a "
    "shared secret for each tenant. The numbers are ScaleTrust's keys for each tenant.",
    inputs=("storage_mib",),
    compute=compute,
    draw=draw,
    size=(7.0, 2.8),
)
