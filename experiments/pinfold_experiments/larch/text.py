"""The numbers that section 8 gives only in its text, and its arithmetic."""

from collections.abc import Iterator
from functools import partial

from pinfold.larch import messages as m
from pinfold.larch.statements import fido2_circuit
from pinfold.models.logins import middle
from pinfold.primitives import split_ecdsa, zkboo
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row
from pinfold.report.ratios import draw_ratios
from pinfold_experiments.larch import measured, published
from pinfold_experiments.larch.inputs import KIB, MIB, PRICES, TIMING, Inputs, prices
from pinfold_experiments.larch.published import AUTHENTICATIONS, METHODS, PASSWORD, TOTP


def compute(inputs: Inputs) -> Findings:
    claims = [*_costs(inputs), *_fido2(inputs), *_totp(inputs)]
    rows: list[Row] = [
        {"kind": kind, "what": claim.what, "unit": claim.unit, "value": value}
        for claim in claims
        if claim.published is not None
        for kind, value in (("published", claim.published), (claim.kind, claim.reproduced))
    ]
    return Findings(rows, claims)


def _costs(inputs: Inputs) -> Iterator[Claim]:
    """Each step from the printed result of the one before, for 10M logins."""
    source = "Section 8.2"
    for method in METHODS:
        hours = AUTHENTICATIONS / published.RATE[method] / 3600
        what = f"{method}: core hours, from the printed rate"
        yield Claim(what, "", published.CORE_HOURS[method], hours, source)
    for end, price in prices(inputs).items():
        compute, egress = published.COMPUTE_USD[end], published.EGRESS_USD[end]
        for method in METHODS:
            usd = price.of(log_seconds=3600 * published.CORE_HOURS[method])
            what = f"{method}: {end} cost of the printed hours"
            yield Claim(what, "USD", compute[method], usd, source)
        usd = price.of(egress=AUTHENTICATIONS * published.TOTP_EGRESS_MIB * MIB)
        what, note = f"TOTP: {end} cost of the printed egress", "The paper's GB is a GiB."
        yield Claim(what, "USD", egress[TOTP], usd, source, note)
        for method in METHODS:
            yield Claim(
                f"{method}: {end} cost, as the sum of the text's",
                "USD",
                published.USD[end][method],
                compute[method] + egress[method],
                "Table 6",
                "The table's cell is the unrounded hours alone, with no egress."
                * (method == PASSWORD),
            )


def _fido2(inputs: Inputs) -> Iterator[Claim]:
    source, login = "Section 8.1.1", measured.fido2(inputs.seed, inputs.runs).total
    printed = published.SIGNING_BYTES + published.PRESIGNATURE_BYTES
    what = "A signature's messages and presignature"
    yield Claim(f"{what}, as printed", "KiB", 0.5, printed / KIB, source, precision=0.05)
    by_kind = {exchange.request: exchange for exchange in login.exchanges}
    start, finish = by_kind[m.Sign.__name__], by_kind[m.Finish.__name__]
    ours = start.received + finish.sent + finish.received + split_ecdsa.stored_size(0, 1)
    yield Claim(f"{what}, ours", "KiB", 0.5, ours / KIB, source, precision=0.05, kind="measured")

    ands = fido2_circuit().ands
    yield Claim(
        "A FIDO2 login, as one view for each repetition",
        "MiB",
        None,
        zkboo.REPETITIONS * ands / 8 / MIB,
        "ours, measured",
        f"{zkboo.REPETITIONS} views of {ands:,} bits. Two are opened, but the verifier works out "
        "one of them.",
        tolerance=0.03,
        expected=login.traffic / MIB,
    )
    dealing = measured.dealing(inputs.seed, inputs.runs)
    what = "10,000 presignatures"
    yield Claim(
        f"Sending {what}",
        "MiB",
        1.8,
        dealing.traffic / MIB,
        source,
        precision=0.05,
        kind="measured",
    )
    yield Claim(
        f"Dealing {what}",
        "ms",
        published.DEALING_MS,
        1000 * dealing.seconds,
        source,
        f"Ours includes the log's storing them. {measured.OTHER_MACHINE}",
        comparable=False,
        kind="measured",
    )


def _totp(inputs: Inputs) -> Iterator[Claim]:
    source, (few, many) = "Section 8.1.2", published.TOTP_ONLINE_KIB
    yield Claim(
        f"TOTP, {few} sites: online traffic, by Table 6",
        "KiB",
        published.TOTP_ONLINE_KIB[few],
        published.ONLINE_BYTES[TOTP] / KIB,
        source,
        "The text and the table are one apart.",
    )
    login = measured.totp(inputs.seed, inputs.runs, many)
    sent_early = "The labels of our log's shares are sent in the offline phase."
    for phase, unit, theirs, ours, note in (
        (
            "online",
            "KiB",
            published.TOTP_ONLINE_KIB,
            middle(login.online).traffic / KIB,
            sent_early,
        ),
        (
            "total",
            "MiB",
            published.TOTP_TOTAL_MIB,
            login.total.traffic / MIB,
            "The circuits differ.",
        ),
    ):
        what = f"TOTP, {many} sites: our {phase} traffic"
        yield Claim(what, unit, theirs[many], ours, source, note, kind="measured")


ITEM = Item(
    name="text",
    title="The text: every other number",
    caption="The paper's costs of 10M logins, each worked out again from the printed number "
    "before it, and the sizes and times that no figure shows.",
    inputs=(*PRICES, *TIMING),
    compute=compute,
    draw=partial(draw_ratios, first=0.48),
    size=(7.0, 5.0),
)
