import csv
import json

import pytest

from support import pinfold


def run(*arguments, cwd=None):
    done = pinfold("safetypin", *arguments, "--json", cwd=cwd)
    return done.returncode, json.loads(done.stdout, parse_constant=pytest.fail), done.stderr


def test_the_papers_fleet():
    for load in ("1e9", "1,000,000,000"):
        _, found, _ = run(
            "plan", "--recoveries-per-year", load, "--design", "paper", "--queue", "mm1"
        )
        assert found["hsms"] == pytest.approx(3037, rel=0.01)
        assert found["cost_usd"] == 20 * found["hsms"]


def test_a_plan_is_confirmed_and_drawn_and_replaces_no_file(tmp_path):
    (tmp_path / "goals.toml").write_text("recoveries_per_year = 1e7\np99 = 5\nf_live = 0.01")
    command = ["plan", "goals.toml", "--p99", "1 min", "--set", "guesses=3", "--frontier", "f.svg"]
    _, found, _ = run(*command, "--confirm", cwd=tmp_path)
    assert found["simulation"]["p99_s"] < found["p99_s"] < 60
    assert found["guess_chance"] == pytest.approx(3e-6)
    assert found["verdict"].endswith("is met.")
    assert "<svg" in (tmp_path / "f.svg").read_text()
    (tmp_path / "f.svg").unlink()
    status, _, said = run(*command, cwd=tmp_path)
    assert (status, said) == (2, "error: f.csv exists; choose another name, or pass --force\n")


def test_not_even_force_replaces_an_input(tmp_path):
    (tmp_path / "mine.csv").write_text("1234,5\n")
    status, _, said = run(
        "plan", "--pins", "mine.csv", "--frontier", "mine.png", "--force", cwd=tmp_path
    )
    assert (status, (tmp_path / "mine.csv").read_text()) == (2, "1234,5\n")
    assert "one of the inputs" in said


def test_a_simulation_writes_its_records_and_its_json_has_no_infinity(tmp_path):
    (tmp_path / "fleet.toml").write_text("recoveries_per_year = 1e7\nhsms = 64\nduration = '1 h'")
    files = ["--records", "r.csv", "--timeline", "t.csv"]
    _, found, _ = run(
        "simulate",
        "fleet.toml",
        "--set",
        "cool-down=0",
        "--set",
        "mix={ yubihsm2 = 0.5 }",
        "--set",
        "f_live=2%",
        *files,
        cwd=tmp_path,
    )
    records, steps = (
        list(csv.DictReader((tmp_path / f).read_text().splitlines())) for f in files[1::2]
    )
    assert found["arrived"] == len(records) == sum(int(step["arrived"]) for step in steps)
    assert (records[-1]["outcome"], records[-1]["latency_s"], found["p99_s"]) == (
        "in flight",
        "",
        None,
    )


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["plan", "--p99", "1"], "the smallest fix is p99 = "),
        (["plan", "--p99", "60", "--set", "p99=600"], "p99 is given twice"),
        (["plan", "--device", "solokeys"], "did you mean solokey?"),
        (["plan", "--pins", "nowhere.csv"], "nowhere.csv: No such file"),
        (["plan", "--frontier", "f.jpg"], "ends in .svg"),
        (["simulate", "--set", "hsms=1000"], "the fleet is overloaded"),
        (["simulate", "--records", "nowhere/r.csv"], "in a folder that exists"),
    ],
)
def test_bad_input_is_one_line(arguments, complaint, tmp_path):
    status, _, said = run(*arguments, cwd=tmp_path)
    assert (status, said.count("\n")) == (2, 1)
    assert complaint in said


@pytest.mark.parametrize("command", ["plan", "simulate"])
def test_inputs_are_listed(command):
    _, inputs, _ = run(command, "--list", "--set", "design=paper")
    assert {row["input"]: row["default"] for row in inputs}["generations"] == "1"
