"""What Figures 9 and 10 share: Keyless SSL, with more and more clients."""

from dataclasses import asdict

from matplotlib.axes import Axes

from pinfold.models.key_service import PLAIN, SCALETRUST, SYSTEMS
from pinfold.models.key_service.load import KEYLESS
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Row, column
from pinfold_experiments.scaletrust import measured
from pinfold_experiments.scaletrust.inputs import Inputs


def rows_of(inputs: Inputs) -> list[Row]:
    return [
        {"kind": "measured", "system": system, "clients": clients} | asdict(point)
        for clients in measured.CLIENTS
        for system, point in measured.point(inputs, KEYLESS, clients).items()
    ]


def over_plain(rows: list[Row], field: str) -> list[float]:
    """ScaleTrust's, at each number of clients."""
    ours, plain = (column(rows, field, kind="measured", system=s) for s in (SCALETRUST, PLAIN))
    return [a / b for a, b in zip(ours, plain, strict=True)]


def ratio(what: str, theirs: float, ours: float | None) -> Claim:
    note = measured.absent(KEYLESS) or measured.SOFT_HSM
    return measured.ratio(what, theirs, ours, "Section X-C", note)


def draw_lines(axes: Axes, rows: list[Row], field: str, label: str) -> None:
    for system, look in zip(SYSTEMS, style.LINES, strict=False):
        x, y = (column(rows, name, kind="measured", system=system) for name in ("clients", field))
        axes.plot(x, y, label=f"{system} (SoftHSM)", **look)
    clients = measured.CLIENTS
    axes.set(xlim=(0.8, 1.25 * clients[-1]), xscale="log", xlabel="Clients", ylabel=label)
    axes.set_xticks(clients, list(map(str, clients)))
    axes.minorticks_off()
