import pytest

from pinfold.cks import BackedOff, CodeNeeded, WrongPassword
from pinfold.errors import InputError, Refused
from support.cks import SECRET, code_at, join, log_in, signs


def refusal(account):
    with pytest.raises((WrongPassword, BackedOff)) as caught:
        account.overview()
    return type(caught.value), caught.value.seconds, str(caught.value)


def test_the_back_off_doubles_and_a_right_password_ends_it(bed, store):
    alice, thief = join(store, "alice", backoff=10), store.account("alice", "guess")
    for seconds in (10, 20, 40):
        assert refusal(thief)[:2] == (WrongPassword, seconds)
        bed.wait(seconds - 1)
        assert refusal(alice)[:2] == (BackedOff, 1)
        bed.wait(1)
    assert [each.refused for each in alice.audit(last=3)] == ["wrong password"] * 3
    assert refusal(thief)[:2] == (WrongPassword, 10)


def test_an_unknown_user_and_a_wrong_password_look_the_same(bed, store, alice):
    known, unknown = store.account("alice", "guess"), store.account("nobody", "guess")
    for seconds in (0, 1, 1, 1, 4, 0):
        assert refusal(known) == refusal(unknown)
        bed.wait(seconds)


def test_a_patient_client_waits_out_a_short_back_off(bed, store, alice):
    refusal(store.account("alice", "guess"))
    store._client().patience, start = 2, bed.time
    assert alice.overview().user == "alice"
    assert bed.time == start + 1


def test_a_reset_shuts_out_a_thief_even_during_a_back_off(bed, store, alice, key):
    alice.add_password("thief's", "stolen")
    alice.enable_second_factor(SECRET, code_at(bed.time))
    refusal(store.account("alice", "guess"))
    new = store.reset_password("alice", "alice's reset", "new", new_reset_password="newer")
    assert signs(new, key)
    assert (new.overview().passwords, new.overview().second_factor) == (["main"], False)
    assert refusal(store.account("alice", "stolen"))[0] is WrongPassword
    with pytest.raises(WrongPassword):
        store.reset_password("alice", "alice's reset", "again")
    with pytest.raises(BackedOff):
        store.reset_password("alice", "newer", "again")


def test_the_two_passwords_do_not_stand_for_each_other(store, alice):
    assert refusal(store.account("alice", "alice's reset"))[0] is WrongPassword
    with pytest.raises(WrongPassword):
        store.reset_password("alice", "alice's password", "new")
    with pytest.raises(InputError, match="must differ"):
        store.create_user("bob", "same", "same")


def test_a_name_is_taken_once_however_it_is_spelt(store):
    store.create_user("Zo\u00eb", "\uff11\uff12 x", "reset")
    assert store.account(" Zoe\u0308", "12 x\n").overview().user == "Zo\u00eb"
    with pytest.raises(InputError, match="is taken"):
        store.create_user("Zoe\u0308", "other", "reset")


def test_a_closed_store_takes_no_new_user(machine, store, alice):
    machine.host.closed = True
    with pytest.raises(Refused, match="no new users"):
        join(store, "bob")
    assert alice.overview().user == "alice"


def test_each_password_is_named_in_the_log_and_can_be_removed(store, alice, key):
    alice.add_password("phone", "another")
    phone = store.account("alice", "another")
    phone.sign(key, b"data")
    assert alice.audit(last=1)[0].password == "phone"
    with pytest.raises(InputError, match="cannot remove itself"):
        phone.remove_password("phone")
    alice.remove_password("phone")
    assert refusal(phone)[0] is WrongPassword


def test_a_code_works_once_and_lets_its_session_in_for_a_while(bed, store, alice, key):
    with pytest.raises(InputError, match="not the new secret's code"):
        alice.enable_second_factor(SECRET, code_at(0))
    alice.enable_second_factor(SECRET, code_at(bed.time))
    with pytest.raises(CodeNeeded):
        log_in(store, "alice").overview()
    bed.wait(30)
    laptop = log_in(store, "alice", code=code_at(bed.time))
    assert signs(laptop, key)
    assert refusal(log_in(store, "alice", code=code_at(bed.time)))[0] is WrongPassword
    bed.wait(899)
    assert signs(laptop, key)
    bed.wait(1)
    with pytest.raises(CodeNeeded):
        laptop.overview()
    log_in(store, "alice", code=lambda: code_at(bed.time)).disable_second_factor()
    assert signs(laptop, key)


def test_the_right_password_does_not_end_the_back_off_of_wrong_codes(bed, store, alice):
    alice.enable_second_factor(SECRET, code_at(bed.time))
    for seconds in (1, 2, 4):
        assert refusal(log_in(store, "alice", code=lambda: code_at(0)))[1] == seconds
        bed.wait(seconds)


def test_adding_a_guess_does_not_show_that_it_is_another_password(store, alice):
    alice.add_password("guess", "alice's password")
    with pytest.raises(InputError, match="cannot remove itself"):
        alice.remove_password("guess")
    assert alice.audit(last=1)[0].password == "guess"
