"""Each command runs in a process of its own."""

import json
import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from pinfold.bench import commands, computation, growth, load
from support import describe, make_folder, pinfold

TINY = ("--hsms", 24, "--cluster", 8, "--guesses", 2, "--slots", "2^6")


def safetypin(*arguments, **options):
    return pinfold("safetypin", *arguments, **options)


def _fails(done, status, words):
    assert (done.returncode, done.stdout) == (status, "")
    (line,) = done.stderr.splitlines()
    assert line.startswith("error: ")
    assert words in line


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").write_text("contents")
    assert "warning: weak parameters" in safetypin("init", "fleet", *TINY).stderr
    return tmp_path / "fleet"


@pytest.mark.parametrize(
    ("preset", "hsms"), [("small", 128), pytest.param("paper", 3100, marks=pytest.mark.slow)]
)
def test_a_folder_comes_back_once(tmp_path, preset, hsms):
    safetypin = partial(pinfold, "safetypin", fresh=True)
    fleet, source = tmp_path / "fleet", make_folder(tmp_path / "source")
    made = safetypin("init", fleet, "--preset", preset)
    assert (made.returncode, "warning" in made.stderr) == (0, False)
    assert safetypin("backup", fleet, source, "--user", "alice", pin="0123").returncode == 0
    done = safetypin(
        "recover", fleet, "--user", "alice", "--out", tmp_path / "out", "--json", pin="0123"
    )
    assert json.loads(done.stdout)["punctured"] == 40
    assert describe(tmp_path / "out") == describe(source)

    again = safetypin("recover", fleet, "--user", "alice", "--out", tmp_path / "again", pin="0123")
    _fails(again, 1, "spent")
    status = json.loads(safetypin("status", fleet, "--json").stdout)
    assert (status["online"], status["log_epoch"], status["key_generation"]) == (hsms, 1, 0)


def test_each_mistake_gets_its_own_line_and_status(fleet):
    recover = ("recover", fleet, "--out", "out", "--user")
    safetypin("backup", fleet, "file", "--user", "alice", pin="0123")
    _fails(safetypin(*recover, "bob", pin="0123"), 2, "unknown user")
    _fails(safetypin(*recover, "alice"), 2, "no PIN on standard input")
    _fails(safetypin(*recover, "alice", pin="0123".encode("utf-16")), 2, "not UTF-8")
    _fails(safetypin(*recover, "alice", pin="123"), 1, "wrong PIN: 1 guess left")
    refused = json.loads(safetypin(*recover, "alice", "--json", pin="1").stdout)
    assert (refused["error"], refused["guesses_left"]) == ("WrongPin", 0)
    _fails(safetypin(*recover, "alice", pin="0123"), 1, "no guesses left")
    assert "locked" in safetypin("status", fleet).stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("safetypin", "init", "new", "--hsms", 10), "does not fit"),
        (("safetypin", "init", "new", "--hsms", "many"), "not a whole number"),
        (("safetypin", "init", "new", "--backend", "abacus"), "unknown backend"),
        (("safetypin", "status", "no\nsuch"), "not a SafetyPin deployment"),
        (("safetypin", "recover", "new"), "--user"),
        (("reproduce", "--set", "cluster"), "NAME=VALUE"),
        (("bench", "keygne"), "did you mean keygen"),
    ],
)
def test_bad_usage_changes_nothing(tmp_path, arguments, words):
    _fails(pinfold(*arguments, cwd=tmp_path), 2, words)
    assert not list(tmp_path.iterdir())


def test_a_terminal_is_asked_twice_and_does_not_echo(fleet):
    def type_pins(*pins):
        master, slave = pty.openpty()
        command = [
            sys.executable,
            "-m",
            "pinfold",
            "safetypin",
            "backup",
            fleet,
            "file",
            "--user",
            "a",
        ]
        process = subprocess.Popen(
            command, stdin=slave, stdout=slave, stderr=slave, start_new_session=True
        )
        os.close(slave)
        screen = b""
        for prompt, pin in zip((b"PIN: ", b"PIN again: "), pins, strict=True):
            while not screen.endswith(prompt):
                screen += os.read(master, 1024)
            os.write(master, f"{pin}\n".encode())
        with suppress(OSError):  # which is how Linux says that the terminal has closed
            while chunk := os.read(master, 1024):
                screen += chunk
        os.close(master)
        assert b"4711" not in screen
        return process.wait(), screen.decode()

    status, screen = type_pins("4711", "4712")
    assert (status, "the two PINs differ" in screen) == (2, True)
    assert type_pins("4711", " 4711")[0] == 0
    typed = "\ufeff\u0664\u0667\u0661\u0661\r\n".encode()
    assert safetypin("recover", fleet, "--user", "a", "--out", "out", pin=typed).returncode == 0


def test_commands_at_once_take_turns(fleet, tmp_path):
    def run(*jobs):
        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(pool.map(lambda job: safetypin(*job, pin="1").returncode, jobs))

    assert run(*(("backup", fleet, "file", "--user", user) for user in "abc")) == [0, 0, 0]
    recoveries = [
        ("recover", fleet, "--user", user, "--out", f"out{i}") for i, user in enumerate("aabc")
    ]
    assert sorted(run(*recoveries)) == [0, 0, 0, 1]
    assert [path.read_text() for path in tmp_path.glob("out*")] == ["contents"] * 3


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pinfold", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "safetypin" in done.stdout
    assert not [name for name in ("numba", "matplotlib", "numpy", "py_ecc") if name in done.stderr]


@pytest.mark.slow
def test_benchmarks_report_a_target_and_a_baseline():
    runs = [list(computation.keygen(100)), list(commands.stream(size=10_000, repeats=1))]
    runs += [
        list(load.epoch(3, hsms=40)),
        list(load.clients(3, slots=64)),
        list(growth.log((100, 3000))),
    ]
    runs = [[vars(figure) for figure in run] for run in runs]
    for figures in [*runs, json.loads(pinfold("bench", "solokey", "--json", fresh=True).stdout)]:
        assert any(figure["what"].startswith("baseline") for figure in figures)
        assert any(figure["target"] and figure["met"] is not None for figure in figures)
