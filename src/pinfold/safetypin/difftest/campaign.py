"""What is put to Pinfold's firmware, in order: the primitives, a tour, and then random lives."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice, takewhile
from typing import get_args

from hypothesis import strategies as st

from pinfold.errors import DeviceUnavailable, InputError
from pinfold.hardware.controls import Controls
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest import scripts
from pinfold.safetypin.difftest.outcome import Divergence, Outcome
from pinfold.safetypin.difftest.plays import check_known
from pinfold.safetypin.difftest.primitives import FIXED_DICE, PRIMITIVES, call_of
from pinfold.safetypin.difftest.rig import Rig
from pinfold.safetypin.difftest.transcript import Case, Step
from pinfold.safetypin.difftest.trial import MOST_BYTES
from pinfold.safetypin.hsm.checks import Check

_PRIMITIVES_SHARE = 0.1  # of the commands
_MOST_CALLS = 10_000  # of each, as they are all in memory
_NO_TEST_BUILD = "it is not a test build"


def explore(rig: Rig, outcome: Outcome, commands: int, seed: int) -> Iterator[Divergence]:
    """Gives a divergence for each faulty primitive, and the first of the protocol."""

    def wanted(_: object) -> bool:
        return outcome.commands < commands

    if rig.seeded:
        calls = round(commands * _PRIMITIVES_SHARE / len(PRIMITIVES))
        calls = min(max(calls, len(FIXED_DICE)), _MOST_CALLS)
        yield from _call_primitives(rig, outcome, calls, seed)
    if rig.has_one_life:
        lazy = seed % 2 == 1
        other = f"it has one life; an {'even' if lazy else 'odd'} --seed tests those"
        outcome.skipped["keys made in slices" if lazy else "keys derived on demand"] = other
        moves = takewhile(
            wanted, chain.from_iterable(scripts.drawn(scripts.moves_in_service(), seed))
        )
        found = rig.play(scripts.tour(lazy=lazy, retire=False), moves)
        yield from filter(None, [found])
        return
    tours = [
        scripts.tour(lazy=False),
        scripts.last_epochs(),
        scripts.tour(lazy=True),
        scripts.rough_tour(),
    ]
    lives = chain(tours[1:], scripts.drawn(scripts.lives(), seed))
    for script in chain(tours[:1], takewhile(wanted, lives)):
        if found := rig.play(script):
            yield found
            return


def replay(rig: Rig, outcome: Outcome, cases: Sequence[Case]) -> Iterator[Divergence]:
    runnable = 0
    for case in cases:
        check_known(case.script.moves if case.script else ())
    for case in cases:
        if rig.has_one_life and runnable:
            why = "it has one life, which an earlier case took"
        elif rig.seeded and case.exact and not _exposes(rig, case.steps[0]):
            why = "the build does not expose it"
        elif rig.seeded and case.exact:
            why, found = "", rig.check(case.steps)
        elif case.script:
            why, found = "", rig.play(case.script)
        else:
            why = _NO_TEST_BUILD
        if why:
            outcome.skipped[f"the case {case.name}"] = why
            continue
        runnable += 1
        if found:
            yield found
    if not runnable:
        raise InputError(f"no case can be run on {rig.target.name}: {why}")


def note_gaps(rig: Rig, outcome: Outcome, *, whole: bool) -> None:
    """Lists what the device cannot show and, after a `whole` run, what was never reached."""
    skipped = outcome.skipped
    if not rig.seeded:
        skipped["stored state"] = skipped["primitives"] = _NO_TEST_BUILD
    if rig.target.port or not rig.seeded:
        skipped["power cuts"] = "nothing here can switch it on" if rig.seeded else _NO_TEST_BUILD
    if rig.most_bytes < MOST_BYTES:
        skipped[f"requests of over {rig.most_bytes:,} bytes"] = "the device has no room for them"
    if rig.has_one_life:
        skipped["reboots"] = skipped["shrinking"] = "it is on a port, and is not a test build"
    if whole and any(found.case.script or found.is_at_the_wipe for found in outcome.divergences):
        skipped["the rest of the run"] = "a divergence ended it"
    elif whole:
        why = "the run did not reach it"
        for kind in get_args(m.Request):
            if not outcome.granted[kind.__name__]:
                skipped[f"granting {kind.__name__}"] = why
        for check in Check:
            if not outcome.checks[check.name]:
                skipped[f"failing {check.name}"] = f"{why}; it checks that {check.meaning}"


def _call_primitives(rig: Rig, outcome: Outcome, calls: int, seed: int) -> Iterator[Divergence]:
    draws = scripts.drawn(st.binary(min_size=8, max_size=8), seed)
    dice = list(islice(chain(FIXED_DICE, draws), calls))
    for name in PRIMITIVES:
        steps = [call_of(name, each) for each in dice]
        if not _exposes(rig, steps[0]):
            outcome.skipped[name] = "the build does not expose it"
        elif found := rig.check(steps):
            yield Divergence(Case(found.case.name, found.case.steps[-1:]), found.difference)


def _exposes(rig: Rig, step: Step) -> bool:
    try:
        return step.do != "primitive" or bool(Controls(rig.target.exchange).primitive(step.request))
    except DeviceUnavailable:  # it crashes on this call, as the run will now show
        rig.revive()
        return True
