"""Figure 3: the latency of a login, against the client's cores and against sites."""

from collections.abc import Iterator

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pinfold.models.logins import Cost, Network, middle
from pinfold.report import style
from pinfold.report.claims import MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold_experiments.larch import measured, published
from pinfold_experiments.larch.inputs import MIB, NETWORK, TIMING, Inputs, network
from pinfold_experiments.larch.published import FIDO2, PASSWORD

ONLINE, OFFLINE = "TOTP, online", "TOTP, offline"
PRINTED = {
    FIDO2: published.FIDO2_MS,
    PASSWORD: published.PASSWORD_MS,
    ONLINE: published.TOTP_MS["online"],
    OFFLINE: published.TOTP_MS["offline"],
}
PAPER, COMPUTATION, LATENCY, BOUND = "paper", "computation", "with the network", "lower bound"
LOOKS = {
    COMPUTATION: ("Client's and log's computation (measured)", style.LINES[0]),
    LATENCY: ("The same, with the network (modelled)", style.LINES[1]),
    BOUND: ("Bound, if proving split perfectly (modelled, not run)", style.plain(style.LINES[3])),
    PAPER: ("Latency (published)", style.PUBLISHED),
}


def compute(inputs: Inputs) -> Findings:
    seed, runs, link = inputs.seed, inputs.runs, network(inputs)
    rows = [_row("published", PAPER, p, *at) for p in PRINTED for at in PRINTED[p].items()]
    fido2, passwords = measured.fido2(seed, runs), measured.passwords(seed, runs)
    rows += _ours(FIDO2, 1, fido2.online, link)
    for cores in range(1, max(published.FIDO2_MS) + 1):
        ms = _ms(rows, FIDO2, LATENCY, 1)
        saved = 1000 * fido2.prover_seconds * (1 - 1 / cores)
        rows.append(_row("modelled", BOUND, FIDO2, cores, ms - saved))
    for sites, login in passwords.items():
        rows += _ours(PASSWORD, sites, login.online, link)
    for sites in measured.TOTP_SITES:
        login = measured.totp(seed, runs, sites)
        rows += _ours(ONLINE, sites, login.online, link)
        rows += _ours(OFFLINE, sites, login.offline or [], link)
    provers = _prover(FIDO2, fido2), _prover("Password, 512 sites", passwords[512])
    return Findings(rows, [*_transfers(link), *_latencies(rows), *_growth(rows), *provers])


def _row(kind: str, series: str, panel: str, size: int, ms: float) -> Row:
    return {"kind": kind, "series": series, "panel": panel, "cores_or_sites": size, "ms": ms}


def _ours(panel: str, size: int, costs: list[Cost], link: Network) -> list[Row]:
    cost, times = middle(costs), [1000 * each.seconds for each in costs]
    detail = {"lowest_ms": min(times), "highest_ms": max(times), "log_ms": 1000 * cost.log_seconds}
    detail |= {"round_trips": len(cost.exchanges), "bytes": cost.traffic}
    return [
        _row("measured", COMPUTATION, panel, size, 1000 * cost.seconds) | detail,
        _row("modelled", LATENCY, panel, size, 1000 * (cost.seconds + link.seconds(cost))),
    ]


def _ms(rows: list[Row], panel: str, series: str, size: int) -> float:
    return float(column(rows, "ms", panel=panel, series=series, cores_or_sites=size)[0])


def _transfers(link: Network) -> Iterator[Claim]:
    """The paper's own bytes on its own network, against its whole latency."""
    cases = [("FIDO2, 8 cores", published.FIDO2_MIB, published.FIDO2_MS[8])]
    for sites, total in published.TOTP_TOTAL_MIB.items():
        cases.append(
            (f"TOTP, {sites} sites", total, PRINTED[ONLINE][sites] + PRINTED[OFFLINE][sites])
        )
    for name, mib, ms in cases:
        yield Claim(
            f"{name}: sending the published {mib} MiB fits in its latency",
            "ms",
            ms,
            1000 * link.transfer(mib * MIB),
            "Section 8.1",
            "The transfer alone, at the stated bandwidth. A shorter latency leaves part of it out.",
            at_most=True,
        )


