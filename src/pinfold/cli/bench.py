"""`pinfold bench`."""

import logging
from typing import Annotated

import typer

from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_table, say, working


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
        with working(f"Running {name}"):
            results += [(name, figure) for figure in benchmark()]
    if json:
        print_json([{"benchmark": name, **vars(figure)} for name, figure in results])
        return
    outcome = {True: "met", False: "MISSED", None: ""}
    rows = [
        (name, f.what, f"{show(f.value)} {f.unit}", f.kind, f.target, outcome[f.met])
        for name, f in results
    ]
    print_table(("Benchmark", "What", "Result", "Kind", "Target", ""), rows)
