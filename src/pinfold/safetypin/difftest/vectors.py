"""Test vectors, for a port in another language."""

from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.plays import perform
from pinfold.safetypin.difftest.primitives import FIXED_DICE, PRIMITIVES, call_of
from pinfold.safetypin.difftest.scripts import last_epochs, tour
from pinfold.safetypin.difftest.transcript import Case
from pinfold.safetypin.difftest.trial import Trial


def vectors() -> list[Case]:
    """They are the reference's own answers, and are the same on every machine."""
    cases = [Case(name, tuple(call_of(name, dice) for dice in FIXED_DICE)) for name in PRIMITIVES]
    for name, script in (
        ("the last epochs", last_epochs()),
        ("keys made in slices", tour(lazy=False)),
        ("keys derived on demand", tour(lazy=True)),
    ):
        trial = Trial()
        host = Host(script, trial)
        for move in script.moves:
            perform(host, move)
        cases.append(Case(name, tuple(trial.steps), script))
    return cases
