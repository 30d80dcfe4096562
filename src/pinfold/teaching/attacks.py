"""A picture of an attack's result."""

from matplotlib.ticker import PercentFormatter

from pinfold.errors import InputError
from pinfold.report import style
from pinfold.safetypin.lab.outcome import AttackResult
from pinfold.teaching.views import Picture, drawing, markers


def draw_attack(result: AttackResult) -> Picture:
    """Each case's rate of success, with its interval and its bound."""
    if not isinstance(result, AttackResult):
        raise InputError("draw_attack takes what pinfold.safetypin.attack returns")
    outcomes = result.outcomes
    with drawing(f"How often {result.name} succeeded", 0.85 + 0.33 * len(outcomes)) as picture:
        axes = picture.figure.subplots()
        for y, outcome in enumerate(outcomes):
            axes.errorbar(
                outcome.rate,
                y,
                xerr=[[margin] for margin in outcome.margins],
                label="a defence is missing" if outcome.control else "defended",
                **markers(outcome.control),
            )
            if outcome.bound < 1:
                look: style.Look = {"color": "black", "markersize": 15, "zorder": 1}
                axes.plot(outcome.bound, y, "|", label="bound", **look)
        axes.set_yticks(range(len(outcomes)), [outcome.label for outcome in outcomes])
        axes.set(xlim=(-0.03, 1.03), ylim=(len(outcomes) - 0.5, -0.5))
        axes.set_xlabel(f"Succeeded, in {outcomes[0].trials:,} trials (95% interval)")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        style.legend_above(picture.figure, 3)
    return picture
