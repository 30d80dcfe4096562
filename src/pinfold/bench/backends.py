"""Real processes: how long a fleet takes to start, and how fast one is tested."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial

from pinfold.bench.figure import Figure
from pinfold.common.temporary import temporary_folder
from pinfold.errors import InputError, PinfoldError
from pinfold.hardware.registry import find_backend, missing_for
from pinfold.models.timing import seconds
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.folder import connector
from pinfold.safetypin.provider.fleet import Fleet

_HSMS = 100


def start() -> Iterator[Figure]:
    """From an empty folder until every blank HSM has answered, and all have stopped."""
    for name in ("swtpm", "firmware"):
        if hint := missing_for(name):
            raise InputError(hint)
        _run(name, 1)  # which builds the firmware, the first time
        yield Figure(f"{_HSMS} of {name}", seconds(partial(_run, name, _HSMS)), "s").at_most(10)
    yield Figure(f"baseline: {_HSMS} of sim", seconds(partial(_run, "sim", _HSMS)), "s")


def difftest() -> Iterator[Figure]:
    """With the drawing of the sequences, the reference's work, and the state after each command."""
    from pinfold.safetypin.difftest import difftest  # which loads Hypothesis

    outcome = difftest("host")
    if outcome.divergences:
        raise PinfoldError("the host firmware diverges; run `pinfold device difftest host`")
    yield Figure("commands", outcome.commands / outcome.seconds, "a second").at_least(500)
    parsed = outcome.commands - outcome.refused["unparsable"]
    yield Figure("of them, those that parse", parsed / outcome.seconds, "a second")


def _run(name: str, hsms: int) -> None:
    with temporary_folder() as folder, closing(find_backend(name)(folder)) as devices:
        for index in range(hsms):
            devices.provision(index)
        questions = dict.fromkeys(range(hsms), m.GetReport())
        replies = Fleet(connector(devices, "fast")).ask_each(questions, m.Report)
    if set(replies.values()) != {m.Refusal(m.Reason.OUT_OF_ORDER)}:
        raise PinfoldError(f"not every HSM of {name} started blank")
