"""Figure 10: its formulas, run as they are printed and as they must be."""

from collections.abc import Collection, Sequence

from matplotlib.figure import Figure

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.engines.p256 import ORDER
from pinfold.primitives import ecdsa, split_ecdsa
from pinfold.primitives.elgamal import secret_key
from pinfold.primitives.split_ecdsa import Presignature
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row
from pinfold.report.style import draw_table
from pinfold_experiments.larch.inputs import Inputs

TRIALS = 20
_TWICE = (
    "An erratum. With a triple c = ab, and with d = r - a and e = x - b opened, the product rx is "
    "de + db + ea + c. The figure has both parties add the public de to their shares, so these sum "
    "to rx + de. Only one may add it."
)
_CORRECTED = "This is what Pinfold runs."
CHECKS = {
    "As printed: signatures that verify": _TWICE,
    "As printed: signatures that pass the MAC check": _TWICE,
    "With one party adding de: signatures that verify": _CORRECTED,
    "With one party adding de: signatures that pass the MAC check": _CORRECTED,
    "Triples with (f, g, h) = alpha (a, b, c) that also have fg = h": "An erratum. The figure asks "
    "for (f, g, h) = alpha (a, b, c) and for fg = h. But fg = alpha^2 ab, while h = alpha ab. The "
    "MAC check needs only the first. Figure 9's PreSign also leaves out the triple, which we deal "
    "with each presignature.",
    "With h = fg instead: signatures that pass the MAC check": "So it is fg = h that must go.",
    "A client that knows f(R) shifts e: no unrecorded signature": "A flaw. The key's share has "
    "no MAC, and Figure 9 gives the client f(R). A signature is s = r(m + f(R) x), where r is the "
    "nonce's inverse, so adding (m' - m) / f(R) to e, and thereby to x, gives r(m' + f(R) x). The "
    "log records m, and the client has a signature on any m'. Pinfold hides f(R) until e is fixed.",
}


def compute(inputs: Inputs) -> Findings:
    trials = [_trial(inputs.seed, number) for number in range(TRIALS)]
    rows: list[Row] = []
    claims = []
    for (what, note), outcomes in zip(CHECKS.items(), zip(*trials, strict=True), strict=True):
        rows.append({"kind": "measured", "what": what, "passed": sum(outcomes), "trials": TRIALS})
        source, percent = "implied by Figure 10", 100 * sum(outcomes) / TRIALS
        claims.append(Claim(what, "%", 100, percent, source, note, tolerance=0, kind="measured"))
    return Findings(rows, claims)


def _trial(seed: int, number: int) -> tuple[bool, ...]:
    """The outcome of each check, with new keys and a new presignature."""
    engine, rng = new_engine(), seeded(seed, f"trial {number}")
    seeds, keys, message = [rng(16), rng(16)], [secret_key(rng), secret_key(rng)], rng(32)
    (stored,) = split_ecdsa.deal(engine, seeds, 1)
    parts = [split_ecdsa.presignature(engine, i, 1, seeds[i], 0, stored) for i in range(2)]
    public, nonce, other = engine.public_key(sum(keys) % ORDER), parts[0].nonce, rng(32)
    digest, wanted = (int.from_bytes(engine.sha256(each)) for each in (message, other))
    alpha, _, f, g, h = map(sum, zip(*(part.macs[0] for part in parts), strict=True))

    def signs(
        adders: Collection[int], h: int, shift: int = 0, message: bytes = message
    ) -> tuple[bool, bool]:
        s, mac = _sign(parts, [keys[0], keys[1] + shift], digest, adders, h)
        signature = nonce.to_bytes(32) + s.to_bytes(32)
        return ecdsa.verify(engine, public, message, signature), mac == alpha * s % ORDER

    return (
        *signs({0, 1}, h),
        *signs({0}, h),
        (f * g - h) % ORDER == 0,
        signs({0}, f * g)[1],
        not all(signs({0}, h, (wanted - digest) * pow(nonce, -1, ORDER), other)),
    )


def _sign(
    parts: Sequence[Presignature], keys: Sequence[int], m: int, adders: Collection[int], h: int
) -> tuple[int, int]:
    """Figures 9 and 10: s and its MAC. The `adders` add de, and party 0 holds all of h."""
    d = sum(part.r - part.a for part in parts)
    e = sum(key - part.b for part, key in zip(parts, keys, strict=True))
    s, s_mac, nonce = 0, 0, parts[0].nonce
    for i, part in enumerate(parts):
        macs = part.macs[0]
        z = d * e * (i in adders) + d * part.b + e * part.a + part.c
        z_mac = d * e * macs.alpha + d * macs.g + e * macs.f + h * (i == 0)
        s, s_mac = s + part.r * m + z * nonce, s_mac + macs.r * m + z_mac * nonce
    return s % ORDER, s_mac % ORDER


def draw(figure: Figure, rows: list[Row]) -> None:
    body = [[row["what"], f"{row['passed']} of {row['trials']}"] for row in rows]
    draw_table(figure.add_subplot(), ["On P-256", "Measured"], body, first=0.8)


ITEM = Item(
    name="fig10",
    title="Figures 9 and 10: two errata and a flaw in the signing protocol",
    caption="Each trial draws keys and a presignature, and signs by the figure's formulas. "
    "A correct protocol passes every one.",
    inputs=("seed",),
    compute=compute,
    draw=draw,
    size=(5.2, 1.9),
)
