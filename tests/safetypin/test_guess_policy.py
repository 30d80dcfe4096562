"""Guesses in total or by period, and what must not add to them."""

import pytest

from pinfold.errors import Conflict, InputError, Refused
from pinfold.safetypin import AttemptPending, GuessesSpent, WrongPin
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import provider_messages as to_provider
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.testbed import Testbed, recover_bytes
from support import tiny
from support.fleet import (
    Liar,
    ask,
    cluster_of,
    envelope_of,
    guesses_used,
    series_of,
    thief_opens,
)


@pytest.fixture
def monthly():
    bed = Testbed(tiny(guesses=2, collections=3, lazy=True))
    bed.backup("alice", "0123", b"data")
    return bed


def _guess_wrong(bed, times):
    for pin in range(times):
        with pytest.raises(WrongPin):
            bed.recover("alice", str(pin))


def _hsms_collect(bed):
    rogue = Rogue(bed)
    update = rogue.update(period=bed.provider.log.tip().head.period + 1, new=bytes(32))
    return ask(bed, 0, m.Propose(update)) != m.Refusal(m.Reason.NO_COLLECTIONS)


def test_guesses_in_total_are_never_given_back(bed):
    _guess_wrong(bed, 3)
    with pytest.raises(Refused, match="in total"):
        bed.provider.collect()
    assert not _hsms_collect(bed)
    with pytest.raises(GuessesSpent) as raised:
        bed.recover("alice", "0123")
    assert not raised.value.retry


def test_each_collection_gives_them_back_a_bounded_number_of_times(monthly):
    for period in range(4):
        if period:
            monthly.provider.collect()
        _guess_wrong(monthly, 2)
        with pytest.raises(GuessesSpent) as raised:
            monthly.recover("alice", "0123")
        assert raised.value.retry == (period < 3)
    with pytest.raises(Refused, match="all 3 are used"):
        monthly.provider.collect()
    assert not _hsms_collect(monthly)
    assert [bool(monthly.store.keys(f"log/node/{n}/")) for n in range(4)] == [
        False,
        False,
        True,
        True,
    ]


@pytest.mark.parametrize(("collections", "cost"), [(1, 0), (2, 1)])
def test_an_interrupted_recovery_outlasts_collections(monthly, collections, cost):
    Recovery(monthly.user("alice"), b"0123").unlock()
    for _ in range(collections):
        monthly.provider.collect()
    monthly.connection.batching = bool(cost)
    for _ in range(3 * cost):
        with pytest.raises(AttemptPending):
            monthly.recover("alice", "0123")
    monthly.provider.run_epoch()
    assert monthly.recover("alice", "0123") == b"data"
    assert guesses_used(monthly, "alice") == cost


def test_a_user_may_take_fewer_guesses_and_keeps_that_choice(bed):
    bed.backup("alice", "0123", b"data", Wishes(guesses=1))
    bed.recover("alice", "0123")
    bed.backup("alice", "0123", b"data")
    _guess_wrong(bed, 1)
    with pytest.raises(GuessesSpent):
        bed.recover("alice", "0123")
    with pytest.raises(InputError, match="from 1 to this deployment's 3"):
        bed.backup("alice", "0123", b"data", Wishes(guesses=4))


def test_guesses_at_a_later_backup_are_none_at_an_earlier_one(bed):
    bed.backup("alice", "0123", b"first", incremental=True)
    locked, cluster = envelope_of(bed, "alice"), cluster_of(bed, "alice", "0123")
    _guess_wrong(bed, 3)
    bed.backup("alice", "0123", b"second", incremental=True)
    rogue = Rogue(bed.copy("rogue"))
    attempt = rogue.attempt(locked, cluster, 3)
    rogue.log([attempt])
    with pytest.raises(Refused, match="8 no guesses"):
        rogue.rounds("alice", locked, attempt).round_one()
    assert bed.recover("alice", "0123") == b"second"  # and it does not build on the first


def test_another_pin_takes_another_salt_and_no_more_guesses(bed):
    first = envelope_of(bed, "alice")
    _guess_wrong(bed, 1)
    bed.backup("alice", "4567", b"data")
    assert series_of(bed, "alice").salt != first.binding.series.salt
    assert guesses_used(bed, "alice") == 1
    _, revocation = recover_bytes(bed.user("alice", bed.new_client("tablet")), "4567")
    assert (revocation.complete, revocation.other_series) == (True, 1)
    assert thief_opens(bed, first, "0123")


def test_an_upload_that_an_attempt_overtook_is_refused(bed):
    def meanwhile(_):
        with pytest.raises(WrongPin):
            recover_bytes(bed.user("alice", bed.new_client("tablet")), "1")

    Liar(bed.client, {to_provider.Upload: meanwhile})
    with pytest.raises(Conflict, match="during this upload"):
        bed.backup("alice", "0123", b"newer")
    assert bed.recover("alice", "0123") == b"alice's data"
