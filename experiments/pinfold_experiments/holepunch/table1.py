"""Table 1: the speed of the three schemes, as ratios."""

import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from matplotlib.figure import Figure

from pinfold.common.display import show
from pinfold.common.temporary import temporary_folder
from pinfold.report.claims import MODEL, Claim
from pinfold.report.experiments import Findings, Item, Row, column, where
from pinfold.report.style import draw_table
from pinfold_experiments.holepunch import mounts, published
from pinfold_experiments.holepunch.inputs import Inputs
from pinfold_experiments.holepunch.published import NAMES, SCHEMES, speed_ratio
from pinfold_experiments.holepunch.small_files import Run, Stores, new_store, through_the_api

PAIRS = {
    "eraser_over_plain": ("eraser", "plain"),
    "holepunch_over_plain": ("holepunch", "plain"),
    "holepunch_over_eraser": ("holepunch", "eraser"),
}
PAPER, API, MOUNT = "the paper", "the Python API", "real mounts"

Tests = Callable[[Stores, int, int], Run]


def compute(inputs: Inputs) -> Findings:
    printed = {test: published.values(test) for test in published.TESTS}
    rows = list(_rows("published", PAPER, [printed]))
    if os.name != "posix":
        return Findings(rows, list(_claims(rows, "A store in a folder needs Linux or macOS.")))
    rows += _measure(API, through_the_api, inputs)
    why_not = "It takes real mounts: --full, or --set mounts=true."
    if inputs.mounts and (lacking := mounts.lacking()):
        warnings.warn(f"nothing was timed on a mount, which needs {lacking}", stacklevel=2)
        why_not = f"It takes real mounts, which need {lacking}."
    elif inputs.mounts:
        rows += _measure(MOUNT, mounts.on_mounts, inputs)
    return Findings(rows, list(_claims(rows, why_not)))


def _measure(source: str, tests: Tests, inputs: Inputs) -> list[Row]:
    runs = []
    for run in range(inputs.runs):
        with temporary_folder() as folder:
            stores = {scheme: new_store(Path(folder, scheme), scheme) for scheme in SCHEMES}
            runs.append(tests(stores, inputs.files, inputs.seed + run))
    size = {"files": inputs.files, "runs": inputs.runs}
    return [row | size for row in _rows("measured", source, runs)]


def _rows(kind: str, source: str, runs: list[Run]) -> Iterator[Row]:
    for test in published.TESTS:
        if not (each := [run[test] for run in runs if test in run]):
            continue
        middle = {scheme: median(values[scheme] for values in each) for scheme in SCHEMES}
        unit = "s" if test in published.SECONDS else "files/s"
        row: Row = {"kind": kind, "source": source, "test": test, "unit": unit, **middle}
        row |= {name: speed_ratio(test, middle, *pair) for name, pair in PAIRS.items()}
        if len(runs) > 1:
            ratios = [speed_ratio(test, values, "holepunch", "eraser") for values in each]
            row |= {"lowest": min(ratios), "highest": max(ratios)}
        yield row


def _claims(rows: list[Row], why_not: str) -> Iterator[Claim]:
    for printed in where(rows, source=PAPER):
        test = printed["test"]
        found = where(rows, test=test, source=MOUNT) or where(rows, test=test, source=API)
        for name in ("holepunch_over_eraser", "holepunch_over_plain"):
            if found:
                note = _note(found[0], name)
            else:
                note = "Pinfold builds no kernel." if test == published.KERNEL else why_not
            yield Claim(
                f"{test}: Holepunch's speed over {NAMES[PAIRS[name][1]]}'s",
                "",
                printed[name],
                found[0][name] if found else None,
                "from Table 1",
                note,
                tolerance=MODEL,
                kind="measured",
            )


def _note(row: Row, ratio: str) -> str:
    notes = [f"Timed through {row['source']}."]
    if ratio == "holepunch_over_eraser" and "lowest" in row:
        notes.append(f"Single runs gave {row['lowest']:.2f} to {row['highest']:.2f}.")
    if ratio == "holepunch_over_plain" and "delete" in row["test"]:
        notes.append("Erasing is paid for once a batch, so this depends on the number of files.")
    elif ratio == "holepunch_over_eraser" and row["test"] == "Random delete":
        notes.append("Our table is small enough that a batch shares punctures even at random.")
    return " ".join(notes)


def draw(figure: Figure, rows: list[Row]) -> None:
    parts = [where(rows, source=source) for source in dict.fromkeys(column(rows, "source"))]
    heights = [len(part) + 2 for part in parts]
    grid = figure.subplots(len(parts), height_ratios=heights, squeeze=False)[:, 0]
    ratios = [f"{NAMES[scheme]}\n/ {NAMES[baseline]}" for scheme, baseline in PAIRS.values()]
    for axes, part in zip(grid, parts, strict=True):
        first = part[0]
        if first["kind"] == "published":
            title = "Published: a kernel module, with dm-crypt as plain"
        else:
            title = f"Measured through {first['source']}: {first['files']:,} files"
        axes.set_title(title, loc="left", weight="bold")
        spread = f"Range of\n{first['runs']} runs" if "lowest" in first else ""
        header = ["Test", *NAMES.values(), *ratios, spread]
        draw_table(axes, header, [_cells(row) for row in part], first=0.2)


def _cells(row: Row) -> list[str]:
    return [
        f"{row['test']} ({row['unit']})",
        *(show(row[scheme]) for scheme in SCHEMES),
        *(f"{row[name]:.2f}" for name in PAIRS),
        f"{row['lowest']:.2f}-{row['highest']:.2f}" if "lowest" in row else "",
    ]


ITEM = Item(
    name="table1",
    title="Table 1: the speed of the three schemes",
    caption="Only ratios are compared, since the paper timed a kernel module on 1,048,576 files. "
    "Each is of speeds, so under 1 is slower. Our values are medians on a simulated anchor, and "
    "the range is of Holepunch over ERASER. A busy machine can move a ratio by more than its "
    "tolerance. As in bonnie++, stat also reads the file. Times are scaled to 10,000 files.",
    inputs=("seed", "files", "runs", "mounts"),
    compute=compute,
    draw=draw,
    size=(7.2, 5.4),
)
