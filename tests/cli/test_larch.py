"""Larch's commands. Most run in this process, so that the kernels are loaded once."""

import io
import json
import logging
import os
import pty
import shutil
import signal
import subprocess
import sys
import warnings
from pathlib import Path
from typing import NamedTuple

import pytest

from pinfold.cli.main import run as run_command
from pinfold.safetypin import Deployment, WeakParameters
from support import needs, pinfold, tiny
from support.website import Website

SECRET = "JBSWY3DPEHPK3PXP"


class Done(NamedTuple):
    out: str
    said: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def larch(tmp_path, monkeypatch, capsys):
    """Runs a command, in a folder that has the vault `v` and its log `log`."""
    monkeypatch.chdir(tmp_path)
    logger = logging.getLogger("pinfold")
    monkeypatch.setattr(logger, "handlers", [])
    monkeypatch.setattr(logger, "level", logger.level)

    def run(words, *more, stdin="", status=0):
        data = stdin if isinstance(stdin, bytes) else stdin.encode()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        with warnings.catch_warnings(action="default"):
            ended = run_command(["larch", *words.split(), *more])
        logger.handlers.clear()
        done = Done(*capsys.readouterr())
        assert ended == status, done.said
        return done

    run("enroll v --log log --presignatures 20 --objection-period", "3 days")
    return run


@pytest.fixture
def site():
    with Website() as site:
        yield site


def register(larch, site):
    options = json.dumps(site.register_begin("ann"))
    site.register_complete(larch("fido2 add v shop --origin", site.origin, stdin=options).json)


def log_in(larch, site, vault="v", **how):
    options = json.dumps(site.login_begin("ann"))
    return larch(f"fido2 code {vault} shop --json --origin", site.origin, stdin=options, **how).json


def test_codes_agree_with_oathtool(larch):
    needs(shutil.which("oathtool"), "oathtool")

    def oathtool(time, *options):
        command = ["oathtool", *options, "--base32", f"--now=@{time}", SECRET]
        return subprocess.check_output(command, text=True).strip()

    larch("totp add v plain", stdin="\ufeffjbsw y3dp ehpk 3pxp\r\n\r\n")
    uri = f"otpauth://totp/Bank:ann?secret={SECRET}&algorithm=SHA256&digits=8&period=60\n"
    assert larch("totp add v bank --json", stdin=uri).json["site"] == "Bank"
    larch("totp prepare v")
    assert larch("status v --json").json["totp_prepared"]
    result = larch("totp code v bank --json").json
    assert result["code"] == oathtool(result["time"], "--totp=sha256", "-d8", "-s60")
    printed, records = larch("totp code v plain").out, larch("audit v --json").json
    assert [(r["method"], r["name"]) for r in records] == [("totp", "bank"), ("totp", "plain")]
    assert printed == oathtool(records[1]["time"], "--totp") + "\n"


def test_a_password_is_generated_unless_one_is_piped_in(larch):
    made = larch("password add v new --length 30 --no-symbols").out
    assert (len(made), made.strip().isalnum(), larch("password get v new").out) == (31, True, made)

    imported = larch("password add v old", stdin='\ufeff pä ss\\"word\r\n')
    assert (imported.out, "space at one end" in imported.said) == ("", True)
    assert larch("password code v old --json").json == {"password": ' pä ss\\"word'}
    assert larch("password add v loop --generate --json", stdin="next\n").json["generated"]


def test_a_terminal_is_asked_twice_for_a_password_and_shows_neither(larch):
    controller, terminal = pty.openpty()
    command = [sys.executable, "-m", "pinfold", "larch", "password", "add", "v", "old", "--import"]
    with subprocess.Popen(
        command, stdin=terminal, stderr=terminal, start_new_session=True
    ) as child:
        shown = b""
        for prompt in (b"password: ", b"password again: ", b"Imported"):
            while prompt not in shown:
                shown += os.read(controller, 1024)
                assert b"error" not in shown
            if prompt.endswith(b": "):
                os.write(controller, b"hunter2\n")
    os.close(controller), os.close(terminal)
    assert (child.returncode, b"hunter2" in shown) == (0, False)
    assert larch("password get v old").out == "hunter2\n"


