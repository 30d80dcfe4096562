import pytest

from pinfold.cks import (
    BackedOff,
    BadQuote,
    Policy,
    PolicyRefused,
    WrongPassword,
    channel,
    timestamps,
    verify_lock,
)
from pinfold.cks.enclave.algorithms import pkcs8
from pinfold.cks.testbed import MEASUREMENT, Testbed
from pinfold.errors import InputError, Refused, ServiceUnavailable
from pinfold.hardware.features import Clock
from support.cks import join, log_in, signs


def power_off(bed, machine, seconds):
    """As a TPM, whose clock counts its restarts and stands still between them."""
    restarts, stopped = machine.anchor.clock()
    bed.wait(seconds)
    start = bed.time
    machine.anchor.clock = lambda: Clock(restarts + 1, stopped + int(1000 * (bed.time - start)))
    machine.restart()


@pytest.mark.parametrize("step", [2, 50, 10**8])
def test_a_clock_that_steps_back_extends_no_delegation(bed, machine, alice, bob, key, step):
    alice.delegate(key, "bob", Policy(expires=bed.time + 100))
    bed.wait(99)
    assert signs(bob, key)
    machine.skew = -step
    bed.wait(1 if step > 2 else 0)
    with pytest.raises(PolicyRefused, match="clock has gone back"):
        bob.sign(key, b"data")
    assert signs(alice, key)
    alice.delegate(key, "bob", Policy(expires=bed.time + 100))
    assert signs(bob, key)


def test_many_small_steps_back_extend_nothing(bed, machine, alice, key):
    alice.set_policy(key, Policy(expires=bed.time + 100))
    machine.skew = -0.9
    assert signs(alice, key)
    machine.skew = -1.8
    with pytest.raises(PolicyRefused):
        alice.sign(key, b"data")


@pytest.mark.parametrize("wrong", ["store", "client"])
def test_a_slow_clock_on_either_side_makes_no_expiry_late(bed, machine, store, key, wrong):
    if wrong == "store":
        machine.skew = -(10**6)
    else:
        store._client().now = lambda: 0
    alice = log_in(store, "alice")
    alice.set_policy(key, Policy(expires=bed.time + 100))
    with pytest.raises(InputError, match="unlike yours"):
        alice.lock(key, bed.time + 100)
    bed.wait(99)
    assert signs(alice, key)
    bed.wait(1)
    with pytest.raises(PolicyRefused, match="has expired"):
        alice.sign(key, b"data")


@pytest.mark.parametrize("change", ["reboot", "leader"])
def test_idle_time_counts_whatever_the_host_then_says(change):
    bed = Testbed(instances=3)
    alice = join(bed.store(), "alice")
    expiring, locked = alice.gen_key(policy=Policy(expires=bed.time + 100)), alice.gen_key()
    alice.lock(locked, bed.time + 100)
    for machine in bed.machines:
        machine.services.wall_clock = lambda then=int(1000 * bed.time): then
    bed.wait(100)
    if change == "reboot":
        power_off(bed, bed.machines[0], 0)
    else:
        alice = log_in(bed.store(1), "alice")
    assert signs(alice, locked)
    with pytest.raises(PolicyRefused, match="expired"):
        alice.sign(expiring, b"data")


def test_the_hosts_word_ends_deadlines_but_no_wait(bed, machine, store, bob):
    alice = join(store, "alice", backoff=1000)
    expiring, locked = bob.gen_key(policy=Policy(expires=bed.time + 100)), bob.gen_key()
    bob.lock(locked, bed.time + 100)
    with pytest.raises(WrongPassword):
        store.account("alice", "guess").overview()
    power_off(bed, machine, 10**6)
    with pytest.raises(BackedOff):
        alice.overview()
    for key, why in ((expiring, "has expired"), (locked, "locked for 101 s more")):
        with pytest.raises(PolicyRefused, match=why):
            bob.sign(key, b"data")


class TestWithATimeServer:
    @pytest.fixture
    def bed(self):
        return Testbed(time_server=True)

    def test_time_passes_while_the_store_is_off(self, bed, machine, alice, key):
        alice.lock(key, bed.time + 100)
        power_off(bed, machine, 101)
        assert signs(alice, key)

    def test_the_hosts_clock_counts_for_nothing(self, bed, machine, alice, key):
        alice.set_policy(key, Policy(expires=bed.time + 100))
        power_off(bed, machine, 101)
        machine.skew = -101
        with pytest.raises(PolicyRefused, match="has expired"):
            alice.sign(key, b"data")

    @pytest.mark.parametrize("forgery", ["silence", "replay", "another key", "delay"])
    def test_a_deadline_is_in_doubt_without_a_true_answer(self, bed, machine, alice, key, forgery):
        dated, old = alice.gen_key(policy=Policy(expires=bed.time + 900)), bed.stamp(bytes(32))
        machine.services.ask_time = {
            "silence": lambda _: None,
            "replay": lambda _: old,
            "another key": lambda nonce: timestamps.stamp(
                channel.new_key(bed.rng), nonce, bed.time
            ),
            "delay": lambda nonce: (bed.stamp(nonce), bed.wait(11))[0],
        }[forgery]
        power_off(bed, machine, 1)
        with pytest.raises(PolicyRefused, match="may have expired"):
            alice.sign(dated, b"data")
        with pytest.raises(ServiceUnavailable):
            alice.lock(key, bed.time + 100)
        assert signs(alice, key)
        del machine.services.ask_time
        assert signs(alice, dated)


def test_a_lock_binds_everyone_and_only_grows(bed, alice, bob, key):
    alice.delegate(key, "bob")
    alice.lock(key, bed.time + 100)
    with pytest.raises(PolicyRefused, match="stays so"):
        alice.lock(key, bed.time + 50)
    alice.set_policy(key, Policy())
    bed.wait(99)
    for user in (alice, bob):
        with pytest.raises(PolicyRefused, match="locked until 2027"):
            user.sign(key, b"data")
    bed.wait(1)
    assert signs(bob, key)


def test_a_lock_is_proved_to_a_stranger(bed, store, alice, key):
    trusted = {"fingerprint": store.identity().fingerprint, "enclave": MEASUREMENT.hex()}
    alice.lock(key, bed.time + 100)
    proof = alice.prove_lock(key, "new words")
    found = verify_lock(proof, "new words", **trusted)
    assert (found.public_key_pem, found.seconds) == (key.public_key_pem, 100)
    with pytest.raises(Refused, match="another challenge"):
        verify_lock(proof, "other words", **trusted)
    with pytest.raises(BadQuote, match="another store"):
        verify_lock(proof, "new words", **trusted | {"fingerprint": "0" * 64})
    with pytest.raises(BadQuote, match="of something else"):
        verify_lock(bed.machines[0].host.attest(), "new words", **trusted)
    imported = alice.import_key(pkcs8(channel.new_key(bed.rng)))
    alice.lock(imported, bed.time + 100)
    with pytest.raises(Refused, match="a copy may exist"):
        verify_lock(alice.prove_lock(imported, "new words"), "new words", **trusted)
