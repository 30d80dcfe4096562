"""`make soak` runs PINFOLD_SCHEDULES schedules of the first test, in PINFOLD_SHARDS parts."""

import os
from itertools import count

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import run_state_machine_as_test

from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.hsm.checks import Check
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.lab.careless import careless
from simulation.machine import Machine, Simulation
from simulation.world import Faults
from support import SLOW, slow

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.safetypin.RosterChurn")

BROKEN_PROMISE = (
    "two values for one identifier|more than K attempts|more attempts than all|many guesses"
    "|no auditor saw it|no client or auditor would|a revoked backup opens|a backup was lost"
    "|a receipt hides"
)
SCHEDULES = int(os.environ.get("PINFOLD_SCHEDULES", 100 if SLOW else 30))
SHARDS = int(os.environ.get("PINFOLD_SHARDS", 1))
CHECKS = [slow(each) if each is Check.WHOLE_KEY else each for each in Check]  # it takes long to hit


def _run(machine, number, schedules, **options):
    limits = settings(
        max_examples=schedules,
        stateful_step_count=12,
        deadline=None,
        database=None,
        derandomize=False,
        suppress_health_check=list(HealthCheck),
        report_multiple_bugs=False,
        **options,
    )
    run_state_machine_as_test(seed(number)(machine), settings=limits)


@pytest.mark.parametrize("shard", range(SHARDS))
def test_seeded_fault_schedules(shard):
    before = Machine.schedules
    _run(type("Shard", (Machine,), {}), shard, SCHEDULES // SHARDS)
    assert Machine.schedules - before >= SCHEDULES // SHARDS


def _thorough(device):
    return type("Thorough", (Machine,), {"device": device, "tries_every_cheat": True})


@pytest.mark.slow
def test_every_cheat_fails_against_hsms_that_make_every_check():
    _run(_thorough(Device), 0, 4)


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.name)
def test_the_machine_fails_without_each_check(check):
    with pytest.raises(AssertionError, match=BROKEN_PROMISE):
        _run(_thorough(careless(check)), 0, 50, phases=[Phase.generate])


STEPS = {
    "backup": lambda sim, faults: sim.backup(
        "alice", "phone", "1", incremental=True, faults=faults
    ),
    "recover": lambda sim, faults: sim.recover("alice", "phone", escrow=True, faults=faults),
    "change-pin": lambda sim, faults: sim.change_pin("alice", "phone", faults=faults),
    "rotate": lambda sim, faults: sim.operate(lambda provider: provider.rotate(), faults),
    "collect": lambda sim, faults: sim.operate(lambda provider: provider.collect(), faults),
    "join": lambda sim, faults: sim.change_roster(faults, join=1),
    "leave": lambda sim, faults: sim.change_roster(faults, leave=[0]),
}


@pytest.mark.parametrize("step", STEPS)
def test_a_crash_at_every_write_loses_no_backup_and_no_guess(step):
    for write in count():
        sim = Simulation(lazy=step != "rotate")
        sim.backup("alice", "phone", "1", Wishes(guesses=1), incremental=True)
        STEPS[step](sim, Faults(crash_at=write))
        sim.check_safety()
        delivered = sim.stored("alice") in sim.model.delivered
        assert delivered or sim.check_opens("alice", "phone")
        if sim.world.boots == 1:
            break
    assert write > 5
