"""A thief tries to keep the owner from auditing, objecting or revoking."""

import pytest

from pinfold.common.encoding import Malformed
from pinfold.common.numbers import DAY
from pinfold.errors import Conflict, ServiceUnavailable, Unauthorized
from pinfold.larch import LogWarning, limits
from pinfold.larch import messages as m
from pinfold.larch.client import presignatures
from pinfold.larch.client.journal import TotpEntry
from pinfold.larch.records import Kind
from pinfold.larch.refresh import Refresh
from pinfold.larch.testbed import Testbed
from support.larch import furnished, logins

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.larch.LogWarning")


def test_a_revoked_device_audits_the_time_before_and_nothing_after():
    bed = furnished()
    bed.device.password("mail")
    bed.now += DAY
    thief = bed.device.stolen().add_device("thief")
    thief.password("mail")
    thief.revoke("first")
    thief.password("mail")
    with pytest.warns(LogWarning, match="this device is revoked"):
        assert [record.device[:7] for record in bed.device.audit()] == ["first", "unknown"]
    assert bed.device.audit(changes=True)[-1].method == "revocation"
    session = thief.session()
    usurper = m.AddDevice(session.signed(Kind.NEW_DEVICE, bed.device.state.device), "", [])
    with pytest.raises(Conflict, match="taken"):
        session.ask(0, usurper, m.Done)


def test_a_full_journal_stops_no_revocation(monkeypatch):
    bed = furnished()
    phone = bed.device.add_device("phone")
    monkeypatch.setattr(limits, "MAX_JOURNAL", 100)
    phone.session().ask(0, m.Hello(0, [b"junk"] * 100), m.Greeting)
    with pytest.warns(LogWarning, match="takes no more changes"):
        bed.device.revoke("phone")
    bed.device.password("mail")
    with pytest.raises(Unauthorized):
        phone.password("mail")
    assert logins(bed.device) == [("password", "mail")]


def test_an_offer_is_seen_and_stopped_at_a_log_that_was_made_unfit():
    bed = Testbed()
    thief = bed.device.stolen().session()
    presignatures.offer(thief, thief.quorums(), 2)
    letters, refresh = [(thief.state.device, b"junk")], Refresh(b"", bytes(16))
    thief.ask(0, m.Reshare(thief.signed(Kind.REFRESH, b""), refresh, letters), m.Done)
    with pytest.warns(LogWarning, match="asks for new presignatures"):
        (proposal,) = bed.device.status().proposals
    bed.device.object(proposal.id)
    assert bed.device.status().proposals == ()


def test_an_offer_cannot_hide_behind_the_id_of_one_at_another_log():
    bed = Testbed(2, 1)
    presignatures.offer(bed.device.session(), [(0,)], 5)
    thief = bed.device.stolen().session()
    name = thief.state.batches[-1].id[:4]
    _, theirs = presignatures.deal(thief.means, name, [(1,)], 1)
    thief.ask(1, m.Offer(thief.signed(Kind.PRESIGNATURES, name), theirs[1]), m.Scheduled)
    thief.ask(1, m.Discard([theirs[1][0].id]), m.Done)
    with pytest.warns(LogWarning, match="dealt in this device's name"):
        bed.device.audit()


@pytest.mark.filterwarnings("error")
def test_an_audit_tells_once_of_an_offer_that_passed_unseen():
    bed = Testbed()
    bed.device.stolen().add_device("thief").replenish(1)
    bed.now += 8 * DAY
    with pytest.warns(LogWarning, match="'thief' dealt presignatures"):
        bed.device.audit()
    assert bed.device.audit() == []


def test_one_user_takes_one_place_for_garbling():
    bed = furnished()
    first, second = bed.device.session(), bed.device.add_device("phone").session()
    request = m.Prepare(bytes(16), (0,), first.journal.ids(TotpEntry))
    first.ask(0, request, m.Round)
    with pytest.raises(ServiceUnavailable, match="busy"):
        second.ask(0, request, m.Round)


@pytest.mark.parametrize("long", [m.Round([b""] * 5), m.Prepare(bytes(16), (0,) * 4, [])])
def test_a_list_that_is_longer_than_any_use_does_not_parse(long):
    with pytest.raises(Malformed):
        m.CALL.decode(m.CALL.encode(m.Call(b"", long)))


def test_what_no_log_tells_is_unknown_and_not_zero():
    bed = Testbed()
    bed.down.add(0)
    status = bed.device.status()
    assert (status.presignatures, status.proposals) == (None, None)
