"""The provider lies to the client, to see its cluster while the backup's one guess is unspent."""

import pytest
from msgspec.structs import replace

from pinfold.engines.meter import Op
from pinfold.primitives.merkle_dictionary import Dictionary, Entry
from pinfold.safetypin import GuessesSpent, TooFewHsms, Unproven, WrongPin, envelope
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import identifier_of
from pinfold.safetypin.provider.shelf import ITEM
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.fleet import Liar, cluster_of, envelope_of, guesses_used, unplug


@pytest.fixture
def bed():
    """Bob has recovered, so the log has a real certificate to misuse."""
    bed = Testbed(tiny(guesses=1))
    bed.backup("alice", "0123", b"alice's data")
    bed.backup("bob", "9876", b"bob's data")
    bed.recover("bob", "9876")
    return bed


def _identifier(bed, number):
    account = envelope_of(bed, "alice").binding.series.account
    return identifier_of(bed.client.engine, account, 0, number)


def _log(bed, number, value):
    bed.provider.log.submit([Entry(_identifier(bed, number), value)])
    bed.provider.run_epoch()


def _history(bed, log, certificate):
    return m.History(tuple(log.look_up(_identifier(bed, n)) for n in range(2)), certificate)


def _serve_decoy(bed, **changes):
    item = bed.provider.shelf.find("alice")
    binding = item.envelope.binding
    decoy = replace(
        item.envelope, binding=replace(binding, series=replace(binding.series, **changes))
    )
    bed.store.write({"backup/alice": ITEM.encode(replace(item, envelope=decoy))})
    return ITEM.encode(item)


@pytest.mark.parametrize("lie", ["nothing", "no certificate", "stale", "unsigned", "its own"])
def test_the_cluster_stays_hidden_until_the_attempt_is_provably_logged(bed, lie):
    def pretend(request):
        if lie == "its own":
            _log(bed, 0, bytes(32))
        if lie in ("its own", "nothing"):
            return liar.truth(m.GetHistory("alice", m.Lane.GUESSES))
        real = bed.provider.log.certificate(1)
        log = Dictionary(bed.client.engine).extended(
            [Entry(_identifier(bed, 0), request.commitment)]
        )
        unsigned = replace(real, update=replace(real.update, new=log.digest()))
        return _history(bed, log, {"stale": real, "unsigned": unsigned}.get(lie))

    liar = Liar(bed.client, {m.LogAttempt: pretend})
    with pytest.raises(Unproven, match="logged"):
        bed.recover("alice", "0123")
    assert liar.seen[-1] == m.LogAttempt


def test_a_decoy_under_another_salt_uses_up_the_real_guess(bed):
    real = _serve_decoy(bed, salt=bytes(16))
    with pytest.raises(WrongPin):
        bed.recover("alice", "0123")
    bed.store.write({"backup/alice": real})
    assert bed.provider.log.submitted(0, _identifier(bed, 0)) is not None
    with pytest.raises(GuessesSpent):
        bed.recover("alice", "0123")


def test_a_decoy_cannot_skip_over_the_real_guess(bed):
    _serve_decoy(bed, first_attempt=1)
    liar = Liar(bed.client, {})
    with pytest.raises(GuessesSpent):
        bed.recover("alice", "0123")
    assert m.LogAttempt not in liar.seen


def test_a_backup_leaves_no_earlier_number_free_for_a_decoy(bed):
    log = Dictionary(bed.client.engine).extended([Entry(_identifier(bed, 0), bytes(32))])
    invented = _history(bed, log, bed.provider.log.certificate(1))
    liar = Liar(bed.client, {m.GetHistory: lambda _: invented})
    with pytest.raises(Unproven, match="cannot prove"):
        bed.backup("alice", "1", b"data")
    assert m.Upload not in liar.seen


def test_holding_back_the_keys_of_a_pins_cluster_does_not_stop_the_upload():
    bed = Testbed(tiny(hsms=256, cluster=12, lazy=True))

    def hold_back(request):
        cluster = envelope.cluster_of(bed.client.engine, bed.at_setup, request.series, b"0123")
        keys = liar.truth(request)
        offers = (None if hsm in cluster[:7] else offer for hsm, offer in enumerate(keys.offers))
        return replace(keys, offers=tuple(offers))

    liar = Liar(bed.client, {m.GetSlotKeys: hold_back})
    bed.backup("alice", "0123", b"data")
    assert m.Upload in liar.seen


def test_a_claim_of_punctures_does_not_split_a_series_that_the_log_shows_untried(bed):
    before = envelope_of(bed, "alice").binding.series
    Liar(bed.client, {m.CountPunctures: lambda _: m.Punctures(1, (bytes(32),))})
    bed.backup("alice", "0123", b"newer")
    assert envelope_of(bed, "alice").binding.series == before


def test_outages_give_no_free_test_of_who_is_in_the_cluster(bed):
    unplug(bed, cluster_of(bed, "alice", "0123")[:5])
    with pytest.raises(TooFewHsms, match="3 of the cluster's 8"):
        bed.recover("alice", "0123")
    assert guesses_used(bed, "alice") == 1


def test_slots_marked_deleted_do_not_change_the_work_of_a_backup():
    bed, work = Testbed(tiny(lazy=True)), set()
    unplug(bed, range(3))
    for pin in map(str, range(8)):
        bed.backup("alice", pin, b"")
        work.add(bed.client.engine.meter.take()["puncturable"][Op.POINT_MUL])
    assert work == {8 * 5}
