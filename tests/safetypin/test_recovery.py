import pytest

from pinfold.errors import StoreDamaged, StoreRolledBack
from pinfold.primitives import bloom_encryption, location_hiding
from pinfold.safetypin import (
    BackupExpired,
    BackupSpent,
    GuessesSpent,
    TooFewHsms,
    UnknownUser,
    WrongPin,
)
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.provider.trees import PAGE
from pinfold.safetypin.provider_messages import LogAttempt
from pinfold.safetypin.testbed import Testbed, recover_bytes
from support import flip, tiny
from support.fleet import (
    cluster_of,
    die_at,
    envelope_of,
    guesses_used,
    intercept,
    logged_attempt,
    plug_in,
    state_of,
    unplug,
)


def _root_keys(bed):
    return [state_of(bed, hsm).keys for hsm in range(bed.parameters.hsms)]


def test_a_backup_comes_back_once(bed):
    cluster, before = cluster_of(bed, "alice", "0123"), _root_keys(bed)
    assert bed.recover("alice", "0123") == b"alice's data"
    assert {hsm for hsm, key in enumerate(_root_keys(bed)) if key != before[hsm]} == set(cluster)
    with pytest.raises(BackupSpent):
        bed.recover("alice", "0123")
    assert guesses_used(bed, "alice") == 1
    assert bed.recover("bob", "9876") == b"bob's data"
    assert not bed.vault.secrets


def test_the_hsms_refuse_a_second_recovery_even_if_the_provider_forgets_the_first(bed):
    bed.recover("alice", "0123")
    bed.store.write(dict.fromkeys(bed.store.keys("answers/")))
    with pytest.raises(BackupExpired, match="punctured"):
        bed.recover("alice", "0123")


def test_a_wrong_pin_costs_one_guess_and_punctures_nothing(bed):
    before = _root_keys(bed)
    for left, words in ((2, "2 guesses left"), (1, "1 guess left")):
        with pytest.raises(WrongPin, match=words) as raised:
            bed.recover("alice", "123")
        assert raised.value.guesses_left == left
    assert _root_keys(bed) == before
    assert bed.recover("alice", "0123") == b"alice's data"


def test_after_k_wrong_pins_the_right_one_is_refused(bed):
    for pin in ("1", "2", "3"):
        with pytest.raises(WrongPin):
            bed.recover("alice", pin)
    with pytest.raises(GuessesSpent):
        bed.recover("alice", "0123")
    assert bed.recover("bob", "9876") == b"bob's data"
    bed.backup("alice", "0123", b"a fresh start")
    assert bed.recover("alice", "0123") == b"a fresh start"


def test_an_unknown_user_is_named(bed):
    with pytest.raises(UnknownUser, match="'carol'"):
        bed.recover("carol", "0123")


def test_backing_up_again_adds_no_guesses_and_one_recovery_revokes_both(bed):
    older = bed.store.get("backup/alice"), dict(bed.blobs.blobs)
    first = envelope_of(bed, "alice")
    with pytest.raises(WrongPin):
        bed.recover("alice", "1")
    bed.backup("alice", "0123", b"newer")
    assert guesses_used(bed, "alice") == 1
    assert not set(first.outer.shares) & set(envelope_of(bed, "alice").outer.shares)
    assert len(bed.blobs.blobs) == 2
    assert bed.recover("alice", "0123") == b"newer"

    bed.store.write(dict.fromkeys(bed.store.keys("answers/")) | {"backup/alice": older[0]})
    bed.blobs.blobs |= older[1]
    with pytest.raises(BackupExpired, match="punctured"):
        bed.recover("alice", "0123")


def test_a_backup_after_a_recovery_elsewhere_takes_a_new_salt(bed):
    notes = dict(bed.vault.secrets)
    bed.recover("alice", "0123")
    bed.vault.secrets = notes
    bed.backup("alice", "0123", b"again")
    assert bed.recover("alice", "0123") == b"again"


