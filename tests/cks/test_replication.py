import random
from contextlib import suppress

import pytest

from pinfold.cks import BackedOff, Policy, PolicyRefused, WrongPassword
from pinfold.cks.testbed import Testbed
from pinfold.errors import Refused, ServiceUnavailable, StoreRolledBack
from support.cks import join, log_in, power_cut, signs


@pytest.fixture
def bed():
    return Testbed(instances=3)


def test_any_two_instances_have_every_key_and_the_whole_log(bed, alice):
    bed.machines[2].reachable = False
    key = alice.gen_key()
    bed.machines[2].reachable, bed.machines[0].reachable = True, False
    there = log_in(bed.store(2), "alice")
    assert signs(there, key)
    assert [each.operation for each in there.audit()] == ["create_user", "gen_key", "pksign"]
    assert len({bed.store(each).identity() for each in range(3)}) == 1


def test_guesses_are_not_multiplied(bed, alice):
    for instance, seconds in ((0, 1), (1, 2), (2, 4)):
        with pytest.raises(WrongPassword) as caught:
            bed.store(instance).account("alice", "guess").overview()
        assert caught.value.seconds == seconds
        with pytest.raises(BackedOff):
            bed.store(instance - 1).account("alice", "guess").overview()
        bed.wait(seconds)
        with pytest.raises((BackedOff, WrongPassword)):
            bed.store(instance - 1).account("nobody", "guess").overview()
        bed.wait(seconds)


def test_a_minority_says_nothing_of_a_password(bed, store, alice):
    bed.machines[1].reachable = bed.machines[2].reachable = False
    for account in (alice, store.account("alice", "guess")):
        with pytest.raises(ServiceUnavailable, match="needs 2 of its 3"):
            account.overview()
    bed.machines[1].reachable = True
    assert alice.overview().user == "alice"


def test_an_instance_that_is_rolled_back_has_no_vote(bed, alice, key):
    old = dict(bed.machines[1].disk.blocks)
    alice.sign(key, b"data")
    bed.machines[1].disk.blocks, bed.machines[2].reachable = old, False
    bed.machines[1].restart()
    with pytest.raises(ServiceUnavailable):
        alice.overview()
    with pytest.raises(StoreRolledBack):
        bed.store(1).identity()


def test_instances_meet_only_their_like(bed):
    stranger = Testbed(seed=1, instances=5).machines[0]
    bed.machines[0].peers[0] = stranger
    with pytest.raises(Refused, match="another number of peers"):
        bed.store().identity()
    bed.machines[1].peers[0] = bed.machines[2]
    with pytest.raises(Refused, match="3 different instances"):
        bed.store(1).identity()


def test_an_instance_of_another_store_cannot_speak_as_a_peer(bed, alice):
    other, heard = Testbed(seed=1, instances=3), []
    other.machines[0].services.send = lambda _, message: heard.append(message)
    with pytest.raises(ServiceUnavailable):
        join(other.store(), "mallory")
    assert {machine.peer(message) for machine in bed.machines for message in heard} == {b""}


@pytest.mark.parametrize("seed", range(12))
def test_faults_never_give_an_extra_use_or_lose_a_key(seed):
    choose = random.Random(seed)
    bed = Testbed(seed, instances=choose.choice([3, 3, 5]))
    limited = join(bed.store(), "alice").gen_key(policy=Policy(uses=6))
    doors = [log_in(bed.store(each), "alice") for each in range(len(bed.machines))]
    keys, signatures = [], 0
    for _ in range(40):
        for machine in bed.machines:
            machine.reachable = choose.random() < 0.7
        alice, victim = choose.choice(doors), choose.choice(bed.machines)
        with power_cut(victim, choose.randrange(24)), suppress(ServiceUnavailable, PolicyRefused):
            if choose.random() < 0.3:
                keys.append(alice.gen_key())
            else:
                signatures += bool(alice.sign(limited, b"data"))
    for machine in bed.machines:
        machine.reachable = True
    for alice in doors:
        assert all(key in alice.overview().keys for key in keys)
        logged = sum(e.operation == "pksign" and not e.refused for e in alice.audit(limited))
        assert 0 < signatures <= logged == 6 - alice.key(limited).policy.uses


def test_the_pages_of_two_transfers_do_not_mix(bed, alice):
    bed.machines[2].reachable = False
    alice.gen_key()
    sender, receiver = (bed.machines[each].host.enclave.program._ledger for each in (0, 2))
    one, other = (list(sender._pages(sender.state.promised, 0)) for _ in range(2))
    assert receiver._take(one[0])
    assert not receiver._take(other[1])
    assert all(map(receiver._take, other))


def test_a_host_cannot_pass_off_other_blocks_as_the_log(bed, alice, key):
    first, last = bed.machines[0], bed.machines[2]
    last.reachable = False
    alice.sign(key, b"data")
    last.reachable, junk = True, "audit/" + "0" * 8 + "f" * 24
    first.disk.blocks[junk] = b"junk"
    first.services.keys = lambda _: list(first.disk.blocks)
    alice.sign(key, b"data")
    assert junk not in last.disk.blocks
    assert not set(first.disk.blocks.values()) & set(map(last.disk.get, last.disk.keys("commit/")))


def test_a_promise_that_was_only_heard_of_outlasts_a_restart(bed, alice):
    first = bed.machines[0]
    first.reachable = False
    log_in(bed.store(1), "alice").overview()
    ledger = first.host.enclave.program._ledger
    assert not ledger.commit({}, {})
    first.restart()
    first.host.start()
    assert first.host.enclave.program._ledger.state.promised == ledger.state.promised
