"""`pinfold bench`."""

import logging
from typing import Annotated

import typer

from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_table, say, working
from pinfold.errors import InputError

_OUTCOMES = {True: "met", False: "MISSED", None: ""}


def bench(
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="By default, all. docs/benchmarks.md names them."),
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Measure this machine against the speed targets, each beside its baseline."""
    from pinfold.bench import select
    from pinfold.common.display import show
    from pinfold.models.timing import machine

    chosen = select(names or [])
    say(machine())
    logging.getLogger("pinfold").setLevel(logging.WARNING)  # or a hundred clients would chatter
    results = []
    for name, benchmark in chosen.items():
        try:
            with working(f"Running {name}"):
                figures = list(benchmark())
        except InputError as error:
            if names:
                raise
            say(f"{name} was not run: {error}")
            continue
        results += [{"benchmark": name, **vars(figure)} for figure in figures]
        if not json:
            rows = [
                (f.what, f"{show(f.value)} {f.unit}", f.kind, f.target, _OUTCOMES[f.met])
                for f in figures
            ]
            print_table((name, "Result", "Kind", "Target", ""), rows)
            print(flush=True)
    if json:
        print_json(results)