def test_a_threshold_of_the_cluster_is_enough_but_does_not_revoke(bed):
    unplug(bed, cluster_of(bed, "alice", "0123")[:4])
    data, revocation = recover_bytes(bed.user("alice"), "0123")
    assert (data, revocation.punctured, revocation.complete) == (b"alice's data", 4, False)
    assert [bed.parameters.is_spent_by(count) for count in (4, 5)] == [False, True]
    assert [bed.parameters.is_revoked_by(count) for count in (5, 6)] == [False, True]  # 1 is stolen


def test_a_fleet_without_a_quorum_costs_no_guess(bed):
    unplug(bed, range(8))
    with pytest.raises(TooFewHsms, match="16 of 24 answer"):
        bed.recover("alice", "0123")
    assert guesses_used(bed, "alice") == 0
    plug_in(bed)
    assert bed.recover("alice", "0123") == b"alice's data"


def test_an_attempt_left_in_the_queue_does_not_use_up_the_next_backup():
    bed = Testbed(tiny(guesses=1))
    bed.backup("alice", "0123", b"old")
    intercept(bed, range(24), m.Audit, lambda *_: b"")
    with pytest.raises(TooFewHsms):
        bed.recover("alice", "0123")
    plug_in(bed)
    bed.backup("alice", "0123", b"new")
    assert bed.recover("alice", "0123") == b"new"


def test_a_reply_key_outlives_a_bad_round_one_once_the_hsms_have_punctured(bed, monkeypatch):
    Recovery(bed.user("alice"), b"0123").unlock()
    _lie(bed, monkeypatch, cluster_of(bed, "alice", "0123")[:3], location_hiding, "decrypt_share")
    with pytest.raises(WrongPin):
        bed.recover("alice", "0123")
    monkeypatch.undo()
    assert bed.recover("alice", "0123") == b"alice's data"


@pytest.mark.parametrize("kind", [m.Decrypt, m.Prepare, m.Commit])
def test_a_recovery_that_loses_its_cluster_resumes_for_free(bed, kind):
    intercept(bed, cluster_of(bed, "alice", "0123")[:5], kind, lambda *_: b"")
    with pytest.raises(TooFewHsms, match="costs no guess"):
        bed.recover("alice", "0123")
    plug_in(bed)
    assert bed.recover("bob", "9876") == b"bob's data"  # the log and the trees move on meanwhile
    assert bed.recover("alice", "0123") == b"alice's data"
    assert guesses_used(bed, "alice") == 1


def test_an_answer_lost_after_the_puncture_is_fetched_again(bed):
    def carry_out_and_lose(hsm, request):
        bed.hsms[hsm](m.REQUEST.encode(request))
        return b""

    intercept(bed, range(24), m.Commit, carry_out_and_lose)
    with pytest.raises(TooFewHsms):
        bed.recover("alice", "0123")
    plug_in(bed)
    assert bed.recover("bob", "9876") == b"bob's data"
    assert bed.recover("alice", "0123") == b"alice's data"


def test_a_typo_does_not_spoil_an_interrupted_recovery(bed):
    Recovery(bed.user("alice"), b"0123").unlock()
    with pytest.raises(WrongPin, match="cost no guess"):
        bed.recover("alice", "0124")
    assert bed.recover("alice", "0123") == b"alice's data"
    assert guesses_used(bed, "alice") == 1


@pytest.mark.parametrize(
    "kind", [m.GetReport, m.Propose, m.Audit, m.Accept, m.Decrypt, m.Prepare, m.Commit]
)
@pytest.mark.parametrize("garble", [lambda reply: b"\xff" * 9, flip], ids=["noise", "one bit"])
def test_garbage_from_half_the_cluster_is_survived(bed, kind, garble):
    def answer(hsm, request):
        return garble(bed.hsms[hsm](m.REQUEST.encode(request)))

    intercept(bed, cluster_of(bed, "alice", "0123")[:4], kind, answer)
    assert bed.recover("alice", "0123") == b"alice's data"


