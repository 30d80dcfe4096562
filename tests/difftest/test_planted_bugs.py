"""Each bug is planted by itself in a copy of the C, which is then built and tested."""

import pytest

from difftest.bugs import BUGS
from pinfold.safetypin.difftest import difftest, shrinking
from pinfold.safetypin.difftest.plays import PLAYS
from pinfold.safetypin.difftest.transcript import to_json
from pinfold.safetypin.difftest.vectors import vectors
from support.firmware import built, with_bug

COMMANDS = 2000  # the fixed calls and tours, and little of what Hypothesis draws


@pytest.mark.slow
def test_the_firmware_agrees_and_all_is_reached():
    outcome = difftest(built("host-sanitized"), commands=COMMANDS)
    assert (outcome.mode, outcome.divergences, outcome.skipped) == ("seeded", [], {})
    assert min(outcome.reboots, outcome.power_cuts, outcome.refused["unparsable"]) > 0


@pytest.mark.parametrize("bug", BUGS)
@pytest.mark.slow
def test_a_bug_is_caught(bug, tmp_path, monkeypatch):
    monkeypatch.setattr(shrinking, "SECONDS", 0)
    assert difftest(with_bug(tmp_path, *BUGS[bug]), commands=COMMANDS).divergences


@pytest.mark.parametrize("bug", ["only neighbours compared", "a guess before the series"])
@pytest.mark.slow
def test_the_vectors_catch_a_flaw_that_shares_its_play(bug, tmp_path):
    (tmp_path / "vectors.json").write_text(to_json(vectors()))
    image = with_bug(tmp_path, *BUGS[bug])
    assert len(difftest(image, replay=tmp_path / "vectors.json").divergences) == 2


def test_no_play_is_stuck_at_its_start_in_a_tour():
    for case in vectors()[-2:]:
        assert {step.play for step in case.steps} >= set(PLAYS)
