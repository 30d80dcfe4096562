"""What `--device` adds to an item: a mark on every row and picture that its rates have changed."""

from dataclasses import replace

from matplotlib.figure import Figure

from pinfold.report.experiments import Findings, Item, Row, column
from pinfold_experiments.safetypin.inputs import RATES, Inputs


def stand_in(rows: list[Row]) -> str:
    """The name of the device that was modelled in place of the SoloKey, if any was."""
    return str(next(filter(None, column(rows, "in_place_of_solokey")), ""))


def naming_the_device(item: Item) -> Item:
    if not set(RATES) <= set(item.inputs):
        return item

    def compute(inputs: Inputs) -> Findings:
        found = item.compute(inputs)
        if inputs.device is None:
            return found
        mark = {"in_place_of_solokey": inputs.device.name}
        rows = [row | mark if row["kind"] == "modelled" else row for row in found.rows]
        return Findings(rows, found.claims)

    def draw(figure: Figure, rows: list[Row]) -> None:
        item.draw(figure, rows)
        if name := stand_in(rows):
            remark = f"Modelled with {name} in place of the SoloKey."
            figure.supxlabel(remark, size="small", parse_math=False)

    return replace(item, compute=compute, draw=draw)
