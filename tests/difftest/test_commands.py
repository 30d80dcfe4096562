"""`pinfold device difftest` and `pinfold device vectors`."""

import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from typing import get_args
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from difftest.bugs import BUGS
from pinfold.errors import InputError, NewerFormat
from pinfold.hardware.controls import BLANK, Controls
from pinfold.hardware.serial_link import SerialLink
from pinfold.hardware.targets import open_target
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.difftest import difftest
from pinfold.safetypin.difftest.campaign import note_gaps
from pinfold.safetypin.difftest.outcome import Outcome
from pinfold.safetypin.difftest.rig import Rig
from pinfold.safetypin.difftest.transcript import Case, read_cases, to_json
from pinfold.safetypin.difftest.vectors import vectors
from pinfold.safetypin.hsm.checks import Check
from pinfold.safetypin.hsm.state import RECORD
from pinfold_backends.firmware.instance import blank_flash
from support import pinfold
from support.firmware import built, on_a_port, with_bug


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    path = tmp_path_factory.mktemp("vectors") / "vectors.json"
    assert pinfold("device", "vectors", "--out", path).returncode == 0
    return path


def test_a_divergence_is_shown_saved_and_replayed(tmp_path):
    image = with_bug(tmp_path, *BUGS["a guess too many"])
    done = pinfold("device", "difftest", image, "--junit", "report.xml", cwd=tmp_path)
    assert done.returncode == 1
    assert "Divergence at Decrypt, in 3 steps" in done.stdout
    assert "reference: Refusal (no guesses)\n    device:    Refusal (not logged)" in done.stdout
    assert "--replay divergence-1.json" in done.stderr
    suite = ElementTree.parse(tmp_path / "report.xml").find("testsuite")
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == ["Decrypt"]
    assert int(suite.get("skipped")) == len(suite.findall("testcase[skipped]")) > 0
    assert not (tmp_path / ".hypothesis").exists()

    for target, status in ((image, 1), ("host", 0)):
        options = "--replay", "divergence-1.json", "--json"
        again = pinfold("device", "difftest", target, *options, cwd=tmp_path)
        result = json.loads(again.stdout)
        assert (again.returncode, len(result["divergences"])) == (status, status)
        assert result["commands"] == 3


@pytest.mark.parametrize(
    ("bug", "found"),
    [
        ("a scalar for BLS", {"bls_sign": "result", "bls_prove_possession": "result"}),
        ("the next root kept", {"Activate": "state.keys.next_root.secret"}),
    ],
)
def test_a_fault_is_located(bug, found, tmp_path):
    divergences = difftest(with_bug(tmp_path, *BUGS[bug]), commands=1).divergences
    fields = {each.at: each.difference.field.partition(",")[0] for each in divergences}
    assert found.items() <= fields.items()
    assert all(len(each.case.steps) <= 7 for each in divergences)


def test_a_crash_is_a_divergence(tmp_path):
    image = with_bug(tmp_path, "membership.c", "    pf_decryptor_forget();", "__builtin_trap();")
    (found,) = difftest(image, commands=1).divergences
    assert (found.at, len(found.case.steps)) == ("Retire", 4)
    assert "has stopped, with signal SIG" in found.difference.got


def test_it_asks_before_it_wipes_a_device(bed, tmp_path):
    flash = blank_flash(tmp_path / "flash")
    with on_a_port(built("host-test"), flash) as port:
        with closing(SerialLink(port)) as link:
            Controls(link.exchange).load([bed.anchors[0].records[RECORD]])
        before = flash.read_bytes()
        done = pinfold("device", "difftest", port, "--commands", "1")
        assert (done.returncode, flash.read_bytes()) == (2, before)
        assert "holds keys, which the test will destroy; pass --wipe" in done.stderr
        done = pinfold("device", "difftest", port, "--commands", "1", "--wipe")
        assert done.returncode == 0
        assert "nothing here can switch it on" in done.stdout
        with closing(SerialLink(port)) as link:
            assert Controls(link.exchange).dump() == BLANK


def test_the_vectors_repeat_and_hold_every_grant_and_refusal(exported):
    cases = read_cases(exported)
    assert list(cases) == vectors()
    steps = [step for case in cases for step in case.steps]
    assert {s.name for s in steps if not s.refused} >= {k.__name__ for k in get_args(m.Request)}
    assert {s.check for s in steps} == {"", *(check.name for check in Check)}
    assert {s.refused for s in steps} >= {reason.words for reason in m.Reason if reason}


@pytest.mark.slow
def test_the_cortex_m4_gives_the_vectors(exported, tmp_path):
    cases = read_cases(exported)
    short = [type(case)(case.name, case.steps[: 2 if not case.script else 60]) for case in cases]
    (tmp_path / "short.json").write_text(to_json(short))
    built("qemu-test")
    outcome = difftest("qemu", replay=tmp_path / "short.json")
    assert (outcome.divergences, outcome.skipped) == ([], {})


