import pytest

from pinfold.engines.meter import Op
from pinfold.safetypin import BackupExpired, WrongPin
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import provider_messages as to_provider
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.hsm.state import RECORD
from pinfold.safetypin.provider.standing import standings
from pinfold.safetypin.testbed import Testbed, recover_bytes
from support import tiny
from support.fleet import (
    Liar,
    cluster_of,
    envelope_of,
    guesses_used,
    intercept,
    plug_in,
    state_of,
    thief_opens,
    unplug,
)


@pytest.fixture(params=[False, True], ids=["eager", "lazy"])
def bed(request):
    bed = Testbed(tiny(hsms=12, lazy=request.param))
    bed.backup("alice", "0123", b"old")
    return bed


def _outlook(bed, user="alice"):
    return standings(bed.provider, [user])[user].outlook


def _deleted(bed, hsm):
    return {key.number: key.deleted for key in bed.provider.keyrings[hsm].kept}


def test_a_backup_outlasts_one_rotation_and_is_told_so(bed):
    fresh = _outlook(bed)
    bed.provider.rotate()
    assert (fresh.rotations, _outlook(bed).rotations) == (1, 0)
    assert (fresh.recoveries, _outlook(bed).recoveries) == (19, 9)  # 6.4 punctures a key, 12 of 8
    assert bed.recover("alice", "0123") == b"old"


def test_after_two_it_is_gone_for_everyone_and_costs_no_guess(bed):
    old_store = bed.copy("old").store
    bed.provider.rotate()
    assert thief_opens(bed, envelope_of(bed, "alice"), "0123", old_stores=[old_store])
    bed.provider.rotate()
    assert not thief_opens(bed, envelope_of(bed, "alice"), "0123", old_stores=[old_store])
    with pytest.raises(BackupExpired):
        bed.recover("alice", "0123")
    assert guesses_used(bed, "alice") == 0
    assert not bed.store.keys("key/0/0/")


def test_renewing_keeps_a_backup_and_gives_no_guess(bed):
    with pytest.raises(WrongPin):
        bed.recover("alice", "1")
    for _ in range(3):
        bed.provider.rotate()
        bed.backup("alice", "0123", b"new")
    assert guesses_used(bed, "alice") == 1
    assert bed.recover("alice", "0123") == b"new"


@pytest.mark.parametrize("served", ["older", "newer"])
def test_a_recovery_punctures_every_generation_of_its_series(bed, served):
    older, before = envelope_of(bed, "alice"), bed.copy("before")
    bed.provider.rotate()
    bed.backup("alice", "0123", b"new")
    newer = envelope_of(bed, "alice")
    if served == "older":
        bed.store.write({"backup/alice": before.store.get("backup/alice")})
        bed.blobs.blobs |= before.blobs.blobs
    assert all(thief_opens(bed, sealed, "0123") for sealed in (older, newer))
    assert recover_bytes(bed.user("alice"), "0123")[1].complete
    assert not any(thief_opens(bed, s, "0123", old_stores=[before.store]) for s in (older, newer))


def test_but_none_from_before_it_began(bed):
    bed.provider.rotate()
    bed.backup("bob", "1", b"data")
    hsm = cluster_of(bed, "bob", "1")[0]
    bed.recover("bob", "1")
    assert _deleted(bed, hsm) == {0: 0, 1: 5}


def test_an_hsm_that_spares_an_older_generation_does_not_count_as_punctured(bed):
    bed.provider.rotate()
    bed.backup("alice", "0123", b"new")

    def spare(request):
        orders = tuple(m.Order(1, order.generation, order.ciphertext) for order in request.orders)
        return liar.truth(type(request)(request.user, request.claims, orders))

    liar = Liar(bed.client, {to_provider.RoundTwo: spare, to_provider.Revoke: spare})
    data, revocation = recover_bytes(bed.user("alice"), "0123")
    assert (data, revocation.punctured, revocation.complete) == (b"new", 0, False)


def test_only_rotated_keys_are_fetched_again(bed):
    def fetched():
        bed.client.engine.meter.take()
        bed.backup("alice", "0123", b"")
        return bed.client.engine.meter.take()["slot_keys"][Op.BYTES_IN]

    unchanged = fetched()
    bed.provider.rotation.order(range(6))
    bed.provider.rotation.finish(range(6))
    bed.provider.rotation.close_order()
    half = fetched() - unchanged
    bed.provider.rotate()
    assert unchanged < 50
    assert fetched() - unchanged == pytest.approx(2 * half, rel=0.01)


def test_an_hsm_that_was_away_rotates_on_its_return(bed):
    unplug(bed, [3])
    assert bed.provider.rotate() == [3]
    plug_in(bed)
    bed.provider.resume()
    bed.provider.tend()
    assert {state_of(bed, hsm).keys.next_generation for hsm in range(12)} == {2}


def test_an_interrupted_rotation_is_finished_and_not_repeated(bed):
    def stop(*_):
        raise KeyboardInterrupt

    intercept(bed, [7], m.Activate, stop)
    with pytest.raises(KeyboardInterrupt):
        bed.provider.rotate()
    plug_in(bed)
    bed.provider.rotate()
    assert {state_of(bed, hsm).keys.next_generation for hsm in range(12)} == {2}
    assert bed.recover("alice", "0123") == b"old"


def test_an_hsm_serves_between_slices_and_keeps_them_across_a_power_cut():
    bed = Testbed(tiny(hsms=2, cluster=2, threshold=2, slots=1024))
    bed.provider.rotation.order([0, 1])
    for slices in range(1, 4):
        bed = bed.copy(f"after power cut {slices}")
        bed.backup("alice", "1", b"data")
        assert bed.recover("alice", "1") == b"data"  # which is followed by one slice
        assert bed.provider.keyrings[0].slices == slices
    bed.provider.tend()
    bed.backup("alice", "1", b"data")
    assert bed.recover("alice", "1") == b"data"
    assert _deleted(bed, 0)[1] == 5


def test_the_next_key_is_made_twice_as_fast_as_the_newest_fills():
    bed = Testbed(tiny(hsms=1, cluster=1, slots=1024, slice_slots=16))
    for number in range(12):
        bed.backup(f"user {number}", "1", b"data")
        bed.recover(f"user {number}", "1")
        while bed.provider.due():
            bed.provider.tend()
        ring = bed.provider.keyrings[0]
        assert 0 < ring.slices == int(2 * ring.fill(bed.parameters) * 1024 / 16)


def test_a_fleet_rotates_by_itself_for_many_lives_of_a_key(bed):
    for number in range(40):
        if _outlook(bed).rotations < 1:
            bed.backup("alice", "0123", b"renewed")
        bed.backup(f"user {number}", "1", b"data")
        assert bed.recover(f"user {number}", "1") == b"data"
    assert min(state_of(bed, hsm).keys.next_generation for hsm in range(12)) >= 3
    assert max(len(anchor.read(RECORD)) for anchor in bed.anchors) < 700
    assert bed.recover("alice", "0123") == b"renewed"


def test_shares_that_were_given_outlast_any_rotation(bed):
    Recovery(bed.user("alice"), b"0123").unlock()
    for _ in range(2):
        bed.provider.rotate()
    assert bed.recover("alice", "0123") == b"old"
