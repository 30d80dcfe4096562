"""Test vectors, for a port in another language."""

from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.plays import perform
from pinfold.safetypin.difftest.primitives import FIXED_DICE, PRIMITIVES, call_of
from pinfold.safetypin.difftest.scripts import tour
from pinfold.safetypin.difftest.transcript import Case
from pinfold.safetypin.difftest.trial import Trial


def vectors() -> list[Case]:
    """They are the reference's own answers, and are the same on every machine."""
    cases = [Case(name, tuple(call_of(name, dice) for dice in FIXED_DICE)) for name in PRIMITIVES]
    for name, lazy in (("keys made in slices", False), ("keys derived on demand", True)):
        script, trial = tour(lazy=lazy), Trial()
        host = Host(script, trial)
        for move in script.moves:
            perform(host, move)
        cases.append(Case(name, tuple(trial.steps), script))
    return cases
