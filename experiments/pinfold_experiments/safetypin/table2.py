"""Table 2: the devices, and this machine beside them."""

from matplotlib.figure import Figure

from pinfold.common.display import show
from pinfold.engines import new_engine
from pinfold.engines.p256 import ORDER
from pinfold.models import timing
from pinfold.models.devices import DEVICES, INTEL_I7
from pinfold.report.claims import Claim
from pinfold.report.experiments import Findings, Item, Row
from pinfold.report.style import draw_table
from pinfold_experiments.safetypin.inputs import Inputs


def compute(_: Inputs) -> Findings:
    engine = new_engine()
    here = timing.rate(lambda: engine.public_key(ORDER // 3))
    rows: list[Row] = [
        {
            "kind": "published",
            "device": device.name,
            "price_usd": device.price_usd,
            "per_second": device.multiplications_per_second,
            "storage_kb": device.storage_kb,
            "fips": "yes" if device.fips else "no",
        }
        for device in (*DEVICES.values(), INTEL_I7)
    ]
    rows.append(
        {
            "kind": "measured",
            "device": "This machine",
            "per_second": here.median,
            "low": here.low,
            "high": here.high,
            "machine": timing.machine(),
        }
    )
    claims = [
        Claim(
            f"P-256 multiplications, {device.name}",
            "a second",
            device.multiplications_per_second,
            None,
            "Table 2",
            "An input to the models. Measuring it takes the device.",
            kind="measured",
        )
        for device in DEVICES.values()
    ]
    claims.append(
        Claim(
            "P-256 multiplications, a general-purpose processor",
            "a second",
            INTEL_I7.multiplications_per_second,
            here.median,
            "Table 2",
            f"Another processor: {timing.machine()}. Five batches ran from {show(here.low)} to "
            f"{show(here.high)}.",
            comparable=False,
            kind="measured",
        )
    )
    return Findings(rows, claims)


def draw(figure: Figure, rows: list[Row]) -> None:
    def cell(row: Row, name: str, template: str = "{}") -> str:
        return "" if row.get(name) is None else template.format(row[name])

    body = [
        [
            cell(row, "device"),
            cell(row, "price_usd", "${:,}"),
            cell(row, "per_second", "{:,.0f}"),
            cell(row, "storage_kb", "{:,} KB"),
            cell(row, "fips"),
            cell(row, "kind"),
        ]
        for row in rows
    ]
    header = ["Device", "Price", "Mults/s", "Storage", "FIPS", "Kind"]
    draw_table(figure.add_subplot(), header, body, first=0.2)


ITEM = Item(
    name="table2",
    title="Table 2: HSMs and a processor",
    caption="Prices and P-256 multiplication rates. The SoloKey's storage also holds its code.",
    inputs=(),
    compute=compute,
    draw=draw,
    size=(5.2, 1.5),
)
