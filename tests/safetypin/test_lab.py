"""Each attack, briefly. docs/security.md has the full runs."""

import json
import re

import pytest

from pinfold.errors import InputError
from pinfold.safetypin import attack
from pinfold.safetypin.lab import ATTACKS
from pinfold.safetypin.lab.outcome import tally
from support import ROOT, SLOW, pinfold


@pytest.mark.parametrize("name", ATTACKS)
def test_the_control_succeeds_and_the_attack_keeps_within_its_bound(name):
    said, trials = [], 2 if name.endswith("-log") else 6 if SLOW else 3
    outcomes = attack(name, pins=200, trials=trials, narrate=said.append).outcomes
    assert {outcome.control for outcome in outcomes} == {True, False}
    for outcome in outcomes:
        assert outcome.interval[0] <= outcome.bound
        assert outcome.successes >= 1 if outcome.control else outcome.successes <= 1
    assert len(said) > 1
    listed = re.findall(r"(?m)^\| `([\w-]+)` \|", (ROOT / "docs/security.md").read_text("utf-8"))
    assert name in listed


def test_two_pins_in_each_list_open_a_backup_whose_pin_is_one_of_four():
    assert attack("guess", pins=4, trials=8).outcomes[0].successes >= 6


def test_the_command_repeats_from_its_seed():
    arguments = ("safetypin", "attack", "static-theft", "--pins", 20, "--trials", 20, "--json")
    first, again = (pinfold(*arguments, "--seed", 3, fresh=bool(run)) for run in range(2))
    assert json.loads(first.stdout) == json.loads(again.stdout)
    assert "weak on purpose" in first.stderr


def test_the_interval_is_clopper_and_pearsons():
    assert tally("", [False] * 10).interval == pytest.approx((0, 1 - 0.025**0.1))
    assert tally("", [True] * 5 + [False] * 5).interval == pytest.approx((0.187, 0.813), abs=1e-3)


@pytest.mark.parametrize("bad", [{"name": "hijak"}, {"pins": 1}, {"trials": 0}, {"seed": -1}])
def test_bad_arguments_are_named(bad):
    with pytest.raises(InputError, match=r"did you mean hijack|must be"):
        attack(**{"name": "hijack"} | bad)
