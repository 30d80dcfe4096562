"""A restart, a crash or a restored copy gives nothing back, and a crash locks nothing."""

from itertools import count

import pytest

from pinfold.cks import BackedOff, Policy, PolicyRefused, WrongPassword
from pinfold.cks.testbed import Testbed
from pinfold.errors import Refused, StoreDamaged, StoreRolledBack
from pinfold.hardware.enclave import journal
from support import flip
from support.cks import join, log_in, power_cut, signs


@pytest.fixture(params=["appended", "snapshots"])
def journalling(request, monkeypatch):
    if request.param == "snapshots":
        monkeypatch.setattr(journal, "_LEAST_DEBT", 0)
        monkeypatch.setattr(journal, "_PAGE", 100)


def test_a_restart_gives_back_no_guess_no_use_and_no_delegation(journalling, machine, store):
    alice, bob = join(store, "alice"), join(store, "bob")
    spent, revoked = alice.gen_key(policy=Policy(uses=1)), alice.gen_key()
    alice.sign(spent, b"data")
    alice.delegate(revoked, "bob")
    alice.undelegate(revoked, "bob")
    machine.restart()
    for user, key in ((alice, spent), (bob, revoked)):
        with pytest.raises(PolicyRefused):
            user.sign(key, b"data")
    for error in (WrongPassword, BackedOff):
        with pytest.raises(error):
            store.account("alice", "guess").overview()
        machine.restart()


def test_a_restored_copy_is_refused_and_the_latest_still_opens(journalling, machine, alice, key):
    old = dict(machine.disk.blocks)
    alice.sign(key, b"data")
    latest, machine.disk.blocks = machine.disk.blocks, old
    machine.restart()
    with pytest.raises(StoreRolledBack, match="latest copy"):
        alice.overview()
    machine.disk.blocks = latest
    assert signs(alice, key)


def test_an_old_commit_does_not_open_under_a_new_name(machine, alice, key):
    *_, older, latest = machine.disk.keys("commit/")
    machine.disk.blocks[latest] = machine.disk.blocks[older]
    machine.restart()
    with pytest.raises(StoreDamaged):
        alice.overview()


def test_another_enclave_cannot_unseal_the_store(machine, alice, key):
    own, machine.measurement = machine.measurement, b"\1" * 32
    machine.restart()
    with pytest.raises(StoreDamaged, match="another enclave's"):
        machine.host.start()
    machine.measurement = own
    assert signs(alice, key)


@pytest.mark.parametrize("harm", [flip, lambda _: None], ids=["altered", "dropped"])
def test_no_block_is_harmed_unseen(journalling, harm):
    def prepared():
        bed = Testbed()
        alice = join(bed.store(), "alice")
        alice.sign(alice.gen_key(), b"data")
        return bed.machines[0], alice

    for name in prepared()[0].disk.blocks:
        machine, alice = prepared()
        machine.disk.write({name: harm(machine.disk.get(name))})
        machine.restart()
        with pytest.raises((StoreDamaged, StoreRolledBack)):
            alice.audit()


def test_power_cuts_in_a_commit_and_in_the_restart_lose_no_acknowledged_key(journalling):
    for first in count():
        for second in range(8):
            bed = Testbed()
            alice, machine = join(bed.store(), "alice"), bed.machines[0]
            keys = [alice.gen_key()]
            with power_cut(machine, first) as steps:
                keys.append(alice.gen_key())
            with power_cut(machine, second):
                keys.append(alice.gen_key())
            assert all(signs(alice, key) for key in keys)
            made = [each.key_id for each in alice.audit() if each.operation == "gen_key"]
            assert made == [key.key_id for key in alice.overview().keys]
        if "cut" not in steps:
            break
    assert first >= 4


@pytest.mark.parametrize("step", [2, 3])
def test_a_guess_counts_once_it_is_checked_whatever_the_host_then_drops(
    machine, store, alice, step
):
    with power_cut(machine, step) as steps:
        store.account("alice", "guess").overview()
    assert steps[:2] == ["write", "increment"]
    with pytest.raises(BackedOff):
        alice.overview()


def test_a_commit_that_a_crash_left_behind_cannot_take_the_place_of_a_guess(machine, store, alice):
    with power_cut(machine, 3):
        alice.overview()
    stray = dict(machine.disk.blocks)
    machine.host.start()
    with power_cut(machine, 2):
        store.account("alice", "guess").overview()
    machine.disk.blocks = stray
    with pytest.raises(StoreRolledBack):
        alice.overview()


def test_two_enclaves_on_one_anchor_cannot_both_go_on(machine, alice, key):
    machine.launch().call("initialize")
    with pytest.raises(Refused, match="another enclave has been started"):
        alice.sign(key, b"data")


def test_an_enclave_answers_nothing_after_a_failure(machine, store, alice):
    enclave = machine.host.enclave
    with power_cut(machine, 3):
        log_in(store, "alice").gen_key()
    with pytest.raises(Refused, match="enclave is stopped"):
        enclave.call("attest")