def test_a_site_accepts_the_responses_to_its_options(larch, site):
    register(larch, site)
    assert site.login_complete(log_in(larch, site)) == "ann"
    wrapped = json.dumps({"publicKey": site.login_begin("ann")}, indent=1)
    Path("options").write_text(wrapped, "utf-8-sig", newline="\r\n")
    response = larch("fido2 sign v shop --options options --origin", site.origin).json
    assert site.login_complete(response) == "ann"
    larch("fido2 code v shop --options options --origin https://phish.example", status=1)
    assert larch("status v --json").json["presignatures"] == 18


def test_bad_input_gets_one_line_and_changes_nothing(larch):
    fido2 = "fido2 add v a --origin https://example.com"
    for command, stdin, cause in (
        ("audit log", "", "not a Larch vault"),
        ("audit v --skip other", "", "not one of this vault's logs"),
        ("enroll v --log log", "", "already exists"),
        ("enroll w --log localhost:8471", "", "starts with http://"),
        ("enroll w --log log --threshold 2", "", "threshold"),
        ("enroll w --log log --objection-period soon", "", "not a length of time"),
        ("enroll w --log log --ca-file v/larch-vault", "", "holds no certificate"),
        ("totp add v a", "", "no TOTP secret"),
        ("totp add v a", f"{SECRET}\n{SECRET}\n", "has 2 lines"),
        ("totp add v a --algorithm SHA512", SECRET, "'SHA512' is not supported"),
        ("password add v a", "\n", "no password"),
        ("password add v a --import", "", "no password"),
        ("password add v a --length 12", "mine\n", "a password was given"),
        ("password add v a", "mine\n".encode("utf-16"), "not UTF-8"),
        ("password add v a", "x" * (2**20 + 1), "over the limit"),
        ("password get v a", "", "no password account"),
        ("password remove v a", "", "--yes"),
        (fido2, "", "no options"),
        (fido2, "{challenge: 1}", "not JSON"),
        (fido2, "[" * 100_000, "not JSON"),
        (fido2, "[]", "not a JSON object"),
        (fido2, '{"challenge": "AAAA"}', "not the options of a WebAuthn registration"),
        ("policy v --logins-per-day many", "", "not a whole number"),
        ("policy v --network any --network 10.0.0.0/8", "", "no other network"),
        ("object v 00000000", "", "no proposal"),
        ("serve https://log.example", "", "from its folder"),
    ):
        out, said = larch(command, stdin=stdin, status=2)
        assert (out, said.count("\n"), cause in said) == ("", 1, True), said
    assert (larch("accounts v --json").json, sorted(os.listdir())) == ([], ["log", "v"])
    assert len(larch("audit v --changes --json").json) == 1


def test_a_name_stays_text_in_the_tables(larch):
    name = "[red]a[/red]\u202egpj\u2028<b>"
    larch("password add v --site", name, name)
    larch("password get v", name)
    for command in ("audit v", "accounts v"):
        _, row = larch(command).out.splitlines()
        assert row.count(r"[red]a[/red]\u202egpj\u2028<b>") == 2
    larch("password remove v --yes", name)
    assert larch("accounts v --json").json == []
    assert [record["name"] for record in larch("audit v --json").json] == [name]


