"""The stock of presignatures, and the objection period."""

import pytest

from pinfold.common.numbers import DAY
from pinfold.errors import InputError
from pinfold.larch import LogWarning, OutOfPresignatures, Policy
from pinfold.larch import messages as m
from pinfold.larch.client import presignatures
from pinfold.larch.errors import Rejected
from pinfold.larch.records import Kind
from pinfold.larch.testbed import Testbed
from support.larch import altering, furnished, listening, only


def stock(vault):
    status = vault.status()
    return status.presignatures, status.presignatures_waiting


def test_the_log_keeps_192_bytes_for_each_and_the_client_only_seeds():
    small, large = Testbed(presignatures=250), Testbed(presignatures=500)
    assert large.stored_bytes(what="presignatures") / 500 == pytest.approx(192, abs=0.5)
    assert [len(bed.device.state.batches) for bed in (small, large)] == [10, 10]


def test_they_are_dealt_again_in_time_and_the_client_says_when_logins_resume():
    bed = furnished(presignatures=5)
    for _ in range(4):
        bed.shop.log_in(bed.device)
    assert stock(bed.device) == (1, 5)
    bed.shop.log_in(bed.device)
    with pytest.raises(OutOfPresignatures, match="logins resume at 2023-11-21 22:13:2") as raised:
        bed.shop.log_in(bed.device)
    assert stock(bed.device) == (0, 5)
    assert len(bed.device.audit()) == 5
    bed.now = raised.value.resumes_at
    assert bed.shop.log_in(bed.device) == "alice"


def test_with_no_objection_period_they_never_run_out():
    bed = furnished(presignatures=1, policy=Policy(objection_seconds=0))
    assert [bed.shop.log_in(bed.device) for _ in range(3)] == 3 * ["alice"]
    assert bed.stored_bytes(what="presignatures") < 2 * 192


def test_a_thief_cannot_use_new_ones_early():
    bed = furnished()
    thief = bed.device.stolen()
    thief.replenish(1)
    bed.on_request = altering(m.Sign, "batch", lambda _: thief.state.batches[-1].id)
    with pytest.raises(Rejected, match="objection period"):
        bed.shop.log_in(thief)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("wait", "advice"), [(0, "discarded$"), (8 * DAY, "register your FIDO2")])
def test_a_device_objects_by_itself_to_what_was_dealt_in_its_name(wait, advice):
    bed = furnished()
    thief = bed.device.stolen()
    thief.replenish(3)
    bed.now += wait
    with pytest.warns(LogWarning, match=advice):
        bed.device.accounts()
    assert stock(thief) == stock(bed.device) == (20, 0)


def test_a_thiefs_batch_cannot_take_the_id_of_an_honest_one():
    bed = furnished()
    session = bed.device.stolen().session()
    honest = session.state.batches[0].id
    session.ask(0, m.Discard([honest]), m.Done)
    _, theirs = presignatures.deal(session.means, honest[:4], [(0,)], 1)
    request = m.Offer(session.signed(Kind.PRESIGNATURES, honest[:4]), theirs[0])
    with pytest.raises(Rejected, match="id that has been used"):
        session.ask(0, request, m.Scheduled)


@pytest.mark.filterwarnings("error")
def test_another_device_is_warned_and_can_object():
    bed = furnished()
    phone = bed.device.add_device("phone")
    phone.replenish(7)
    with pytest.warns(LogWarning, match="'phone' asks for new presignatures"):
        (proposal,) = bed.device.status().proposals
    bed.device.object(proposal.id)
    bed.now += 8 * DAY
    assert stock(phone) == (10, 0)
    with pytest.raises(InputError, match="no proposal"):
        bed.device.object(proposal.id)


@pytest.mark.filterwarnings("error")
def test_an_offer_that_is_cut_short_is_cleared_away_without_alarm():
    bed = furnished()
    before = bed.stored_bytes(what="presignatures")

    def crash(_, reply):
        if isinstance(reply, m.Scheduled):
            raise KeyboardInterrupt
        return reply

    bed.on_reply = crash
    with pytest.raises(KeyboardInterrupt):
        bed.device.replenish()
    assert stock(bed.device) == (20, 0)
    assert bed.stored_bytes(what="presignatures") == before


def test_devices_hold_disjoint_batches():
    bed, sent = furnished(), []
    thief, phone = bed.device.stolen(), bed.device.add_device("phone")
    mine, hers = ({b.seed for b in d.state.batches if b.left} for d in (bed.device, phone))
    assert (len(mine), len(hers), mine & hers) == (5, 5, set())
    bed.on_request = listening(sent)
    for device in 3 * [bed.device, phone]:
        assert bed.shop.log_in(device) == "alice"
    assert len({(request.batch, request.index) for request in only(m.Sign, sent)}) == 6

    bed.on_request = altering(m.Sign, "batch", lambda _: phone.state.batches[-1].id)
    with pytest.raises(Rejected, match="not this device's"):
        bed.shop.log_in(thief)