def _latencies(rows: list[Row]) -> Iterator[Claim]:
    for row in where(rows, series=PAPER):
        panel, size = row["panel"], row["cores_or_sites"]
        unit = "sites" if panel != FIDO2 else "core" if size == 1 else "cores"
        ours, note = None, "Our prover runs on one core."
        if where(rows, panel=panel, series=LATENCY, cores_or_sites=size):
            ours, own = (_ms(rows, panel, series, size) for series in (LATENCY, COMPUTATION))
            note = f"{own:,.0f} ms of it is measured computation. {measured.OTHER_MACHINE}"
        what = f"{panel}, {size} {unit}: latency"
        yield Claim(what, "ms", row["ms"], ours, "Section 8.1, Table 6", note, comparable=False)


def _growth(rows: list[Row]) -> Iterator[Claim]:
    for panel, note in (
        (PASSWORD, "Ours adds less for each site, to a fixed part with one more round trip."),
        (ONLINE, "Each site adds the labels of its id."),
        (OFFLINE, "Ours is mostly transfer, so it grows as the circuit does."),
    ):
        few, many = min(PRINTED[panel]), max(PRINTED[panel])
        theirs, ours = (
            _ms(rows, panel, series, many) / _ms(rows, panel, series, few)
            for series in (PAPER, LATENCY)
        )
        what = f"{panel}: latency at {many} sites over that at {few}"
        yield Claim(what, "", theirs, ours, "from section 8.1", note, tolerance=MODEL)


def _prover(name: str, login: measured.Login) -> Claim:
    return Claim(
        f"{name}: the prover's part of the computation",
        "%",
        None,
        100 * login.prover_seconds / login.total.seconds,
        "Section 8.1, Figure 3",
        "The paper calls proving the heaviest part, and gives no number. We time it apart.",
        kind="measured",
    )


def draw(figure: Figure, rows: list[Row]) -> None:
    grid = figure.subplot_mosaic([[FIDO2, PASSWORD, OFFLINE], [FIDO2, PASSWORD, ONLINE]])
    for panel, axes in grid.items():
        _panel(axes, where(rows, panel=panel))
        axes.set_title(str(panel))
    grid[FIDO2].set(xlabel="Client's cores", ylabel="Time (ms)", xticks=[1, 2, 4, 6, 8])
    grid[PASSWORD].set(xlabel="Sites", xticks=[16, 128, 256, 384, 512])
    grid[OFFLINE].set(xticks=measured.TOTP_SITES)
    grid[ONLINE].set(xlabel="Sites", xticks=measured.TOTP_SITES)
    style.legend_above(figure, 2)


def _panel(axes: Axes, rows: list[Row]) -> None:
    for series, (label, look) in LOOKS.items():
        if sizes := column(rows, "cores_or_sites", series=series):
            axes.plot(sizes, column(rows, "ms", series=series), label=label, clip_on=False, **look)
    sizes, lowest, highest = (
        column(rows, name, series=COMPUTATION)
        for name in ("cores_or_sites", "lowest_ms", "highest_ms")
    )
    axes.vlines(sizes, lowest, highest, color=style.SKY, linewidth=0.8)
    axes.set_ylim(0, 1.08 * axes.get_ylim()[1])
    axes.yaxis.set_major_formatter("{x:,.0f}")


ITEM = Item(
    name="fig3",
    title="Figure 3: the latency of a login",
    caption="Computation is the median of whole logins, with client and log taking turns on one "
    "core; a thin bar gives the range. The network is added from each login's real round trips and "
    "bytes, with nothing overlapped. Our prover uses one core, so the left panel has one point of "
    "ours; the dotted line only divides the prover's measured time by the cores. Published points "
    "are those that the text and Table 6 state.",
    inputs=(*NETWORK, *TIMING),
    compute=compute,
    draw=draw,
    size=(7.2, 3.6),
)
