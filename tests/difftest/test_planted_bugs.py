"""Each bug is planted by itself in a copy of the C, which is then built and tested."""

import pytest

from difftest.bugs import BUGS
from pinfold.safetypin.difftest import difftest, shrinking
from support.firmware import built, with_bug

COMMANDS = 1500  # the fixed calls and tours, and little of what Hypothesis draws


def test_the_firmware_agrees_and_all_is_reached():
    outcome = difftest(built("host-sanitized"), commands=COMMANDS)
    assert (outcome.mode, outcome.divergences, outcome.skipped) == ("seeded", [], {})
    assert min(outcome.reboots, outcome.power_cuts, outcome.refused["unparsable"]) > 0


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_is_caught(bug, tmp_path, monkeypatch):
    monkeypatch.setattr(shrinking, "SECONDS", 0)
    assert difftest(with_bug(tmp_path, *BUGS[bug]), commands=COMMANDS).divergences
