"""`pinfold sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.options import JsonFlag
from pinfold.cli.output import progress, report, say
from pinfold.cli.values import number, option


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A model and a grid, in TOML.")],
    out: Annotated[Path | None, option("DIR", "Default: NAME-results, for NAME.toml.")] = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Use a Dask cluster that is running.")
    ] = None,
    workers: Annotated[int | None, number("COUNT", "Local processes. Default: one a core.")] = None,
    json: JsonFlag = False,
) -> None:
    """Run a model or a simulation over a grid. Run it again to resume."""
    from pinfold.report import sweeps

    out = out or Path(f"{file.stem}-results")
    with progress("Points") as advance:
        chart = sweeps.sweep(file, out=out, scheduler=scheduler, workers=workers, progress=advance)
    say(f"Wrote {out / sweeps.RESULTS} and {out / 'plot.svg'}.")
    report(chart.data, json)
