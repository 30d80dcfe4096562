"""Every point of a grid, run or remembered, as tidy rows."""

from collections.abc import Callable
from contextlib import closing

from pinfold.common.display import Row
from pinfold.common.tables import columns_of
from pinfold.models.sweep import workers as dask_workers
from pinfold.models.sweep.grid import Grid
from pinfold.models.sweep.journal import Journal, key_of

Progress = Callable[[int, int], None]  # takes the points that are done, and their total

_LEAST_BATCHES = 32  # so that every worker has something to do


def run_grid(
    grid: Grid, journal: Journal, scheduler: str | None, workers: int | None, progress: Progress
) -> list[tuple[Row, list[Row]]]:
    """Each point with its results, in the grid's order.

    A point's randomness comes only from its own `seed`, so no worker and no order can change it.
    """
    points = [(key_of(grid.subject.name, grid.fixed | point), point) for point in grid.points()]
    wanted = {key: grid.fixed | point for key, point in points}
    missing = [(key, settings) for key, settings in wanted.items() if key not in journal.done]
    progress(done := len(wanted) - len(missing), len(wanted))
    if missing:
        size = max(1, min(grid.subject.batch, len(missing) // _LEAST_BATCHES))
        batches = [dict(missing[start : start + size]) for start in range(0, len(missing), size)]
        with closing(dask_workers.run(grid.subject, batches, scheduler, workers)) as finishing:
            for results in finishing:
                journal.add(results)
                progress(done := done + len(results), len(wanted))
    return [
        ({name: grid.label(name, v) for name, v in point.items()}, journal.done[key])
        for key, point in points
    ]


def tidy_rows(results: list[tuple[Row, list[Row]]]) -> tuple[list[str], list[Row]]:
    """The names of the grid's columns, and a row for each result, with any error last.

    An input is called `given_NAME` if a result has the same name and another value.
    """
    pairs = [(point, row) for point, rows in results for row in rows]
    clashes = {
        name for point, row in pairs for name in point if row.get(name, point[name]) != point[name]
    }
    names = [f"given_{name}" if name in clashes else name for name in results[0][0]]
    columns = [
        name for name in columns_of(row for _, row in pairs) if name not in (*names, "error")
    ]
    return names, [
        dict(zip(names, point.values(), strict=True))
        | {name: row.get(name) for name in (*columns, "error")}
        for point, row in pairs
    ]
