"""Short runs of requests, honest or hostile. A hostile one has a single flaw, so that a firmware
which lacks one check cannot hide behind the next, and a play with several flaws tries each in
turn. Saved scripts name them, so none may be renamed.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from inspect import isfunction
from random import Random

from pinfold.common.names import unknown
from pinfold.safetypin.difftest import errands
from pinfold.safetypin.difftest.host import Host, Stuck
from pinfold.safetypin.difftest.plays import claims, keys, log, membership, punctures, signers
from pinfold.safetypin.difftest.transcript import Move

PLAYS: dict[str, Callable[[Host], None]] = {
    name.replace("_", " "): function
    for module in (membership, keys, log, signers, claims, punctures)
    for name, function in vars(module).items()
    if isfunction(function) and function.__module__ == module.__name__ and not name.startswith("_")
}
JOIN, RETIRE = "join", "retire"


def check_known(moves: Iterable[Move]) -> None:
    for move in moves:
        if move.play not in PLAYS:
            raise unknown("play", move.play, list(PLAYS))


def perform(host: Host, move: Move) -> None:
    host.move, host.dice = move, Random(move.dice + move.play.encode())
    with suppress(Stuck):
        state = host.trial.reference.state
        if state and state.head.signed:  # an earlier play has left it unwilling to sign
            errands.accept(host, errands.next_update(host))
        PLAYS[move.play](host)