def test_a_replay_holds_the_device_to_the_file(exported, tmp_path):
    assert not difftest(built("host-test"), replay=exported).divergences
    changed = json.loads(exported.read_text())
    changed["cases"][-1]["steps"][0]["reply"] = "01924001"
    (tmp_path / "changed.json").write_text(json.dumps(changed))
    (found,) = difftest(built("host-test"), replay=tmp_path / "changed.json").divergences
    assert found.difference.expected == "Refusal (malformed)"


@pytest.mark.parametrize(
    ("old", "new", "error", "words"),
    [
        ('"version": 1', '"version": 2', NewerFormat, "upgrade Pinfold"),
        ('"version": 1', '"version": 1.0', InputError, r"whole number, .* not 1\.0"),
        ('"version": 1', '"version": "1"', InputError, 'whole number, .* not "1"'),
        ('"name": "sha256"', '"name": "a\\nb"', InputError, "not printable"),
        ('"format"', '"formal"', InputError, "not a file of test cases"),
        ('"request": "9', '"request": "x', InputError, "not in hexadecimal"),
        ('"do": "primitive"', '"do": "dance"', InputError, "Invalid enum value"),
        ('"play": "join",\n      "w', '"play": "jion", "w', InputError, "mean join"),
    ],
)
def test_a_bad_file(exported, tmp_path, old, new, error, words):
    assert old in exported.read_text()
    (tmp_path / "bad.json").write_text(exported.read_text().replace(old, new, 1))
    with pytest.raises(error, match=words):
        difftest(built("host-test"), replay=tmp_path / "bad.json")


@pytest.mark.parametrize("flag", ["--save", "--junit"])
def test_no_file_is_replaced_unasked(flag, exported):
    done = pinfold("device", "difftest", "host", flag, exported)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "pass --force" in done.stderr


def test_a_case_may_have_any_printable_name(exported, tmp_path):
    case = replace(read_cases(exported)[0], name="naïve 文字")
    (tmp_path / "named.json").write_text(to_json([case]))
    assert read_cases(tmp_path / "named.json") == (case,)


@pytest.mark.parametrize(("write", "cuts"), [(1, 1), (10_000, 0)])
def test_only_a_power_cut_that_happens_is_counted(exported, tmp_path, write, cuts):
    steps = read_cases(exported)[-1].steps
    at = next(at for at, step in enumerate(steps) if step.state)
    case = Case("cut", (*steps[:at], replace(steps[at], cut=write)))
    (tmp_path / "cut.json").write_text(to_json([case]))
    outcome = difftest(built("host-test"), replay=tmp_path / "cut.json")
    assert (outcome.divergences, outcome.power_cuts) == ([], cuts)


def test_a_halt_in_the_wipe_is_one_divergence(tmp_path):
    image = with_bug(tmp_path, "store.c", "records);\n    erase(!current);", "records);")
    done = pinfold("device", "difftest", image, "--save", tmp_path / "saved.json")
    assert (done.returncode, done.stdout.count("Divergence at")) == (1, 1)
    assert "Divergence at the wipe" in done.stdout
    assert "CONTROL frames that load two empty records" in done.stdout
    assert difftest(image, replay=tmp_path / "saved.json").divergences
    assert not difftest(built("host-test"), replay=tmp_path / "saved.json").divergences


def test_a_skipped_check_is_explained():
    outcome = Outcome("host")
    with open_target(str(built("host-test"))) as target:
        note_gaps(Rig(target), outcome, whole=True)
    assert Check.WINDOW.meaning in outcome.skipped["failing WINDOW"]


def test_an_error_replaces_an_earlier_report(tmp_path):
    quitter, report = tmp_path / "quitter", tmp_path / "report.xml"
    quitter.write_text("#!/bin/sh\nexit 3\n")
    quitter.chmod(0o755)
    report.write_text("a pass")
    assert pinfold("device", "difftest", quitter, "--junit", report, "--force").returncode == 1
    (error,) = ElementTree.parse(report).findall("testsuite[@errors='1']/testcase/error")
    assert "exit status 3" in error.get("message")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("difftest host --save same --junit ./same", "its own file"),
        ("difftest host --timeout 1e10", "at most 86,400 seconds"),
        ("bench host --timeout 1e10", "at most 86,400 seconds"),
    ],
)
def test_bad_options(arguments, words, tmp_path):
    done = pinfold("device", *arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n"), os.listdir(tmp_path)) == (2, 1, [])
    assert words in done.stderr


@pytest.mark.parametrize("command", ["difftest", "bench"])
@pytest.mark.parametrize(("stop", "last"), [(signal.SIGTERM, ""), (signal.SIGINT, "interrupted\n")])
def test_a_stopped_run_leaves_no_folder(command, stop, last, tmp_path):
    mute, temporary = tmp_path / "mute", tmp_path / "temporary"
    mute.write_text("#!/bin/sh\nhead -c 1 >/dev/null; echo asked >&2; exec sleep 600\n")
    mute.chmod(0o755)
    temporary.mkdir()
    with subprocess.Popen(
        [sys.executable, "-m", "pinfold", "device", command, mute],
        env=os.environ | {"TMPDIR": str(temporary)},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline() == "asked\n"
        assert os.listdir(temporary)
        process.send_signal(stop)
        assert process.stderr.read().lstrip() == last
    assert (process.returncode, os.listdir(temporary)) == (128 + stop, [])
