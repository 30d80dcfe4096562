"""The salt under a second round of location hiding, and whether the PIN may be used again."""

import pytest
from msgspec.structs import replace

from pinfold.safetypin import AttemptPending, GuessesSpent, WrongPin
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.provider.standing import standings
from pinfold.safetypin.testbed import Testbed, recover_bytes
from support import tiny
from support.fleet import Liar, cluster_for, cluster_of, thief_opens, unplug


@pytest.fixture
def bed():
    bed = Testbed(tiny(collections=2, lazy=True))
    bed.backup("alice", "0123", b"data", Wishes(protect_salt=True))
    return bed


def _salt(bed):
    return bed.provider.shelf.find("alice").salt_envelope


def _risk(bed):
    data, revocation = recover_bytes(bed.user("alice"), "0123")
    assert data == b"data"
    return revocation.pin_risk


def _provider_fetches(bed, number):
    rogue, sealed = Rogue(bed), _salt(bed)
    attempt = rogue.attempt(sealed, cluster_for(bed, sealed, ""), number)
    rogue.log([attempt])
    rounds = rogue.rounds("alice", sealed, attempt)
    rounds.round_one()
    assert len(rounds.read()) == 32


def test_with_a_public_salt_the_pin_is_never_safe_to_reuse(bed):
    bed.backup("alice", "0123", b"data", Wishes(protect_salt=False))
    assert "can search for the PIN" in _risk(bed)


def test_the_salt_outlasts_a_wrong_pin_and_not_a_recovery(bed):
    sealed = _salt(bed)
    with pytest.raises(WrongPin):
        bed.recover("alice", "1")
    assert thief_opens(bed, sealed, "")
    rounds, _ = Recovery(bed.user("alice"), b"0123").unlock()
    assert rounds.kept.attempt.opening.cluster != cluster_of(bed, "alice", "0123")
    assert _risk(bed) is None
    assert not thief_opens(bed, sealed, "")


@pytest.mark.parametrize(("number", "collections"), [(0, 0), (15, 0), (7, 2)])
def test_anyone_elses_fetch_shows_wherever_it_is_logged(bed, number, collections):
    _provider_fetches(bed, number)
    for _ in range(collections):
        bed.provider.collect()
    assert _risk(bed) == "another device has fetched the salt"


def test_collections_alone_do_not_spoil_the_verdict(bed):
    bed.provider.collect()
    assert _risk(bed) is None


@pytest.mark.parametrize("lane", m.Lane)
def test_a_log_from_before_the_salt_was_destroyed_proves_nothing(bed, lane):
    recovery = Recovery(bed.user("alice"), b"0123")
    rounds, _ = recovery.unlock()
    stale = bed.client.ask(m.GetHistory("alice", lane, 16), m.History)
    _provider_fetches(bed, 1)
    Liar(bed.client, {m.GetHistory: lambda request: stale if request.lane == lane else None})
    assert "latest log" in recovery.revoke(rounds).pin_risk


def test_nor_does_part_of_the_latest(bed):
    _provider_fetches(bed, 9)
    liar = Liar(bed.client, {m.GetHistory: lambda request: liar.truth(replace(request, beyond=0))})
    assert "latest log" in _risk(bed)


def test_an_attempt_at_a_decoy_with_a_public_salt_counts_against_the_pin(bed):
    def decoy(request):
        found = liar.truth(request)
        binding = found.envelope.binding
        series = replace(binding.series, policy=replace(binding.series.policy, protect_salt=False))
        sealed = replace(found.envelope, binding=replace(binding, series=series))
        return replace(found, envelope=sealed, salt_envelope=None)

    liar = Liar(bed.client, {m.FindBackup: decoy, m.RoundOne: lambda _: m.Pending()})
    with pytest.raises(AttemptPending):
        bed.recover("alice", "0123")
    liar.lies = {}
    assert "not secret" in _risk(bed)


def test_a_salt_that_is_not_yet_destroyed_is_not_safe(bed):
    recovery = Recovery(bed.user("alice"), b"0123")
    rounds, _ = recovery.unlock()
    unplug(bed, cluster_for(bed, _salt(bed), "")[:4])
    assert "too few HSMs" in recovery.revoke(rounds).pin_risk


def test_a_backup_whose_fetches_are_gone_is_locked_until_it_is_made_again(bed):
    rogue, sealed = Rogue(bed), _salt(bed)
    rogue.log(rogue.attempt(sealed, range(8), number) for number in range(16))
    assert standings(bed.provider, ["alice"])["alice"].guesses_left == 0
    with pytest.raises(GuessesSpent, match="fetched 16 times"):
        bed.recover("alice", "0123")
    bed.backup("alice", "0123", b"data")
    assert _risk(bed) is None