def _lie(bed, monkeypatch, hsms, module, name):
    """These HSMs use their real keys to send wrong shares."""
    honest, liars = getattr(module, name), [bed.hsms[hsm].meter for hsm in hsms]

    def share(engine, *arguments):
        return (
            flip(honest(engine, *arguments))
            if engine.meter in liars
            else honest(engine, *arguments)
        )

    monkeypatch.setattr(module, name, share)


@pytest.mark.parametrize(("offline", "lying"), [(0, 2), (2, 1)])
def test_wrong_shares_are_corrected_up_to_the_bound(bed, monkeypatch, offline, lying):
    cluster = cluster_of(bed, "alice", "0123")
    unplug(bed, cluster[lying : lying + offline])
    _lie(bed, monkeypatch, cluster[:lying], location_hiding, "decrypt_share")
    _lie(bed, monkeypatch, cluster[:lying], bloom_encryption, "decrypt")
    assert bed.recover("alice", "0123") == b"alice's data"


def test_past_the_bound_there_is_an_error_and_never_wrong_data(bed, monkeypatch):
    _lie(bed, monkeypatch, cluster_of(bed, "alice", "0123")[:3], bloom_encryption, "decrypt")
    with pytest.raises(TooFewHsms, match="wrong shares"):
        bed.recover("alice", "0123")


def test_a_right_pin_that_was_outvoted_is_retried_for_free(bed, monkeypatch):
    cluster = cluster_of(bed, "alice", "0123")
    unplug(bed, cluster[1:5])
    _lie(bed, monkeypatch, cluster[:1], location_hiding, "decrypt_share")
    with pytest.raises(WrongPin, match="retrying this PIN is free"):
        bed.recover("alice", "0123")
    plug_in(bed)
    assert bed.recover("alice", "0123") == b"alice's data"
    assert guesses_used(bed, "alice") == 1


def test_a_rolled_back_log_is_named_before_anything_is_spent(bed):
    old = dict(bed.store.blocks)
    bed.recover("bob", "9876")
    latest, bed.store.blocks = bed.store.blocks, old
    for action in (lambda: bed.recover("alice", "0123"), lambda: bed.backup("carol", "1", b"")):
        with pytest.raises(StoreRolledBack):
            action()
    bed.store.blocks = latest
    assert bed.recover("alice", "0123") == b"alice's data"


def test_damaged_trees_and_data_are_named_and_can_be_put_back(bed):
    roots = {name: bed.store.get(name) for name in (f"key/{h}/0/tree/1" for h in range(24))}
    pages = {name: PAGE.load(page) for name, page in roots.items()}
    bed.store.write({name: PAGE.encode(page | {1: flip(page[1])}) for name, page in pages.items()})
    with pytest.raises(StoreDamaged, match="key trees"):
        bed.recover("alice", "0123")
    bed.store.write(roots)

    good = dict(bed.blobs.blobs)
    for damage, words in ((flip, "fails its check"), (lambda blob: blob[1:], "bytes, not")):
        bed.blobs.blobs = {name: damage(blob) for name, blob in good.items()}
        with pytest.raises(StoreDamaged, match=words):
            bed.recover("alice", "0123")
    bed.blobs.blobs = good
    assert bed.recover("alice", "0123") == b"alice's data"
    assert guesses_used(bed, "alice") == 1


def test_an_attempt_that_another_device_overtook_is_not_resumed(bed):
    die_at(bed.client, LogAttempt, lambda: bed.recover("alice", "0123"))
    notes, bed.vault.secrets = bed.vault.secrets, {}
    logged_attempt(bed, "alice", "1111")
    bed.vault.secrets = notes
    assert bed.recover("alice", "0123") == b"alice's data"
    assert guesses_used(bed, "alice") == 2
