"""`pinfold bench`, on benchmarks that take no time."""

import json

import pytest

from pinfold import bench
from pinfold.bench.figure import Figure
from pinfold.cli.bench import bench as command
from pinfold.errors import InputError


def lacking():
    raise InputError("it needs a package")


def interrupted():
    raise KeyboardInterrupt


def slow():
    yield Figure("a rate", 3, "a second").at_least(10)


def test_one_that_cannot_run_stops_no_other_unless_it_was_named(monkeypatch, capsys):
    monkeypatch.setattr(bench, "BENCHMARKS", {"lacking": lacking, "slow": slow})
    command(json=True)
    out, err = capsys.readouterr()
    assert [(row["benchmark"], row["met"]) for row in json.loads(out)] == [("slow", False)]
    assert "lacking was not run: it needs a package" in err
    with pytest.raises(InputError):
        command(["lacking"])


def test_results_are_printed_as_they_come(monkeypatch, capsys):
    monkeypatch.setattr(bench, "BENCHMARKS", {"slow": slow, "interrupted": interrupted})
    with pytest.raises(KeyboardInterrupt):
        command()
    assert "MISSED" in capsys.readouterr().out
