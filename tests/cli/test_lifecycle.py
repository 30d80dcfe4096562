"""A fleet's life, by its commands."""

import json
import shutil
from pathlib import Path

import pytest

from support import describe, make_folder, pinfold

TINY = ("--hsms", 24, "--cluster", 8, "--guesses", 2)


def run(*arguments, pin=None, status=0):
    """Returns the JSON, with what went to standard error under "said"."""
    done = pinfold("safetypin", *arguments, "--json", pin=pin)
    assert done.returncode == status, done.stderr
    return json.loads(done.stdout) | {"said": done.stderr}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("file").write_text("contents")


def test_rotation_says_when_to_renew(tmp_path):
    run("init", "fleet", *TINY)
    source, alice = make_folder(tmp_path / "source"), ("--user", "alice")
    made = run("backup", "fleet", source, *alice, "--incremental", pin="1")
    assert (made["rotations_left"], "Back up again before" in made["said"]) == (1, True)
    run("backup", "fleet", "file", "--user", "bob", pin="1")
    rotated = run("rotate", "fleet")
    assert (rotated["key_generation"], "2 backups must be renewed" in rotated["said"]) == (1, True)
    assert "renew now" in pinfold("safetypin", "status", "fleet").stdout

    (source / "script").unlink()
    renewed = run("backup", "fleet", source, *alice, "--incremental", pin="1")
    assert (renewed["files"], renewed["parts"]) == (0, 2)
    rotated = run("rotate", "fleet")
    assert [b["state"] for b in rotated["backups"]] == ["stored", "expired"]
    assert "may destroy 1 backup not yet renewed" in rotated["said"]
    lost = run("recover", "fleet", "--user", "bob", "--out", "out", pin="1", status=1)
    assert (lost["error"], lost["retry"]) == ("BackupExpired", False)
    run("recover", "fleet", *alice, "--out", "out", pin="1")
    assert describe(tmp_path / "out") == describe(source)


def test_the_roster_and_the_log_change_and_the_audit_shows_it():
    run("init", "fleet", *TINY, "--guess-policy", "period", "--collections", 1, "--opaque-ids")
    run("backup", "fleet", "file", "--user", "alice", pin="1")
    shutil.move("fleet/authority", "safe")
    assert "no authority's key" in run("join", "fleet", status=2)["message"]
    assert run("join", "fleet", "--count", 2, "--authority", "safe")["hsms"] == 26
    assert (
        "at risk" in run("leave", "fleet", 0, 1, 2, 3, "--authority", "safe", status=1)["message"]
    )
    assert run("leave", "fleet", 0, "--authority", "safe")["config_epoch"] == 2
    run("delete", "fleet", "--user", "alice", pin="2", status=1)
    assert run("collect", "fleet")["backups"][0]["guesses_left"] == 2
    assert "all 1 are used" in run("collect", "fleet", status=1)["message"]

    shutil.rmtree("fleet/hsms")
    audited = run("audit", "fleet", "--user", "alice")
    assert [change["left"] for change in audited["roster_changes"]] == [[], [0]]
    assert (
        run("audit", "fleet", "--account", audited["account"])["attempts"]
        == audited["attempts"]
        != []
    )


def test_a_pin_is_changed_under_an_auditor_and_the_backup_deleted():
    run("init", "fleet", *TINY)
    key, alice = run("auditor-key", "auditor")["key"], ("fleet", "--user", "alice")
    assert (
        "not an auditor's key"
        in run("backup", *alice, "file", "--auditor", "02", pin="1", status=2)["message"]
    )
    run("backup", *alice, "file", "--auditor", key, pin="1")
    waiting = run("change-pin", *alice, pin="1\n2", status=1)
    assert (waiting["error"], waiting["retry"]) == ("AttemptPending", True)
    run("audit", "fleet", "--sign-as", "auditor")
    assert run("change-pin", *alice, pin="1\n2")["revoked"]
    assert run("status", *alice)["backups"][0]["auditors"] == [key]
    run("backup", *alice, "file", "--auditor", "none", pin="2")
    assert run("delete", *alice, pin="2")["other_series"] == 1
    assert run("status", "fleet")["backups"] == []


def test_a_revocation_waits_for_hsms_and_a_locked_backup_can_be_removed():
    run("init", "fleet", "--hsms", 16, "--cluster", 16, "--threshold", 4, "--guesses", 1)
    for user in ("alice", "bob"):
        run("backup", "fleet", "file", "--user", user, pin="1")
    Path("away").mkdir()
    for hsm in sorted(Path("fleet/hsms").iterdir())[:4]:
        shutil.move(hsm, "away")
    recovered = run("recover", "fleet", "--user", "alice", "--out", "out", pin="1")
    assert (recovered["revoked"], "not yet known to be revoked" in recovered["said"]) == (
        False,
        True,
    )
    assert run("status", "fleet")["punctures_owed"] == 4
    shutil.copytree("away", "fleet/hsms", dirs_exist_ok=True)
    state = run("status", "fleet")
    assert (state["punctures_owed"], state["backups"][0]["revoked"]) == (0, True)

    run("recover", "fleet", "--user", "bob", "--out", "bob", pin="2", status=1)
    assert run("delete", "fleet", "--user", "bob", pin="1", status=1)["error"] == "GuessesSpent"
    assert not run("delete", "fleet", "--user", "bob", "--without-pin")["revoked"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("init", "new", "--guess-policy", "weekly"), "total or period"),
        (("init", "new", "--guess-policy", "total", "--collections", 3), "no collections"),
        (("rotate", "http://127.0.0.1:1"), "not a URL"),
        (("status", "new", "--token-file", "file"), "go with a URL"),
        (("audit", "new", "--follow"), "--sign-as"),
        (("auditor-key", "."), "neither"),
    ],
)
def test_bad_usage_is_named(arguments, words):
    assert words in run(*arguments, status=2)["message"]
    assert [path.name for path in Path().iterdir()] == ["file"]
