"""`pinfold safetypin attack`."""

from typing import Annotated

import typer

from pinfold.cli.options import JsonFlag, Seed
from pinfold.cli.output import print_columns, print_json, print_table, say
from pinfold.cli.values import number


def attack(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Without one, the attacks are listed.")
    ] = None,
    pins: Annotated[int, number("P", "Possible PINs, all equally likely.")] = 1000,
    trials: Annotated[int | None, number("COUNT", "Backups to attack, in each case.")] = None,
    seed: Seed = 0,
    json: JsonFlag = False,
) -> None:
    """Run an attack on a simulated fleet, beside a control in which it succeeds."""
    from pinfold.safetypin import lab
    from pinfold.safetypin.lab.outcome import HEADER

    if name is None:
        summaries = {known: attack.summary for known, attack in lab.ATTACKS.items()}
        print_json(summaries) if json else print_columns(summaries.items())
        return
    result = lab.attack(name, pins=pins, trials=trials, seed=seed, narrate=say)
    say(f"Preset: {result.preset}; {result.pins:,} PINs; seed {result.seed}.")
    if json:
        print_json(result)
        return
    print_table(HEADER, (outcome.cells() for outcome in result.outcomes))