def test_a_policy_changes_field_by_field_and_a_looser_one_can_be_stopped(larch):
    larch("password add v mail")
    larch("policy v --logins-per-day 1 --network 127.0.0.1,10.1.2.3/8")
    strict = larch("policy v --keep-days none --logins-per-hour 1,000 --json").json["policy"]
    assert strict == {
        "objection_seconds": 3 * 86400,
        "logins_per_hour": 1000,
        "logins_per_day": 1,
        "networks": ["127.0.0.1/32", "10.0.0.0/8"],
        "keep_days": None,
    }
    larch("password get v mail")
    assert larch("password get v mail --json", status=1).json["error"] == "PolicyRefused"

    lifted = larch("policy v --logins-per-day none --network any --json").json
    (proposal,) = lifted["proposals"]
    assert lifted["policy"] == strict
    assert proposal["policy"] == strict | {"logins_per_day": None, "networks": []}
    assert proposal["id"] in larch("status v").out
    larch("object v", proposal["id"])
    assert larch("policy v --json").json == {"policy": strict, "proposals": []}

    ready_at = larch("replenish v --count 7 --json").json["ready_at"]
    status = larch("status v --json").json
    assert (status["presignatures_waiting"], status["proposals"][0]["ready_at"]) == (7, ready_at)


def test_the_alarm_at_a_copied_vault_lasts_until_it_is_dismissed(larch):
    shutil.copytree("v", "stolen")
    larch("replenish stolen")
    assert "copy of this vault" in larch("accounts v").said
    assert "copy of this vault" in larch("accounts v").said
    assert len(larch("dismiss v --json").json["dismissed"]) == 1
    assert "copy" not in larch("accounts v").said


def test_devices_come_and_go(larch):
    password = larch("password add v mail").out
    larch("device add v phone --name phone")
    larch("refresh v")
    assert larch("password get phone mail").out == password
    larch("migrate v laptop --name laptop")
    larch("accounts v", status=2)
    assert [each["name"] for each in larch("device list phone --json").json] == ["phone", "laptop"]
    larch("device revoke laptop phone")
    larch("password get phone mail", status=1)
    assert larch("password get laptop mail").out == password
    assert [record["device"] for record in larch("audit laptop --json").json] == ["phone", "laptop"]


def test_a_log_is_skipped_moved_and_put_back(larch):
    larch("enroll w --log a --log b --log c --presignatures 3")
    shutil.copytree("c", "old")
    password = larch("password add w mail").out
    assert larch("password get w mail --skip a") == (password, "")
    (record,) = larch("audit w --skip b --json").json
    assert record["logs"] == [os.path.realpath("c")]
    larch("audit w --skip a --skip b", status=1)

    larch("relocate w c b", status=2)
    larch("relocate w c old")
    assert "see resync" in larch("password get w mail --skip a", status=1).said
    assert larch("resync w --json").json == {"accepted": [os.path.realpath("old")]}
    assert larch("password get w mail --skip a").out == password


def test_a_lost_vault_comes_back_through_safetypin(larch, site):
    with warnings.catch_warnings(action="ignore", category=WeakParameters):
        Deployment.create("fleet", tiny())
    register(larch, site)
    larch("backup v --safetypin fleet --user ann-larch", stdin="0123\n")
    password = larch("password add v later").out
    shutil.rmtree("v")

    restore = "restore new --safetypin fleet --user ann-larch --client-dir other --json"
    assert larch(restore, stdin="9999\n", status=1).json["error"] == "WrongPin"
    restored = larch(restore, stdin="0123\n")
    assert all(step in restored.said for step in ("device revoke", "backup` again", "work from"))
    assert larch("password get new later").out == password
    refusal = log_in(larch, site, "new", status=1)
    assert refusal["resumes_at"] == restored.json["fido2_resumes_at"] > 0


def test_a_server_and_its_client_as_processes(larch):
    command = [sys.executable, "-m", "pinfold", "larch", "serve", "log", "--port", "0"]
    password = larch("password add v mail").out
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            larch("relocate v log", url := server.stdout.readline().strip())
            assert pinfold("larch", "password", "code", "v", "mail").stdout == password
        finally:
            server.send_signal(signal.SIGTERM)
    assert server.returncode == 0
    out, said = larch("password code v mail", status=1)
    assert (out, said.startswith(f"error: no answer from {url}"), said.count("\n")) == ("", True, 1)
