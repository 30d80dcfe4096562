"""A second device finishes what a dead one began (section 8)."""

from functools import partial

import pytest
from msgspec.structs import replace

from pinfold.common.encoding import pack
from pinfold.errors import StoreDamaged
from pinfold.safetypin import BackupSpent, GuessesSpent, RecoveryUnfinished, WrongPin
from pinfold.safetypin import provider_messages as m
from pinfold.safetypin.client.backup import Backing
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.client.recovery import Recovery
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.testbed import Testbed, back_up_bytes, recover_bytes
from support import tiny
from support.fleet import Liar, cluster_for, die_at, guesses_used, series_of, thief_opens


@pytest.fixture
def bed():
    bed = Testbed(tiny(guesses=1, lazy=True, slots=2**10))
    bed.backup("alice", "0123", b"data")
    return bed


def _recover(bed, client, pin="0123", escrow=True):
    return recover_bytes(bed.user("alice", client), pin, escrow=escrow)


def _dies(bed, name, kind=m.RoundTwo, escrow=True):
    client = bed.new_client(name)
    die_at(client, kind, partial(_recover, bed, client, escrow=escrow), after=True)


def _escrows(bed):
    return [escrow.envelope for escrow in bed.provider.shelf.escrows("alice")]


def test_without_it_the_backup_dies_with_the_device(bed):
    _dies(bed, "first", escrow=False)
    with pytest.raises(BackupSpent):
        _recover(bed, bed.new_client("second"))


@pytest.mark.parametrize("moment", [m.LogAttempt, m.RoundOne, m.RoundTwo])
@pytest.mark.parametrize("deaths", [1, 4])
def test_it_nests_and_every_escrow_is_punctured_in_the_end(bed, moment, deaths):
    for number in range(deaths):
        _dies(bed, f"device {number}", moment)
    assert all(thief_opens(bed, sealed, "0123") for sealed in _escrows(bed)[-1:])
    data, revocation = _recover(bed, bed.new_client("last"))
    assert (data, revocation.complete) == (b"data", True)
    salts = {sealed.binding.series.salt for sealed in _escrows(bed)} - {
        series_of(bed, "alice").salt
    }
    assert len(salts) == deaths + 1
    assert not any(thief_opens(bed, sealed, "0123") for sealed in _escrows(bed))
    with pytest.raises(BackupSpent):
        _recover(bed, bed.new_client("one more"))


def test_it_works_with_a_hidden_salt_and_does_not_give_that_away(bed):
    bed.backup("alice", "0123", b"data", Wishes(protect_salt=True))
    _dies(bed, "first")
    assert not thief_opens(bed, _escrows(bed)[0], "0123")
    data, revocation = _recover(bed, bed.new_client("second"))
    assert (data, revocation.complete) == (b"data", True)
    assert revocation.pin_risk == "another device has fetched the salt"


def test_until_it_is_punctured_a_watching_provider_can_open_it_and_the_user_is_told(bed):
    recovery = Recovery(bed.user("alice"), b"0123", escrow=True)
    rounds, _ = recovery.unlock()
    rogue, (sealed,) = Rogue(bed), _escrows(bed)
    attempt = rogue.attempt(sealed, cluster_for(bed, sealed, "0123"), 1)
    rogue.log([attempt])
    theirs = rogue.rounds("alice", sealed, attempt)
    theirs.round_one()
    assert rounds.kept.reply_secret in theirs.round_two()
    assert not recovery.revoke(rounds).complete


def test_revocation_does_not_rest_on_the_providers_word(bed):
    _dies(bed, "first")
    (sealed,), client = _escrows(bed), bed.new_client("second")

    def half(request):
        if request.claims[0].binding == sealed.binding:
            answers = liar.truth(
                replace(request, claims=request.claims[:4], orders=request.orders[:4])
            )
            return m.Answers(answers.by_claim)
        return None

    def silence(request):
        return m.Punctures(liar.truth(request).count, ())

    liar = Liar(client, {m.RoundTwo: half, m.Revoke: half, m.CountPunctures: silence})
    data, revocation = _recover(bed, client, escrow=False)
    assert (data, revocation.complete) == (b"data", False)


def test_a_wrong_pin_leaves_no_escrow_to_guess_at(bed):
    with pytest.raises(WrongPin):
        _recover(bed, bed.client, "1")
    assert not _escrows(bed)
    with pytest.raises(GuessesSpent):
        _recover(bed, bed.client)


def test_with_guesses_left_and_nothing_punctured_a_second_device_just_tries_again():
    bed = Testbed(tiny())
    bed.backup("alice", "0123", b"data")
    _dies(bed, "first", m.RoundOne)
    assert _recover(bed, bed.new_client("second"), escrow=False)[1].complete
    assert guesses_used(bed, "alice") == 2


def test_a_decoy_escrow_in_another_account_is_not_tried(bed):
    _dies(bed, "first")

    def decoy(request):
        found = liar.truth(request)
        (escrow,), binding = found.escrows, found.escrows[0].envelope.binding
        binding = replace(binding, series=replace(binding.series, account=bytes(32)))
        return replace(
            found, escrows=(replace(escrow, envelope=replace(escrow.envelope, binding=binding)),)
        )

    liar = Liar(bed.client, {m.FindBackup: decoy})
    with pytest.raises(StoreDamaged, match="not theirs"):
        _recover(bed, bed.client)


def test_its_size_says_nothing_of_the_cluster():
    bed, sizes = Testbed(tiny(hsms=140, lazy=True)), set()
    bed.backup("alice", "0123", b"data")
    for pin in "12345":
        client = bed.new_client(pin)

        def measure(request):
            sizes.add(len(pack(request)))
            raise KeyError

        Liar(client, {m.LogAttempt: measure})
        with pytest.raises(KeyError):
            _recover(bed, client, pin)
    assert len(sizes) == 1


def test_another_device_does_not_back_up_over_it_unasked_and_the_first_gets_over_it():
    bed = Testbed(tiny())
    bed.backup("alice", "0123", b"data")
    Recovery(bed.user("alice"), b"0123", escrow=True).unlock()
    other = bed.user("alice", bed.new_client("other"))
    with pytest.raises(RecoveryUnfinished):
        back_up_bytes(other, "0123", b"newer")
    backing = Backing(other, b"0123", series_of(bed, "alice").policy)
    backing.send(backing.seal(), [b"newer"])
    data, revocation = _recover(bed, bed.client)
    assert (data, revocation.complete, revocation.other_series) == (b"newer", True, 1)


def test_a_device_with_an_idle_attempt_of_its_own_finishes_the_one_that_has_the_shares():
    bed = Testbed(tiny())
    bed.backup("alice", "0123", b"data")
    die_at(bed.client, m.RoundOne, partial(bed.recover, "alice", "0123"))
    _dies(bed, "tablet")
    assert bed.recover("alice", "0123") == b"data"
