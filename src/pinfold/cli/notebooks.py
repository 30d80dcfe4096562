"""`pinfold notebooks`."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.output import say
from pinfold.common.extras import require
from pinfold.errors import InputError


def notebooks(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if it is missing.")],
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Add the solutions, for instructors.")
    ] = False,
) -> None:
    """Copy the teaching notebooks into a folder. Files that are there stay as they are."""
    from pinfold.teaching.handout import hand_out

    for path, written in hand_out(folder, solutions=solutions).items():
        if written:
            print(path)
        else:
            say(f"kept {path}, which was there already")
    try:
        require("notebooks", "jupyterlab", "ipywidgets", "pandas")
    except InputError as missing:
        say(f"to open them, {missing}")
    else:
        say(f"open them with: jupyter lab {folder}")
