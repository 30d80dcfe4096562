import json

import pytest
import typer
from typer.testing import CliRunner

from pinfold.cli.scaletrust.attack import attack
from pinfold.errors import InputError
from pinfold.scaletrust.lab import attacks
from support.devices import needs_backend


def run(line):
    (app := typer.Typer()).command()(attack)
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def test_with_no_name_the_attacks_are_listed():
    assert [line.split()[0] for line in run("").splitlines()] == list(attacks.ATTACKS)
    assert all(json.loads(run("--json")).values())


def test_an_attack_is_told_with_its_log():
    needs_backend("pkcs11")
    shown = " ".join(run("key-theft").split())
    assert "WRAP_KEY CMK_private ← SK2 OK added" in shown
    assert shown.endswith("Outcome detected")
    assert json.loads(run("key-theft --against plain --json"))["outcome"] == "succeeded unnoticed"


def test_all_gives_a_row_for_each_attack(monkeypatch):
    needs_backend("pkcs11")
    few = {name: attacks.ATTACKS[name] for name in ("key-in-use", "open-batch")}
    monkeypatch.setattr(attacks, "ATTACKS", few)
    rows = [" ".join(line.split()) for line in run("all --against strawman").splitlines()]
    assert rows == ["Attack strawman", "key-in-use detected", "open-batch not applicable"]
    assert [each["attack"] for each in json.loads(run("all --against plain --json"))] == list(few)


@pytest.mark.parametrize(
    ("line", "hint"), [("key-thief", "key-theft"), ("all --against plane", "plain")]
)
def test_an_unknown_name_is_refused_with_the_nearest(line, hint):
    with pytest.raises(InputError, match=f"did you mean {hint}"):
        run(line)
