import pytest

from pinfold.cks import Policy, PolicyRefused, WrongPassword
from pinfold.errors import InputError
from support.cks import join, signs


def test_a_delegates_uses_run_out_and_count_against_the_key(alice, bob, key):
    alice.set_policy(key, Policy(uses=5))
    alice.delegate(key, "bob", Policy(uses=2))
    assert signs(bob, key)
    assert signs(bob, key)
    with pytest.raises(PolicyRefused, match="your delegation has no uses left"):
        bob.sign(key, b"data")
    assert alice.key(key).policy.uses == 3
    for reader in (alice, bob):
        seen = [(each.user, bool(each.refused)) for each in reader.audit(key, last=3)]
        assert seen == [("bob", False), ("bob", False), ("bob", True)]


def test_a_delegate_sees_nothing_of_other_users(store, alice, bob, key):
    carol = join(store, "carol")
    alice.delegate(key, ["bob", "carol"])
    carol.sign(key, b"data")
    assert list(bob.key(key).delegates) == ["bob"]
    assert bob.audit(key) == []


def test_a_delegation_lies_within_the_keys_policy(bed, alice, bob, key):
    alice.set_policy(key, Policy(operations="sign", expires=bed.time + 100, uses=5))
    for policy in (Policy(operations="decrypt"), Policy(expires=bed.time + 101), Policy(uses=6)):
        with pytest.raises(PolicyRefused):
            alice.delegate(key, "bob", policy)
    alice.delegate(key, "bob")
    assert signs(bob, key)
    bed.wait(100)
    with pytest.raises(PolicyRefused, match="the key's policy has expired"):
        bob.sign(key, b"data")


@pytest.mark.parametrize(
    "overreach",
    [
        lambda bob, key: bob.set_policy(key, Policy()),
        lambda bob, key: bob.delegate(key, "bob"),
        lambda bob, key: bob.undelegate(key, "carol"),
        lambda bob, key: bob.annotate(key, label="mine"),
        lambda bob, key: bob.lock(key, 2**34),
        lambda bob, key: bob.delete_key(key),
    ],
)
def test_a_delegate_manages_nothing(alice, bob, key, overreach):
    before = alice.delegate(key, "bob", Policy(uses=1))
    with pytest.raises(PolicyRefused, match="only a key's owner"):
        overreach(bob, key)
    assert alice.key(key) == before


def test_a_revoked_key_looks_like_a_missing_one(alice, bob, key):
    alice.delegate(key, "bob")
    alice.undelegate(key, "bob")
    for key_id in (key.key_id, "0" * 24):
        with pytest.raises(PolicyRefused, match=f"^no key {key_id} is delegated to you$"):
            bob.sign(key_id, b"data")
    assert bob.overview().keys == []


def test_one_unknown_name_stops_the_whole_delegation(alice, bob, key):
    with pytest.raises(InputError, match="no user 'carl'"):
        alice.delegate(key, ["bob", "carl"])
    assert alice.key(key).delegates == {}


def test_a_group_shares_its_keys_and_its_admins_manage_them(store, alice, bob):
    carol = join(store, "carol")
    alice.create_group("team")
    key = alice.gen_key(group="@team")
    alice.add_members("team", "bob", Policy(uses=1))
    alice.add_members("team", "carol", admin=True)
    assert signs(bob, key)
    with pytest.raises(PolicyRefused, match="your membership has no uses left"):
        bob.sign(key, b"data")
    with pytest.raises(PolicyRefused, match="no admin"):
        bob.add_members("team", "bob")
    assert [each.user for each in carol.audit(group="team", last=2)] == ["bob", "bob"]
    carol.delegate(key, "bob")
    carol.remove_members("team", "bob")
    assert (bob.overview().keys, bob.overview().groups) == ([], [])
    with pytest.raises(InputError, match="founder"):
        carol.remove_members("team", "alice")


def test_nobody_logs_in_as_a_group(store, alice):
    alice.create_group("team")
    with pytest.raises(InputError, match="only a group's name"):
        join(store, "@other")
    with pytest.raises(WrongPassword):
        store.reset_password("@team", "anything", "new")


def test_anyone_may_give_up_what_they_did_not_ask_for(alice, bob, key):
    alice.delegate(key, "bob")
    alice.create_group("team")
    alice.add_members("team", "bob")
    bob.undelegate(key, "bob")
    bob.remove_members("team", "bob")
    assert (bob.overview().keys, bob.overview().groups) == ([], [])
    assert alice.audit(group="team")[-1].user == "bob"
