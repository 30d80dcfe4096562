"""`pinfold reproduce`."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, say, working
from pinfold.cli.settings import Changes, print_inputs, settings_of
from pinfold.cli.values import option


def reproduce(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PAPER[/ITEM]]...",
            help="Such as holepunch or safetypin/fig8. By default, all.",
        ),
    ] = None,
    out: Annotated[Path, option("DIR", "The report's folder.")] = Path("out"),
    full: Annotated[
        bool, typer.Option("--full", help="Run for longer, and on real mounts.")
    ] = False,
    changes: Changes = None,
    style: Annotated[str, option("paper|talk", "For print or slides.")] = "paper",
    device: Annotated[
        str | None, option("NAME|FILE", "SafetyPin: model this device, not the SoloKey.")
    ] = None,
    backend: Annotated[
        str | None, option("NAME", "SafetyPin: also measure Figures 8-11 on it.")
    ] = None,
    use_up_keys: Annotated[
        bool, typer.Option("--use-up-keys", help="Let --backend enrol blank physical keys.")
    ] = False,
    instructions: Annotated[
        bool, typer.Option("--instructions", help="SafetyPin: check the meter against QEMU.")
    ] = False,
    listing: Annotated[bool, typer.Option("--list", help="Name the items and inputs.")] = False,
    json: JsonFlag = False,
) -> None:
    """Redraw a paper's figures, and set its numbers beside ours."""
    if listing:
        _list(targets or [], json)
        return
    from pinfold.report.files import write_report

    flags = {
        "device": device,
        "backend": backend,
        "use_up_keys": use_up_keys,
        "instructions": instructions,
    }
    given = {name: value for name, value in flags.items() if value not in (None, False)}
    settings = {**settings_of(changes), **given}
    with working("Reproducing") as starting:
        verdicts = write_report(
            targets or [], out, settings, style=style, full=full, starting=starting
        )
    tally = ", ".join(f"{verdict}: {count}" for verdict, count in sorted(verdicts.items()))
    say(f"Wrote {out / 'index.html'} ({tally}).")
    if json:
        print((out / "claims.json").read_text(), end="")


def _list(targets: list[str], json: bool) -> None:
    from pinfold.common.settings import describe
    from pinfold.report.experiments import select

    chosen = select(targets)
    if json:
        print_json(
            [
                {"paper": paper.name, "item": item.name, "title": item.title, "inputs": item.inputs}
                for paper, items in chosen
                for item in items
            ]
        )
        return
    for place, (paper, items) in enumerate(chosen):
        if place:
            print()
        for item in items:
            print(f"{paper.name}/{item.name}  {item.title}")
            names = ", ".join(item.inputs) or "no inputs"
            print(textwrap.indent(textwrap.fill(names, 92), "    "))
        used = {name for item in items for name in item.inputs}
        print()
        print_inputs(row for row in describe(paper.inputs()) if row[0] in used)
