"""`pinfold safetypin attack`."""

from typing import Annotated

import typer

from pinfold.cli.output import JsonFlag, print_columns, print_json, say
from pinfold.cli.safetypin.options import number


def attack(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME", help="Without one, the attacks are listed.")
    ] = None,
    pins: Annotated[int, number("P", "Possible PINs, all equally likely.")] = 1000,
    trials: Annotated[int | None, number("COUNT", "Backups to attack, in each case.")] = None,
    seed: Annotated[int, number("S", "The same seed gives the same result.")] = 0,
    json: JsonFlag = False,
) -> None:
    """Run an attack on a simulated fleet, beside a control in which it succeeds."""
    from pinfold.safetypin import lab

    if name is None:
        summaries = {known: attack.summary for known, attack in lab.ATTACKS.items()}
        print_json(summaries) if json else print_columns(summaries.items())
        return
    result = lab.attack(name, pins=pins, trials=trials, seed=seed, narrate=say)
    say(f"Preset: {result.preset}; {result.pins:,} PINs; seed {result.seed}.")
    if json:
        print_json(result)
        return
    rows = [
        (
            outcome.against + " (control)" * outcome.control,
            f"{outcome.successes:,} of {outcome.trials:,}",
            f"{outcome.rate:.1%}",
            "{:.1%} to {:.1%}".format(*outcome.interval),
            _chance(outcome.bound),
        )
        for outcome in result.outcomes
    ]
    print_columns([("Against", "Succeeded", "Rate", "95% interval", "Bound"), *rows])


def _chance(bound: float) -> str:
    if bound in (0, 1):
        return "none" if bound else "0"
    return f"{bound:.1%}" if bound >= 0.001 else f"{bound:.0e}"
