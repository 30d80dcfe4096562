"""The insider's attacks."""

from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_columns, print_json, print_table, progress
from pinfold.cli.values import option

if TYPE_CHECKING:
    from pinfold.scaletrust.lab.report import Report

_AGAINST = "scaletrust (the default), luna (the same, with the paper's log), strawman or plain."


def attack(
    name: Annotated[
        str | None,
        typer.Argument(metavar="NAME", help="Or all. Without one, the attacks are listed."),
    ] = None,
    against: Annotated[str | None, option("TARGET", _AGAINST)] = None,
    json: JsonFlag = False,
) -> None:
    """Play an insider who has the token's PIN, against a throwaway service."""
    from pinfold.scaletrust.lab import attacks
    from pinfold.scaletrust.lab.targets import TARGETS

    targets = list(TARGETS) if against is None else [attacks.target_named(against)]
    if name is None:
        summaries = {known: each.summary for known, each in attacks.ATTACKS.items()}
        print_json(summaries) if json else print_columns(summaries.items())
    elif name == "all":
        _run_all(list(attacks.ATTACKS), targets, json)
    else:
        (print_json if json else _print_report)(attacks.run(name, targets[0]))


def _run_all(names: list[str], targets: list[str], json: bool) -> None:
    from pinfold.scaletrust.lab.attacks import Lab

    rows: list[list[Report]] = []
    with Lab() as lab, progress("Attacks") as advance:
        for name in names:
            rows.append([lab.run(name, target) for target in targets])
            advance(len(rows), len(names))
    if json:
        print_json([report for row in rows for report in row])
    else:
        cells = ([row[0].attack, *(report.outcome for report in row)] for row in rows)
        print_table(["Attack", *targets], cells)


def _print_report(report: "Report") -> None:
    print(*report.narration, "", sep="\n")
    if report.log:
        print_table(
            ("Entry", "Session", "Function", "Keys", "Result", "Insider"),
            ((e.number, e.session, e.function, e.keys, e.result, e.insider) for e in report.log),
        )
        print()
    print_columns(report.findings())
