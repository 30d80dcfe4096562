"""Any t of n logs let the user in, and any n - t + 1 give her the whole audit."""

from itertools import combinations

import pytest

from pinfold.engines.p256 import ORDER, G
from pinfold.errors import Refused, ServiceUnavailable, Unauthorized
from pinfold.larch import LogWarning, Policy, PolicyRefused
from pinfold.larch import messages as m
from pinfold.larch.log.visit import USER
from pinfold.larch.quorums import Committee, weight
from support import flip
from support.larch import altering, furnished, is_right, listening, logins, only

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.larch.LogWarning")


@pytest.fixture
def bed():
    return furnished(3, 2)


def test_two_of_three_log_in_and_audit_with_any_one_down(bed):
    vault = bed.device
    for down in range(3):
        bed.down = {down}
        with pytest.warns(LogWarning, match=f"log{down}: it does not answer"):
            assert bed.shop.log_in(vault) == "alice"
        assert is_right(vault.totp("bank"))
        assert vault.password("mail") == "hunter2 é"
    for down in range(3):
        bed.down = {down}
        assert logins(vault) == 3 * [("fido2", "shop"), ("totp", "bank"), ("password", "mail")]


def test_one_of_three_does_neither(bed):
    bed.down = {0, 2}
    with pytest.raises(ServiceUnavailable, match="a login needs 2 of the 3 logs: the log log0"):
        bed.device.password("mail")
    with pytest.raises(ServiceUnavailable, match="a full audit needs 2 of the 3"):
        bed.device.audit()
    bed.down = {1}
    with pytest.raises(ServiceUnavailable, match="adding a password needs 3"):
        bed.device.add_password("other")


@pytest.mark.parametrize(("logs", "threshold"), [(2, 1), (2, 2), (5, 3)])
def test_other_committees(logs, threshold):
    bed = furnished(logs, threshold)
    bed.device.refresh()
    for up in combinations(range(logs), threshold):
        bed.down = set(range(logs)) - set(up)
        assert bed.shop.log_in(bed.device) == "alice"
        assert bed.device.password("mail") == "hunter2 é"
    bed.down = set(range(threshold - 1))
    assert len(bed.device.audit()) == 2 * len(Committee(logs, threshold).quorums)


def test_all_the_logs_together_hold_only_their_part_of_a_key(bed, engine):
    blocks = [log.store.blocks for log in bed.logs]
    users = [USER.load(b[key]) for b in blocks for key in b if key.endswith("/state")]
    joint = sum(weight(u.place, (0, 1, 2)) * int.from_bytes(u.signing_share) for u in users) % ORDER
    (point,) = engine.sums([(joint, G)])
    assert point.encode() == bed.device.state.signing_key
    assert point.x.to_bytes(32) != bed.shop.registered[0][1].public_key[-2]


@pytest.mark.parametrize(
    ("kind", "field", "change"),
    [
        (m.Masked, "d", flip),
        (m.Checks, "shares", lambda shares: [flip(shares[0])]),
        (m.Checks, "shares", lambda _: []),
        (m.SignatureShare, "s", flip),
        (m.Multiplied, "product", lambda p: type(p)(p.point, p.challenge, flip(p.response))),
    ],
)
def test_a_cheating_log_is_passed_over(bed, kind, field, change):
    bed.on_reply = altering(kind, field, change)
    with pytest.warns(LogWarning, match="the log log0"):
        results = bed.shop.log_in(bed.device), bed.device.password("mail")
    assert results == ("alice", "hunter2 é")


def test_a_log_that_spoils_what_another_is_sent_is_passed_over(bed):
    bed.on_reply = altering(m.Round, "messages", lambda sent: [sent[0], sent[1], sent[2][:-1]])
    with pytest.warns(LogWarning, match="log0 or log[12]"):
        assert is_right(bed.device.totp("bank"))
    assert bed.device.audit()[0].logs == ("log1", "log2")


def test_d_is_opened_to_one_value(bed):
    replies = []
    bed.on_request, bed.on_reply = altering(m.Open, "d", flip, log=0), listening(replies)
    bed.down = {2}
    with pytest.raises(Refused, match="MAC"):
        bed.shop.log_in(bed.device)
    assert not only(m.SignatureShare, replies)


def test_a_log_that_hides_a_record_hides_nothing(bed):
    bed.device.password("mail")
    bed.on_reply = altering(m.Records, "records", lambda _: [])
    assert [(record.name, record.logs) for record in bed.device.audit()] == [("mail", ("log1",))]


def test_a_log_that_was_down_catches_up(bed):
    phone, laptop = bed.device.add_device("phone"), bed.device.add_device("laptop")
    bed.down = {2}
    bed.device.revoke("phone")
    bed.device.remove("password", "news")
    bed.shop.enrol(bed.device, "bob")
    bed.down = set()
    with pytest.raises(Unauthorized, match="a login needs 2"):
        phone.password("mail")
    laptop.accounts()
    assert all(log.problem for log in phone.status().logs)
    bed.down = {0}
    assert bed.shop.log_in(laptop, "bob") == "bob"
    assert bed.device.password("mail") == "hunter2 é"


def test_a_revocation_that_too_few_logs_hear_says_so(bed):
    bed.device.add_device("phone")
    bed.down = {1, 2}
    with pytest.raises(ServiceUnavailable, match="shutting a device out needs 2"):
        bed.device.revoke("phone")


def test_a_policys_refusal_is_not_taken_to_other_logs():
    bed = furnished(2, 1, policy=Policy(logins_per_day=1))
    bed.device.password("mail")
    with pytest.raises(PolicyRefused):
        bed.device.password("mail")
