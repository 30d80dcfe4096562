"""Each attack does what the manual says, and for the reason that the paper gives."""

import re
from itertools import product

import pytest

from pinfold.scaletrust.lab.attacks import ATTACKS, Attack
from pinfold.scaletrust.lab.report import Outcome
from pinfold.scaletrust.lab.scene import HONEST
from pinfold.scaletrust.lab.targets import TARGETS
from support import ROOT, slow

PAGE = (ROOT / "docs/scaletrust-attacks.md").read_text("utf-8")
MATRIX = {
    name: dict(zip([*TARGETS, "revokes"], cells.split(" | "), strict=True))
    for name, cells in re.findall(r"(?m)^\| `([\w-]+)` \| ((?:[^|]+ \| ){4}[^|]+) \|$", PAGE)
}
KEYS = {"alice/signing", "alice/data", "bob/signing"}
REVOKED = {
    "nothing": set(),
    "that key": {"alice/signing"},
    "that key, and those it wrapped": {"alice/data", "alice/signing"},
    "every tenant's keys": KEYS,
}
IN_DATA_ONLY = "swapped-digest", "swapped-public-key", "crossed-sessions", "redirected-search"


def hand_in(report):
    return [each for each in report.log if each.insider]


def test_the_manual_has_every_attack():
    assert list(MATRIX) == list(ATTACKS)
    assert f"| Attack | {' | '.join(TARGETS)} |" in PAGE


def each_cell():
    """The quick tests try two attacks on the baselines, and every attack on ScaleTrust."""
    for name, target in product(ATTACKS, TARGETS):
        is_quick = target in ("scaletrust", "luna") or name in ("key-theft", "log-removal")
        yield (name, target) if is_quick else slow(name, target)


@pytest.mark.parametrize(("name", "target"), list(each_cell()))
def test_the_outcome_is_the_manuals(report, name, target):
    found = report(name, target)
    assert found.outcome == MATRIX[name][target]
    if found.outcome != Outcome.NOT_APPLICABLE and name != "eavesdropping":
        assert hand_in(found)


@pytest.mark.parametrize("name", ATTACKS)
def test_only_the_keys_at_risk_are_revoked(report, name):
    revoked = REVOKED[MATRIX[name]["revokes"]]
    for target in ["scaletrust"] if name in IN_DATA_ONLY else ["scaletrust", "luna"]:
        found = report(name, target)
        assert set(found.revoked) == revoked
        assert set(found.working) & KEYS == KEYS - revoked


@pytest.mark.parametrize("name", [name for name in ATTACKS if name != "eavesdropping"])
def test_an_alarm_names_the_insiders_first_entry(report, name):
    found = report(name, "scaletrust")
    assert any(each.startswith(f"entry {hand_in(found)[0].number}:") for each in found.alarms)


@pytest.mark.parametrize(
    ("name", "alarm"),
    [
        ("log-truncation", "cut short"),
        ("log-replay", "replayed"),
        ("log-removal", "fails its check"),
        ("log-forgery", "fails its check"),
        ("replayed-mark", "repeats one of the commander's"),
    ],
)
def test_a_cover_up_has_its_own_alarm(report, name, alarm):
    assert any(alarm in each for each in report(name, "luna").alarms)


def test_the_theft_is_that_of_table_iv(report):
    found = report("key-theft", "luna")
    rows = [(each.function, each.keys, each.insider) for each in found.log]
    start = rows.index(("GENERATE_KEY", "KEK", ""))
    assert rows[start + 1 : start + 7] == [
        ("WRAP_KEY", "KEK ← SK", ""),
        ("WRAP_KEY", "CMK_private ← KEK", ""),
        ("UNWRAP_KEY", "SK2 ← vHSM_private", "added"),
        ("WRAP_KEY", "CMK_private ← SK2", "added"),
        ("DESTROY_OBJECT", "CMK_private", ""),
        ("DESTROY_OBJECT", "KEK", ""),
    ]
    assert "alice/new" not in found.working


def test_the_token_itself_refuses_to_bring_back_a_pad(report):
    assert [each.result for each in hand_in(report("pad-recovery", "scaletrust"))] == [
        "KEY_FUNCTION_NOT_PERMITTED",
        "KEY_FUNCTION_NOT_PERMITTED",
        "ATTRIBUTE_SENSITIVE",
        "KEY_FUNCTION_NOT_PERMITTED",
        "TEMPLATE_INCONSISTENT",
    ]


def test_the_token_itself_refuses_to_change_a_key(report):
    log = report("changed-attributes", "scaletrust").log
    assert [e.result for e in log if e.function == "SET_ATTRIBUTE"] == ["ACTION_PROHIBITED"] * 3


def test_theft_in_a_batch_is_found_when_the_batch_ends(report):
    story = report("open-batch", "scaletrust").narration
    assert [each.startswith("She is told") for each in story] == [False] * 4 + [True]


def test_a_key_that_was_not_wrapped_survives_its_neighbours(report):
    assert "alice/spare" in report("wrapping-key", "scaletrust").working


@pytest.mark.parametrize("name", IN_DATA_ONLY)
def test_the_papers_log_misses_changed_data(report, name):
    found = report(name, "luna")
    assert {each.insider for each in hand_in(found)} == {"altered"}
    assert not any(each.startswith("She is told") for each in found.narration)


@pytest.mark.parametrize("target", TARGETS)
def test_an_honest_run_raises_no_alarm_even_after_attacks(lab, report, target):
    def honest(scene):
        scene.alice.generate_key_pair("new")
        scene.signatures += [scene.alice.sign("new", HONEST) for _ in range(4)]
        scene.signatures.append(scene.alice.sign("signing", HONEST))
        scene.learnt.append(ciphertext := scene.alice.encrypt("data", scene.secret))
        scene.decrypted.append(scene.alice.decrypt("data", ciphertext))

    report("log-removal", target)
    found = lab.play(Attack(honest, batch=3), target)
    assert [*found.gains, *found.alarms, *found.revoked, *hand_in(found)] == []
    assert set(found.working) == KEYS | {"alice/new"}
