"""Table 7: the SoloKey's rates, and the same operations on this machine."""

from collections.abc import Callable

from matplotlib.figure import Figure

from pinfold.common.display import show
from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.models import timing
from pinfold.models.devices import FLASH_READS, HID_ROUND_TRIPS, Rates
from pinfold.primitives import ecdsa, elgamal
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row, column
from pinfold.report.style import draw_table
from pinfold_experiments.safetypin.inputs import Inputs

SOLOKEY = Rates()


def _operations() -> list[tuple[str, float, Callable[[], object] | None, int]]:
    """Each name, published rate, call on the fast engine, and operations done by that call."""
    engine, rng = new_engine(), seeded(0)
    secret, public = elgamal.keygen(engine, rng)
    data = rng(32)
    signature = ecdsa.sign(engine, secret, data)
    ciphertext = elgamal.encrypt(engine, public, b"", data, rng)
    g1, g2 = engine.bls.generator, engine.bls.hash_to_g2(data, b"pinfold/table7")
    blocks = bytes(16 * 1024)
    return [
        ("Pairing", SOLOKEY.pairing, lambda: engine.bls.pairings_equal(g1, g2, g1, g2), 2),
        (
            "ECDSA verification",
            SOLOKEY.ecdsa_verify,
            lambda: ecdsa.verify(engine, public, data, signature),
            1,
        ),
        (
            "ElGamal decryption",
            SOLOKEY.elgamal_decrypt,
            lambda: elgamal.decrypt(engine, secret, b"", ciphertext),
            1,
        ),
        ("P-256 multiplication", SOLOKEY.multiply, lambda: engine.public_key(secret), 1),
        ("HMAC-SHA256", SOLOKEY.hmac, lambda: engine.hmac(data, data), 1),
        ("AES-128 block", SOLOKEY.aes_block, lambda: engine.seal(data[:16], 0, blocks), 1024),
        ("Round trip, USB HID", HID_ROUND_TRIPS, None, 1),
        ("Round trip, USB CDC", SOLOKEY.round_trip, None, 1),
        ("Flash read", FLASH_READS, None, 1),
    ]


def compute(_: Inputs) -> Findings:
    rows: list[Row] = []
    claims = []
    for name, published, call, each in _operations():
        rows.append({"kind": "published", "operation": name, "per_second": published})
        here, note = None, "Measuring it takes a SoloKey."
        if call:
            rate = timing.rate(call)
            here, low, high = (each * value for value in (rate.median, rate.low, rate.high))
            note = (
                f"This machine, not a SoloKey. Five batches ran from {show(low)} to {show(high)}."
            )
            rows.append(
                {
                    "kind": "measured",
                    "operation": name,
                    "per_second": here,
                    "low": low,
                    "high": high,
                    "machine": timing.machine(),
                }
            )
        claims.append(
            Claim(
                name,
                "a second",
                published,
                here,
                "Table 7",
                note,
                comparable=False,
                kind="measured",
            )
        )
    gain = SOLOKEY.round_trip / HID_ROUND_TRIPS
    claims.append(Claim("USB CDC over USB HID", "times", 32, gain, "Section 9"))
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    body = []
    for name in column(rows, "operation", kind="published"):
        [published] = column(rows, "per_second", kind="published", operation=name)
        here = column(rows, "per_second", kind="measured", operation=name)
        body.append([name, f"{published:,}", f"{float(f'{here[0]:.2g}'):,.0f}" if here else ""])
    header = ["Operations a second", "SoloKey\n(published)", "This machine\n(measured)"]
    draw_table(figure.add_subplot(), header, body, first=0.42)


ITEM = Item(
    name="table7",
    title="Table 7: microbenchmarks",
    caption="The published rates are the inputs that price every SoloKey time on this page. Round "
    "trips and flash reads move 32 bytes. This machine's rates are through Pinfold's fast engine: "
    "a pairing is half of a two-pairing check, and AES runs as GCM over 16 KiB.",
    inputs=(),
    compute=compute,
    draw=draw,
    size=(3.9, 2.3),
)
