"""`pinfold notebooks`."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.output import say
from pinfold.common.extras import lacking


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
    if hint := lacking("notebooks"):
        say(f"to open them, {hint}")
    else:
        say(f"open them with: jupyter lab {folder}")
