import pytest

from pinfold.common.numbers import DAY, HOUR
from pinfold.errors import InputError
from pinfold.larch import LogWarning, Policy, PolicyRefused
from support.larch import furnished, logins

pytestmark = pytest.mark.filterwarnings("ignore::pinfold.larch.LogWarning")


def test_rates_count_every_method_and_a_refusal_spends_nothing():
    bed = furnished(policy=Policy(logins_per_hour=2, logins_per_day=3))
    bed.device.password("mail")
    bed.shop.log_in(bed.device)
    with pytest.raises(PolicyRefused, match="2 logins an hour; they resume at 2023-11-14 23:13:20"):
        bed.shop.log_in(bed.device)
    assert bed.device.status().presignatures == 19
    bed.now += HOUR
    bed.device.password("mail")
    with pytest.raises(PolicyRefused, match="3 logins a day"):
        bed.device.password("mail")
    bed.now += DAY - HOUR
    bed.device.password("mail")
    assert len(logins(bed.device)) == 4


def test_networks_bind_logins_and_not_audits():
    bed = furnished(policy=Policy(networks=["192.0.2.7/24", "2001:db8::/32"]))
    for bed.address in ("192.0.2.200", "::ffff:192.0.2.1", "2001:db8::1"):
        bed.device.password("mail")
    for bed.address in ("198.51.100.1", "", "unknown"):
        with pytest.raises(PolicyRefused, match="no login from"):
            bed.device.password("mail")
    assert len(logins(bed.device)) == 3


def test_old_records_are_deleted():
    bed = furnished(policy=Policy(keep_days=7))
    for name in ("mail", "news"):
        bed.device.password(name)
        bed.now += 4 * DAY
    assert logins(bed.device) == [("password", "news")]


def test_a_stricter_policy_holds_at_once_and_a_looser_one_waits():
    bed = furnished()
    assert bed.device.set_policy(Policy(logins_per_day=0)) is None
    ready_at = bed.device.stolen().set_policy(Policy())
    with pytest.raises(PolicyRefused), pytest.warns(LogWarning, match="asks for a looser policy"):
        bed.device.password("mail")
    bed.now = ready_at
    assert bed.device.password("mail")


@pytest.mark.parametrize(
    "stop", [lambda v: v.object(v.status().proposals[0].id), lambda v: v.revoke("phone")]
)
def test_a_looser_policy_can_be_stopped(stop):
    bed = furnished()
    bed.now = bed.device.add_device("phone").set_policy(Policy(keep_days=1)) - 10
    stop(bed.device)
    bed.now += 20
    assert bed.device.status().logs[0].policy == Policy()


@pytest.mark.parametrize(
    ("looser", "stricter"),
    [
        ({"objection_seconds": 5}, {}),
        ({}, {"logins_per_hour": 9}),
        ({"logins_per_day": 10}, {"logins_per_day": 9}),
        ({"keep_days": 30}, {}),
        ({}, {"networks": ["10.0.0.0/8"]}),
        ({"networks": ["10.0.0.0/8", "::1"]}, {"networks": ["::1"]}),
    ],
)
def test_what_counts_as_looser(looser, stricter):
    assert Policy(**looser).allows_more_than(Policy(**stricter))
    assert not Policy(**stricter).allows_more_than(Policy(**looser))
    assert not Policy(**looser).allows_more_than(Policy(**looser))


@pytest.mark.parametrize(
    "fields",
    [
        {"objection_seconds": -1},
        {"logins_per_day": 1.5},
        {"keep_days": 0},
        {"networks": "::1"},
        {"networks": ["home"]},
    ],
)
def test_bad_policies(fields):
    with pytest.raises(InputError):
        Policy(**fields)
