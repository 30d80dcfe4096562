import pytest

from pinfold.cks import BadQuote, Policy, PolicyRefused, WrongPassword
from pinfold.cks import messages as m
from pinfold.cks.client import stretch
from pinfold.cks.testbed import MEASUREMENT, Testbed
from pinfold.errors import InputError
from support.cks import join, power_cut, signs


@pytest.fixture
def new():
    return Testbed(seed=1)


@pytest.fixture
def there(new):
    return join(new.store(), "ally")


def test_keys_move_with_their_policies_and_locked_ones_stay(bed, alice, bob, key, there):
    alice.set_policy(key, Policy(uses=3))
    alice.delegate(key, "bob")
    locked = alice.lock(alice.gen_key(), bed.time + 100)
    (moved,) = alice.migrate(there, "alice's reset")
    assert (moved.public_key_pem, moved.label) == (key.public_key_pem, "work")
    assert (moved.origin, moved.policy, moved.delegates) == ("migrated", Policy(uses=3), {})
    assert signs(there, moved)
    assert alice.overview().keys == [locked]
    assert "to the store" in alice.audit(key)[-2].detail


def test_a_stolen_password_moves_nothing(alice, key, there):
    with pytest.raises(WrongPassword):
        alice.migrate(there, "alice's password")
    assert (alice.overview().keys, there.overview().keys) == ([key], [])


def test_only_its_founder_moves_a_groups_keys(alice, bob, there):
    alice.create_group("team")
    alice.add_members("team", "bob", admin=True)
    bob.gen_key(group="team")
    there.create_group("team")
    with pytest.raises(PolicyRefused, match="only its founder"):
        bob.migrate(there, "bob's reset", group="team")
    assert [key.owner for key in alice.migrate(there, "alice's reset", group="team")] == ["@team"]


@pytest.mark.parametrize("step", range(0, 20, 3))
@pytest.mark.parametrize("side", ["old", "new"])
def test_a_cut_migration_is_finished_by_running_it_again(machine, alice, new, there, side, step):
    keys = [alice.gen_key(label=label) for label in "ab"]
    with power_cut(machine if side == "old" else new.machines[0], step):
        alice.migrate(there, "alice's reset")
    alice.migrate(there, "alice's reset")
    assert [key.public_key_pem for key in there.overview().keys] == [k.public_key_pem for k in keys]
    assert not alice.overview().keys


def test_a_parcel_is_only_for_the_enclave_and_user_that_were_named(bed, alice, key, new, there):
    evidence, fingerprint = new.machines[0].host.attest(), new.store().identity().fingerprint
    client, login = bed.client(), m.Login("alice", stretch("alice", b"alice's reset", 1))
    for wrong in ((b"\1" * 32, fingerprint), (MEASUREMENT, "0" * 64)):
        with pytest.raises(BadQuote, match="not the one that you authorised"):
            client.ask(login, m.Leave(evidence, *wrong, "ally"), m.Parcel)
    parcel = client.ask(login, m.Leave(evidence, MEASUREMENT, fingerprint, "ally"), m.Parcel)
    for other in (join(new.store(), "mallory"), join(Testbed(seed=2).store(), "ally")):
        with pytest.raises(InputError, match="not for this user and enclave"):
            other._ask(m.Arrive(parcel.sealed), m.Keys)
