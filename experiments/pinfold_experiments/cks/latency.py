"""Section 6.2: what a user waits for an RSA-3072 signature."""

from collections.abc import Iterator
from functools import cache
from statistics import median

from matplotlib.figure import Figure

from pinfold.common.extras import lacking
from pinfold.models.key_store import latency
from pinfold.models.key_store.latency import HTTP, LOCAL, STRETCHING
from pinfold.report import style
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.cks.bars import draw_bars
from pinfold_experiments.cks.inputs import Inputs
from pinfold_experiments.cks.published import (
    GNUPG,
    LATENCY_MS,
    PHONE,
    PHONE_ALONE,
    SMART_CARD,
    SOURCE,
    TIMES_A_SMART_CARD,
)

_SIGNATURES = 10  # in a run
_AN_ORDER = 10  # of magnitude
REMOTE, FIRST = "the same, over a network", "the same, as a session's first"


def compute(inputs: Inputs) -> Findings:
    network = inputs.round_trip_ms
    rows = [_row("published", *each) for each in LATENCY_MS.items()]
    for way, times in _measured(inputs.runs).items():
        spread = {"lowest": 1000 * min(times), "highest": 1000 * max(times)}
        rows.append(_row("measured", way, 1000 * median(times)) | spread)
    ms = {row["what"]: row["ms"] for row in rows}
    if HTTP in ms:
        ms[REMOTE] = ms[HTTP] + network
        ms[FIRST] = ms[REMOTE] + network + ms[STRETCHING]
        rows += [_row("modelled", what, ms[what]) for what in (REMOTE, FIRST)]
    return Findings(rows, [*_times(ms), *_ratios(ms, network)])


@cache
def _measured(runs: int) -> dict[str, list[float]]:
    stretching = {STRETCHING: latency.stretching_seconds(runs)}
    return stretching | latency.signature_seconds("rsa3072", _SIGNATURES * runs)


def _row(kind: str, what: str, ms: float) -> Row:
    return {"kind": kind, "what": what, "ms": ms}


def _times(ms: dict[str, float]) -> Iterator[Claim]:
    yield Claim(
        "A signature by the store, on one machine",
        "ms",
        ms[GNUPG],
        ms.get(HTTP),
        SOURCE,
        lacking("service") or "Another machine, no SGX, and our Python client in place of GnuPG.",
        comparable=False,
        kind="measured",
    )
    for what in (SMART_CARD, PHONE_ALONE, PHONE):
        yield Claim(what, "ms", ms[what], None, SOURCE, "No smart card or phone was used.")
    yield Claim(
        "A session's first signature is no slower than the published smart card",
        "ms",
        ms[SMART_CARD],
        ms.get(FIRST),
        "Section 3.4",
        lacking("service")
        or "With stretching the password and fetching the quote, but no TCP or TLS handshake.",
        at_most=True,
    )


def _ratios(ms: dict[str, float], network: float) -> Iterator[Claim]:
    remote = ms.get(REMOTE)
    yield Claim(
        "The paper's speed-up over a smart card, with the network",
        "times",
        TIMES_A_SMART_CARD,
        ms[SMART_CARD] / (ms[GNUPG] + network),
        "Abstract",
        f"Without the network it is {ms[SMART_CARD] / ms[GNUPG]:.0f} times.",
    )
    yield Claim(
        "Our speed-up over the published smart card, with the network",
        "times",
        TIMES_A_SMART_CARD,
        remote and ms[SMART_CARD] / remote,
        "Abstract",
        lacking("service") or "The card was timed through GnuPG, on another machine.",
        comparable=False,
    )
    source, theirs = f"{SOURCE}: one order of magnitude", (ms[PHONE] + network) / ms[PHONE_ALONE]
    local = (
        f"Our local key is in a computer's memory, and signs in {ms[LOCAL]:.1f} ms. The paper's is "
        "in a phone's app. The claim needs a local signature to take a tenth of the round trip."
    )
    what = "store with the network, over a local key"
    yield Claim(f"The paper's {what}", "times", _AN_ORDER, theirs, source, at_most=True)
    yield Claim(
        f"Our {what}",
        "times",
        _AN_ORDER,
        remote and remote / ms[LOCAL],
        source,
        lacking("service") or local,
        at_most=True,
    )


def draw(figure: Figure, rows: list[Row]) -> None:
    draw_bars(axes := figure.add_subplot(), rows, "ms")
    axes.set(xscale="log", xlabel="Time (ms)", xlim=(0.5, 5 * max(column(rows, "ms"))))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    style.legend_above(figure, 3)


ITEM = Item(
    name="latency",
    title="Latency: one RSA-3072 signature",
    caption="Section 6.2 has no figure, so this one is ours. One key signs in memory, in a store "
    "in a folder, and over HTTP on the loopback, by turns. A store's time has the client's work "
    "and two synced commits, and no SGX. The network is added as one round trip. A session's first "
    "signature also fetches a quote and stretches the password, which the paper does not do. "
    "Published times have no network. A thin line gives the range.",
    inputs=("round_trip_ms", "runs"),
    compute=compute,
    draw=draw,
    size=(5.6, 3.3),
)
