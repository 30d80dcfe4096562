"""Series, change of PIN, deletion, and revocations that wait for HSMs."""

from functools import partial

import pytest
from msgspec.structs import replace

from pinfold.errors import Conflict, InputError, Refused
from pinfold.safetypin import BackupSpent, RecoveryUnfinished, UnknownUser, WrongPin
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import provider_messages as to_provider
from pinfold.safetypin.client import upkeep
from pinfold.safetypin.client.backup import CONTENTS, Backing
from pinfold.safetypin.client.policy import Wishes
from pinfold.safetypin.lab.thief import Thief
from pinfold.safetypin.testbed import Testbed, recover_bytes
from support import tiny
from support.fleet import (
    Liar,
    cluster_of,
    die_at,
    envelope_of,
    guesses_used,
    plug_in,
    series_of,
    thief_opens,
    unplug,
)
from support.thief import Wiretap


def _keys(bed, pin):
    payload = Thief(bed, range(24)).payload(
        envelope_of(bed, "alice"), cluster_of(bed, "alice", pin)
    )
    return CONTENTS.decode(payload).keys


def _change(bed, old="0123", new="4567"):
    return upkeep.change_pin(bed.user("alice"), old.encode(), new.encode())


def test_every_upload_has_fresh_shares_and_an_older_one_opens_no_newer_data(bed):
    thief, cluster, shares, keys = Thief(bed, range(24)), cluster_of(bed, "alice", "0123"), [], []
    for part in (b"a", b"b", b"c"):
        bed.backup("alice", "0123", part, incremental=True)
        shares += [
            thief.outer_share(envelope_of(bed, "alice"), h, at) for at, h in enumerate(cluster)
        ]
        keys.append(_keys(bed, "0123"))
    assert len(set(shares)) == 3 * 8
    assert [len(set(held)) for held in keys] == [1, 2, 3]
    assert bed.recover("alice", "0123") == b"abc"


def test_an_upload_under_a_revoked_salt_is_refused(bed):
    user = bed.user("alice")
    backing = Backing(user, b"0123", series_of(bed, "alice").policy)
    upload = backing.seal()
    recover_bytes(bed.user("alice", bed.new_client("tablet")), "0123")
    with pytest.raises(BackupSpent, match="revoked"):
        backing.send(upload, [b"late"])


def test_a_late_upload_or_round_leaves_a_newer_backup_alone(bed):
    late = []

    def hold(request):
        late.append(request)
        raise Conflict("delayed")

    liar = Liar(bed.client, {to_provider.Upload: hold, to_provider.RoundTwo: hold})
    for action in (partial(bed.backup, data=b"stale"), bed.recover):
        with pytest.raises(Conflict, match="delayed"):
            action("alice", "0123")
    liar.lies = {}
    bed.backup("alice", "0123", b"newest")
    for request in late:
        with pytest.raises(Conflict):
            liar.truth(request)
    assert bed.recover("alice", "0123") == b"newest"


@pytest.mark.parametrize("collections", [0, 1])
def test_a_revocation_is_finished_when_the_hsms_return(collections):
    bed = Testbed(tiny(collections=1))
    bed.backup("alice", "0123", b"data")
    sealed = envelope_of(bed, "alice")
    unplug(bed, cluster_of(bed, "alice", "0123")[:4])
    assert not recover_bytes(bed.user("alice"), "0123")[1].complete
    assert (thief_opens(bed, sealed, "0123"), bed.provider.debts.count()) == (True, 4)
    for _ in range(collections):
        bed.provider.collect()
    plug_in(bed)
    bed.backup("alice", "4567", b"the next")
    assert (thief_opens(bed, sealed, "0123"), bed.provider.debts.count()) == (False, 0)
    assert guesses_used(bed, "alice") == 0


def test_a_debt_that_no_hsm_will_honour_is_dropped(bed):
    def spoil(request):
        claims = tuple(replace(claim, share_proof=()) for claim in request.claims)
        return liar.truth(replace(request, claims=claims))

    liar = Liar(bed.client, {to_provider.Revoke: spoil})
    assert not upkeep.delete(bed.user("alice"), b"0123").revoked
    bed.provider.resume()
    assert bed.provider.debts.count() == 0


def test_a_new_pin_gets_a_new_salt_and_key_and_the_old_cluster_is_punctured(bed):
    for part in (b"one", b"two"):
        bed.backup("alice", "0123", part, incremental=True)
    old, old_keys = envelope_of(bed, "alice"), _keys(bed, "0123")
    with pytest.raises(WrongPin):
        _change(bed, old="1")
    result = _change(bed)
    assert (result.revoked, result.guesses_left, bed.provider.log.tip().logged) == (True, 3, 2)
    assert not thief_opens(bed, old, "0123")
    assert series_of(bed, "alice").salt != old.binding.series.salt
    assert not set(old_keys) & set(_keys(bed, "4567"))
    with pytest.raises(WrongPin):
        bed.recover("alice", "0123")
    assert bed.recover("alice", "4567") == b"onetwo"


@pytest.mark.parametrize("landed", [False, True])
def test_an_interrupted_change_resumes_without_a_guess(bed, landed):
    bed.backup("alice", "0123", b"data", Wishes(guesses=1, protect_salt=True))
    die_at(bed.client, to_provider.GetSlotKeys, partial(_change, bed))
    with pytest.raises(RecoveryUnfinished):
        bed.backup("alice", "0123", b"other")
    if landed:
        _lose_the_acknowledgement(bed)
    assert _change(bed).revoked
    assert series_of(bed, "alice").policy.protect_salt
    assert bed.recover("alice", "4567") == b"data"


def _lose_the_acknowledgement(bed):
    connection, call = bed.connection, bed.connection.call

    def forgetful(request, upload=()):
        reply = call(request, upload)
        if isinstance(to_provider.REQUEST.decode(request), to_provider.Upload):
            raise Conflict("lost")
        return reply

    connection.call = forgetful
    with pytest.raises(Conflict, match="lost"):
        _change(bed)
    connection.call = call


def test_a_change_that_went_through_is_not_taken_for_another(bed):
    _lose_the_acknowledgement(bed)
    with pytest.raises(Refused, match="went through"):
        _change(bed, new="9999")
    with pytest.raises(InputError, match="same"):
        _change(bed, "4567", "4567")
    assert bed.recover("alice", "4567") == b"alice's data"


def test_deleting_is_a_logged_attempt_that_punctures_and_releases_no_share(bed):
    sealed, wiretap = envelope_of(bed, "alice"), Wiretap(bed)
    with pytest.raises(WrongPin):
        upkeep.delete(bed.user("alice"), b"1")
    assert thief_opens(bed, sealed, "0123")
    assert upkeep.delete(bed.user("alice"), b"0123").revoked
    answers = [a for seen in wiretap.messages.values() for a in seen if isinstance(a, m.Answer)]
    assert [a.terms.slot for a in answers if a.terms.step == m.Step.PUNCTURE] == [None] * 8
    assert not thief_opens(bed, sealed, "0123")
    assert (bed.provider.log.tip().logged, len(bed.blobs.blobs)) == (2, 1)
    with pytest.raises(UnknownUser):
        bed.recover("alice", "0123")


def test_a_change_resumes_on_a_device_whose_own_series_is_older(bed):
    upkeep.change_pin(bed.user("alice", bed.new_client("tablet")), b"0123", b"9999")
    die_at(bed.client, to_provider.Upload, partial(_change, bed, "9999"))
    assert _change(bed, "9999").revoked
