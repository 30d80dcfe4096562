"""The files of planning, simulating, sweeping, measuring and differential testing."""

from dataclasses import fields

from pinfold.common.user_files import read_toml
from pinfold.hardware.registry import missing_for
from pinfold.models.device_file import read_device
from pinfold.models.fleet.scenario import Scenario
from pinfold.models.measuring.profile import ROWS, Profile, Reading
from pinfold.models.planner.goals import Goals
from pinfold.models.sweep.grid import read_grid
from pinfold.models.sweep.journal import Journal, key_of
from pinfold.models.sweep.subjects import SUBJECTS
from pinfold.safetypin.difftest import difftest
from pinfold.safetypin.difftest.host import Host
from pinfold.safetypin.difftest.plays import JOIN, perform
from pinfold.safetypin.difftest.primitives import FIXED_DICE, call_of
from pinfold.safetypin.difftest.scripts import last_epochs
from pinfold.safetypin.difftest.transcript import Case, read_cases, to_json
from pinfold.safetypin.difftest.trial import Trial
from stored.sample import Sample

WRITTEN = {
    "device.toml": """name = "My token"
price_usd = 35
multiplications_per_second = 80
[rates]
round_trip = 2278
""",
    "pins.csv": "pin,count\n123456,7000\n000000,2000\nother,91000\n",
    "goals.toml": """recoveries_per_year = 1e8
p99 = 5 min
device = "profile.toml"
pins = "pins.csv"
""",
    "scenario.toml": """version = 1
recoveries_per_year = 1e8
hsms = 400
device = "device.toml"
arrivals = "burst"
burst_factor = 5
epoch = "2 min"
""",
    "grid.toml": """model = "security"
[fixed]
hsms = 3100
[grid]
cluster = { from = 20, to = 40, step = 20 }
guesses = [1, 5]
[plot]
log_y = true
""",
}


def _grid(folder):
    return read_grid(read_toml(folder / "grid.toml"), SUBJECTS.__getitem__)


def make(folder):
    for name, text in WRITTEN.items():
        (folder / name).write_text(text)
    readings = [Reading(row, "measured", n, n - 0.5, n + 0.5, n) for n, row in enumerate(ROWS, 1)]
    origin = "pinfold", "invented rates", "none", "2020-09-13"
    (folder / "profile.toml").write_text(Profile("key", 20, "measured", *origin, readings).toml())
    grid, journal = _grid(folder), Journal(folder / "journal.jsonl")
    for point in grid.points():
        journal.add({key_of("security", grid.fixed | point): [point]})


def _given(kind, path):
    """Only the settings in the file, since a default may change."""
    settings = kind.of(given := read_toml(path))
    return {each.name: getattr(settings, each.name) for each in fields(kind) if each.name in given}


def look(folder):
    grid = _grid(folder)
    return {
        "devices": [read_device("", folder / name) for name in ("device.toml", "profile.toml")],
        "goals": _given(Goals, folder / "goals.toml"),
        "scenario": _given(Scenario, folder / "scenario.toml"),
        "grid": [grid.fixed, list(grid.points()), grid.plot],
        "journal": list(Journal(folder / "journal.jsonl").done.items()),
    }


def a_journal_grows(folder):
    (journal := Journal(folder / "journal.jsonl")).add({"later": [{"cluster": 60}]})
    assert Journal(folder / "journal.jsonl").done == journal.done
    assert len(journal.done) == 5


def make_transcript(folder):
    script, trial = last_epochs(), Trial()
    host = Host(script, trial)
    for move in script.moves:
        if move.play in (JOIN, "collect the log"):
            perform(host, move)
    cases = Case("sha256", (call_of("sha256", FIXED_DICE[0]),)), Case("a life", tuple(trial.steps))
    (folder / "cases.json").write_text(to_json([*cases, Case("a script", (), script)]))


def look_transcript(folder):
    cases = read_cases(folder / "cases.json")
    return {case.name: [[step.name for step in case.steps], case.script] for case in cases}


def the_cases_replay_on_the_firmware(folder):
    outcome = difftest("host", replay=folder / "cases.json")
    assert outcome.commands >= sum(len(case.steps) for case in read_cases(folder / "cases.json"))
    assert outcome.divergences == []


SAMPLES = (
    Sample("research", make, look, (a_journal_grows,)),
    Sample(
        "difftest",
        make_transcript,
        look_transcript,
        (the_cases_replay_on_the_firmware,),
        lambda: missing_for("firmware"),
    ),
)
