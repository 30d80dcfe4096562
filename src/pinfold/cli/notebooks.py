"""`pinfold notebooks`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_path, report, say
from pinfold.common.extras import lacking


def notebooks(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="It is made if it is missing.")],
    solutions: Annotated[
        bool, typer.Option("--solutions", help="Add the solutions, for instructors.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Copy the teaching notebooks into a folder. Files that are there stay as they are."""
    from pinfold.teaching.handout import hand_out

    copies = hand_out(folder, solutions=solutions)
    report([{"path": path, "written": written} for path, written in copies.items()], json)
    for path, written in copies.items():
        if not written:
            say(f"kept {path}, which was there already")
        elif not json:
            print_path(path)
    if hint := lacking("notebooks"):
        say(f"to open them, {hint}")
    else:
        say(f"open them with: jupyter lab {shlex.quote(str(folder))}")
