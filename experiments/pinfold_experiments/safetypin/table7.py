"""Table 7: the SoloKey's rates, and the same operations on this machine."""

from collections.abc import Callable

from matplotlib.figure import Figure

from pinfold.common.display import show
from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.hardware.operations import Operation
from pinfold.hardware.operations_twin import operations
from pinfold.models import timing
from pinfold.models.devices import FLASH_READS, HID_ROUND_TRIPS, Device, Rates
from pinfold.models.measuring.profile import ROWS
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
    blocks = bytes(16 * 1024)
    return [
        ("Pairing", SOLOKEY.pairing, operations()[Operation.PAIRING], 1),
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


def _of_device(device: Device) -> list[Row]:
    """The rates of Table 7 that its profile has."""
    return [
        {
            "kind": device.kind or "modelled",
            "operation": ROWS[name][0],
            "per_second": rate,
            "device": device.name,
        }
        for name, rate in device.measured
        if ROWS[name][1]
    ]


def compute(inputs: Inputs) -> Findings:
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
    return Findings(rows + (_of_device(inputs.device) if inputs.device else []), claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    body = []
    for name in column(rows, "operation", kind="published"):
        [published] = column(rows, "per_second", kind="published", operation=name)
        here = column(rows, "per_second", kind="measured", operation=name, device=None)
        body.append([name, f"{published:,}", f"{float(f'{here[0]:.2g}'):,.0f}" if here else ""])
    header = ["Operations a second", "SoloKey\n(published)", "This machine\n(measured)"]
    if own := {row["operation"]: row for row in rows if "device" in row}:
        first = next(iter(own.values()))
        header.append(f"{first['device']:.14}\n({first['kind']})")
        for line in body:
            line.append(show(own[line[0]]["per_second"]) if line[0] in own else "")
        figure.set_figwidth(1.25 * figure.get_figwidth())
    draw_table(figure.add_subplot(), header, body, first=0.32 if own else 0.42)


ITEM = Item(
    name="table7",
    title="Table 7: microbenchmarks",
    caption="The published rates are the inputs that price every SoloKey time on this page. Round "
    "trips and flash reads move 32 bytes. This machine's rates are through Pinfold's fast engine: "
    "a pairing is one Miller loop and its final exponentiation, and AES runs as GCM over 16 KiB.",
    inputs=("device",),
    compute=compute,
    draw=draw,
    size=(3.9, 2.3),
)
