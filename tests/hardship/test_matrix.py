"""Every command under every hardship, if PINFOLD_HARDSHIP=1. PINFOLD_MOMENTS makes it finer."""

import os
import pkgutil
from importlib import import_module

import pytest

import pinfold
from hardship import trials
from hardship.table import NOT_TRIED, ROWS
from hardship.worlds import SPELLINGS
from pinfold.larch.warmup import warm_up
from support.commands import commands

WANTED = os.environ.get("PINFOLD_HARDSHIP")
MOMENTS = int(os.environ.get("PINFOLD_MOMENTS", "3"))
USUAL, *OTHER_SPELLINGS = SPELLINGS
HARDSHIPS = [*OTHER_SPELLINGS, "full-output", "closed-output", "read-only", "full-disk", "ctrl-c"]


def test_every_command_is_tried_or_has_a_reason():
    assert commands().keys() == {row.name for row in ROWS} | NOT_TRIED.keys()


@pytest.fixture(scope="module")
def usual_runs():
    """Each row's, once it is needed. What commands share is loaded first, for all the forks."""
    for module in pkgutil.walk_packages(pinfold.__path__, "pinfold."):
        if not module.name.endswith("__main__") and ".teaching" not in module.name:
            import_module(module.name)
    warm_up()
    return {}


def cases():
    for row in ROWS if WANTED else ROWS[:1]:
        for hardship in HARDSHIPS:
            if hardship not in row.spared:
                name = "-".join(f"{row.name} {row.note} {hardship}".split())
                yield pytest.param(row, hardship, id=name)


@pytest.mark.skipif(not WANTED, reason="PINFOLD_HARDSHIP=1 runs these")
@pytest.mark.parametrize(("row", "hardship"), list(cases()))
def test_a_command_bears_a_hardship(row, hardship, disk, copies, full_file, usual_runs):
    trial = trials.Trial(row, hardship if hardship in SPELLINGS else USUAL, disk, copies)
    if hardship in SPELLINGS:
        trials.odd_paths(trial)
    elif hardship.endswith("output"):
        trials.lost_output(trial, hardship == "full-output" and full_file)
    elif hardship == "read-only":
        trials.read_only(trial)
    else:
        usual = usual_runs[row.line] = usual_runs.get(row.line) or trials.measure(trial)
        steps = sorted({-(-usual.steps * n // (MOMENTS + 1)) for n in range(MOMENTS + 1)})
        if hardship == "full-disk":
            trials.full_disk(trial, steps)
        else:
            trials.ctrl_c(trial, [usual.seconds / 2, *steps[1:]])
