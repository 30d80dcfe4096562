"""HSMs join and leave through the log."""

import pytest
from msgspec.structs import replace

from pinfold.errors import InputError
from pinfold.safetypin import RosterChurn, TooFewHsms, Unproven
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin import provider_messages as to_provider
from pinfold.safetypin.roster import Change
from support.fleet import Liar, ask, cluster_of, plug_in, series_of, state_of, unplug

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.safetypin.RosterChurn")


def test_old_backups_open_and_new_ones_use_the_new_hsms(bed):
    leaver = cluster_of(bed, "alice", "0123")[0]
    bed.change_roster(join=12)
    bed.change_roster(leave=[leaver])
    assert bed.provider.resume() == [hsm for hsm in range(36) if hsm != leaver]
    assert bed.provider.log.roster.config.quorum == 24
    assert bed.recover("alice", "0123") == b"alice's data"
    bed.backup("alice", "0123", b"again")
    cluster = cluster_of(bed, "alice", "0123")
    assert max(cluster) >= 24
    assert leaver not in cluster
    assert bed.recover("alice", "0123") == b"again"


def test_an_hsm_that_leaves_wipes_itself_even_if_it_was_away(bed):
    unplug(bed, [5])
    bed.change_roster(leave=[4, 5])
    assert (state_of(bed, 4), state_of(bed, 5) is None) == (None, False)
    plug_in(bed)
    bed.provider.resume()
    assert state_of(bed, 5) is None
    for request in (m.GetReport(), m.Identify(bytes(32))):
        assert ask(bed, 5, request) == m.Refusal(m.Reason.RETIRED)
    assert not bed.store.keys("key/5/") + bed.store.keys("leaving/")


def test_an_hsm_catches_up_across_changes_of_the_roster(bed):
    unplug(bed, [0, 1])
    bed.change_roster(join=2)
    bed.recover("bob", "9876")
    bed.change_roster(leave=[1, 2])
    plug_in(bed)
    assert 0 in bed.provider.resume()
    assert state_of(bed, 0).config == bed.provider.log.roster.config


def test_a_series_moves_to_the_new_roster_once_too_many_have_left(bed):
    first = series_of(bed, "alice")
    bed.change_roster(leave=[0])
    bed.backup("alice", "0123", b"data")
    assert series_of(bed, "alice") == first
    bed.change_roster(leave=[1])
    bed.backup("alice", "0123", b"data")
    assert (series_of(bed, "alice").config, series_of(bed, "alice").start) == (2, first.start)


@pytest.mark.parametrize("lie", ["unlogged member", "hidden leaver", "rollback", "other fleet"])
def test_a_client_checks_the_roster_against_the_log(bed, lie):
    bed.change_roster(join=1, leave=[3])
    if lie == "rollback":
        bed.user("alice")

    def tell(request):
        news = liar.truth(request)
        if lie in ("rollback", "other fleet"):
            return replace(
                news, **({"latest": 0} if lie == "rollback" else {"fingerprint": bytes(32)})
            )
        (epoch,), own = news.changes, bed.at_setup.members[0]
        change = (
            Change((own,), (3,)) if lie == "unlogged member" else replace(epoch.change, left=())
        )
        return replace(news, changes=(replace(epoch, change=change),))

    liar = Liar(bed.client, {to_provider.GetRoster: tell})
    with pytest.raises(Unproven):
        bed.backup("alice", "0123", b"data")


def test_a_client_is_warned_of_a_large_change(bed):
    bed.change_roster(join=3)
    with pytest.warns(RosterChurn, match="3 HSMs"):
        bed.user("alice")


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ({}, "no HSM"),
        ({"leave": [24]}, "not in the fleet"),
        ({"leave": range(17)}, "7 HSMs would be left"),
    ],
)
def test_an_impossible_change_is_named(bed, change, complaint):
    with pytest.raises(InputError, match=complaint):
        bed.change_roster(**change)
    assert bed.provider.log.tip().head.epoch == 0


def test_a_change_takes_the_authority_and_a_quorum(bed):
    bed.authority += 1
    with pytest.raises(InputError, match="authority"):
        bed.change_roster(join=1)
    bed.authority -= 1
    unplug(bed, range(8))
    with pytest.raises(TooFewHsms):
        bed.change_roster(leave=range(8))
