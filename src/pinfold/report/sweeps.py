"""A sweep, from its description to its folder."""

import warnings
from contextlib import ExitStack
from functools import partial
from os import PathLike
from pathlib import Path

from pinfold.common.display import Row
from pinfold.common.locking import sole
from pinfold.common.names import unknown
from pinfold.common.numbers import check_whole, counted
from pinfold.common.settings import Settings, build
from pinfold.common.tables import write_csv
from pinfold.common.user_files import Source, settings_from
from pinfold.errors import InputError
from pinfold.models.sweep.grid import Grid, read_grid
from pinfold.models.sweep.journal import Journal
from pinfold.models.sweep.results import Progress, run_grid, tidy_rows
from pinfold.models.sweep.subjects import SUBJECTS, Subject
from pinfold.models.sweep.workers import MAX_WORKERS
from pinfold.report import sweep_plot
from pinfold.report.chart import PICTURES, Chart, drawn, save_picture
from pinfold.report.experiments import select

RESULTS, _JOURNAL, _LOCK = "results.csv", "journal.jsonl", ".lock"


def sweep(
    source: Source,
    /,
    *,
    out: str | PathLike[str] | None = None,
    scheduler: str | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Chart:
    """Runs a grid, given as a TOML file or as what one holds, on Dask.

    With `out`, each point is kept there as it ends, and a second run does only what is missing.
    """
    if workers is not None:
        check_whole("workers", workers, 1, MAX_WORKERS)
        if scheduler:
            raise InputError("a scheduler has its own workers; give one or the other")
    grid, folder = read_grid(settings_from(source, {}), _find), Path(out) if out else None
    _warn_of_idle_inputs(grid)
    with ExitStack() as stack:
        if folder:
            _prepare(folder)
            stack.enter_context(sole(folder / _LOCK, f"another sweep is running in {folder}"))
        journal = Journal(folder / _JOURNAL if folder else None)
        axes, rows = tidy_rows(
            run_grid(grid, journal, scheduler, workers, progress or (lambda *_: None))
        )
        if folder:
            write_csv(folder / RESULTS, rows)
        _report_troubles(rows)
        figure = drawn(partial(sweep_plot.draw, grid, axes, rows), (5.6, 3.6), "paper")
        for suffix in PICTURES if folder else ():
            save_picture(figure, Path(folder or "", f"plot{suffix}"), "paper")
    return Chart(rows, figure)


def _find(name: str) -> Subject:
    """One of the models, or any item of a paper's report."""
    if name in SUBJECTS:
        return SUBJECTS[name]
    if "/" not in name.strip("/"):
        raise unknown("model", name, [*SUBJECTS, "safetypin/fig12"])
    [(paper, [item])] = select([name])
    return Subject(
        f"{paper.name}/{item.name}", paper.inputs, partial(_item_rows, name), reads=item.inputs
    )


def _item_rows(name: str, settings: Settings) -> list[Row]:
    [(paper, [item])] = select([name])
    return item.compute(build(paper.inputs, settings)).rows


def _warn_of_idle_inputs(grid: Grid) -> None:
    reads = grid.subject.reads
    if idle := [
        name for name in (*grid.fixed, *grid.axes) if reads is not None and name not in reads
    ]:
        warnings.warn(f"{grid.subject.name} does not read {', '.join(idle)}", stacklevel=3)


def _report_troubles(rows: list[Row]) -> None:
    if all(row["error"] for row in rows):
        raise InputError(f"no point had a result; the first: {rows[0]['error']}")
    for column, what in (("error", "no result"), ("notes", "notes")):
        if said := [row[column] for row in rows if row.get(column)]:
            many = counted(len(said), "point")
            warnings.warn(f"{many} had {what}; the first: {said[0]}", stacklevel=3)


def _prepare(folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    for name in (RESULTS, *(f"plot{suffix}" for suffix in PICTURES)):
        if (folder / name).exists() and not (folder / _JOURNAL).exists():
            raise InputError(f"{folder / name} exists, and is not a sweep's; choose another --out")
    folder.mkdir(parents=True, exist_ok=True)
