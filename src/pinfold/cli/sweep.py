"""`pinfold sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.output import JsonFlag, finite, print_json, progress, say


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A model and a grid, in TOML.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: NAME-results, for NAME.toml.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use a Dask cluster that is running.")
    ] = None,
    workers: Annotated[
        int | None, typer.Option(metavar="COUNT", help="Local processes. Default: one a core.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Run a model or a simulation over a grid. Run it again to resume."""
    from pinfold.report import sweeps

    out = out or Path(f"{file.stem}-results")
    with progress("Points") as report:
        chart = sweeps.sweep(file, out=out, scheduler=scheduler, workers=workers, progress=report)
    say(f"Wrote {out / sweeps.RESULTS} and {out / 'plot.svg'}.")
    if json:
        print_json(list(map(finite, chart.data)))
