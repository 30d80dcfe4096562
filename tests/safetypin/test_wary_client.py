"""The provider lies to the client, to see its cluster while the backup's one guess is unspent."""

from dataclasses import replace as replace_field

import pytest
from msgspec.structs import replace

from pinfold.engines.meter import Op
from pinfold.errors import Refused
from pinfold.primitives.merkle_dictionary import Dictionary, Entry
from pinfold.safetypin import GuessesSpent, TooFewHsms, WrongPin
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.attempt import identifier_of
from pinfold.safetypin.provider.shelf import ITEM
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.fleet import cluster_of, envelope_of, guesses_used, unplug


class Liar:
    """Stands between the client and the provider, and answers some requests itself."""

    def __init__(self, bed, lies):
        self.provider, self.lies, self.seen = bed.provider, lies, []
        bed.client = replace_field(bed.client, provider=self)

    def call(self, data, upload=()):
        request = m.REQUEST.decode(data)
        self.seen.append(type(request))
        lie = self.lies.get(type(request))
        return m.REPLY.encode(lie(request)) if lie else self.provider.call(data, upload)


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
    return identifier_of(bed.client.engine, account, number)


def _log(bed, number, value):
    entry, log = Entry(_identifier(bed, number), value), bed.provider.log
    log.submit([entry])
    log.update(bed.provider.survey())
    return m.LoggedAttempt(value, log.prove(entry)), log.certificate(log.tip().epoch)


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
            attempt, certificate = _log(bed, 0, bytes(32))
            return m.History((attempt,), certificate)
        entry, real = (
            Entry(_identifier(bed, 0), request.commitment),
            bed.provider.log.certificate(1),
        )
        digest = Dictionary(bed.client.engine).extended([entry]).digest()
        certificates = {
            "stale": real,
            "unsigned": replace(real, update=replace(real.update, new=digest)),
        }
        attempts = () if lie == "nothing" else (m.LoggedAttempt(entry.value, ()),)
        return m.History(attempts, certificates.get(lie))

    liar = Liar(bed, {m.LogAttempt: pretend})
    with pytest.raises(Refused, match="logged"):
        bed.recover("alice", "0123")
    assert liar.seen == [m.FindBackup, m.LogAttempt]


def test_a_decoy_under_another_salt_uses_up_the_real_guess(bed):
    real = _serve_decoy(bed, salt=bytes(16))
    with pytest.raises(WrongPin):
        bed.recover("alice", "0123")
    bed.store.write({"backup/alice": real})
    assert bed.provider.log.value(_identifier(bed, 0)) is not None
    with pytest.raises(GuessesSpent):
        bed.recover("alice", "0123")


def test_a_decoy_cannot_skip_over_the_real_guess(bed):
    _serve_decoy(bed, first_attempt=1)
    item, invented = bed.provider.shelf.find("alice"), m.LoggedAttempt(bytes(32), ())

    def log_only_the_second(request):
        attempt, certificate = _log(bed, request.number, request.commitment)
        return m.History((invented, attempt), certificate)

    found = m.Backup(item.envelope, item.size, (invented.commitment,), 0)
    liar = Liar(bed, {m.FindBackup: lambda _: found, m.LogAttempt: log_only_the_second})
    with pytest.raises(Refused, match="cannot prove"):
        bed.recover("alice", "0123")
    assert m.RoundOne not in liar.seen


def test_a_backup_leaves_no_earlier_number_free_for_a_decoy(bed):
    invented = m.History((m.LoggedAttempt(bytes(32), ()),), bed.provider.log.certificate(1))
    liar = Liar(bed, {m.GetHistory: lambda _: invented})
    with pytest.raises(Refused, match="cannot prove"):
        bed.backup("carol", "1", b"data")
    assert m.Upload not in liar.seen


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
