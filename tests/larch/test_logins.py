"""Honest parties: the three methods, what the audit shows, and what the log gets to see."""

import base64

import pytest

from pinfold.common.encoding import pack
from pinfold.errors import InputError, ServiceUnavailable
from pinfold.larch import UnknownAccount, limits
from pinfold.larch import messages as m
from pinfold.larch.testbed import Testbed
from support.larch import SECRET, Shop, furnished, is_right, listening, logins, oathtool, only


@pytest.fixture
def bed():
    return furnished()


def test_each_method_logs_in_and_leaves_one_record(bed):
    vault = bed.device
    assert logins(vault) == []
    assert bed.shop.log_in(vault) == "alice"
    assert is_right(code := vault.totp("bank"))
    assert code.expires % 30 == 0 < code.expires - code.time <= 30
    assert vault.password("mail") == "hunter2 é"
    assert logins(vault) == [("fido2", "shop"), ("totp", "bank"), ("password", "mail")]
    first = vault.audit()[0]
    assert (first.site, first.device, first.address) == ("shop.localhost", "first", bed.address)
    assert [record.method for record in vault.audit(changes=True)][:2] == ["enrolment", "fido2"]


def test_totp_options_agree_with_oathtool_and_look_alike_to_the_log():
    bed, long_key = Testbed(), base64.b32encode(bytes(range(70))).decode()
    options = {
        "plain": {"secret": SECRET},
        "odd": {"secret": long_key, "algorithm": "SHA256", "digits": 8, "period": 45},
    }
    bed.device.add_totp("plain", SECRET.lower())
    uri = f"otpauth://totp/Bank:bob?secret={long_key}&algorithm=SHA256&digits=8&period=45"
    account = bed.device.add_totp("odd", uri)
    assert (account.site, account.user) == ("Bank", "bob")
    seen = []
    for name in options:
        bed.exchanges.clear()
        code = bed.device.totp(name)
        assert code.code == oathtool(code.time, **options[name])
        seen.append([exchange[:4] for exchange in bed.exchanges])
    assert seen[0] == seen[1]


def test_a_prepared_circuit_serves_one_login_in_one_round_trip(bed):
    vault = bed.device
    vault.prepare_totp()
    assert vault.status().totp_prepared
    bed.now += 86_400
    bed.exchanges.clear()
    vault.prepare_totp()
    assert is_right(vault.totp("bank"))
    assert [exchange.request for exchange in bed.exchanges] == ["Hello", "Hello", "GetCode"]
    assert not vault.status().totp_prepared
    assert list(vault.store.secrets) == ["larch-vault"]


def test_a_circuit_is_not_used_for_an_account_that_is_added_later(bed):
    bed.device.prepare_totp()
    bed.device.add_totp("later", SECRET)
    assert is_right(bed.device.totp("later"))


def test_generated_passwords_differ_and_suit_a_site(bed):
    vault = bed.device
    made = [vault.add_password(f"site {i}", length=8) for i in range(5)]
    assert len(set(made)) == 5
    assert all(len(p) == 8 and not p.isalnum() and p.lower() != p != p.upper() for p in made)
    assert vault.add_password("plain", symbols=False).isalnum()
    assert vault.password("site 3") == made[3]


@pytest.mark.parametrize("password", [" padded ", "\0", "ends\x80\0", "é" * 512])
def test_any_text_is_a_password(bed, password):
    bed.device.add_password("odd", password)
    assert bed.device.password("odd") == password


def test_neither_side_stores_a_secret_and_the_log_sees_no_name(bed):
    heard = []
    bed.on_request = listening(heard)
    bed.device.add_password("second mail", "correct horse", site="example.org")
    bed.shop.log_in(bed.device)
    bed.device.password("second mail")
    log = b"".join(bed.logs[0].store.blocks.values()) + pack(heard)
    vault = b"".join(bed.device.store.secrets.values())
    for secret in (b"correct horse", b"hunter2", base64.b32decode(SECRET)):
        assert secret not in log + vault
    site_hash = bed.logs[0].engine.sha256(b"shop.localhost")
    for name in (b"second mail", b"example.org", b"shop.localhost", b"alice", b"first", site_hash):
        assert name not in log
    assert b"second mail" in vault


def test_two_logins_to_one_site_share_no_bytes(bed):
    heard = []
    bed.on_request = listening(heard)
    for _ in range(2):
        bed.device.password("mail")
        bed.shop.log_in(bed.device)
    for kind in (m.GetPassword, m.Sign):
        one, other = (request.signed.statement.body for request in only(kind, heard))
        assert not any(one[at : at + 4] in other for at in range(len(one) - 3))


def test_sites_get_unrelated_keys(bed):
    bed.shop.enrol(bed.device, "bob")
    (_, alices), (_, bobs) = bed.shop.registered
    assert alices.public_key != bobs.public_key
    assert bed.shop.log_in(bed.device, "bob") == "bob"
    assert logins(bed.device) == [("fido2", "shop or bob at shop.localhost")]


def test_a_removed_account_is_gone_from_the_log_and_stays_in_the_audit(bed):
    vault, heard = bed.device, []
    thief = vault.stolen()
    vault.password("mail")
    vault.remove("password", "mail")
    vault.remove("totp", "bank")
    for device in (vault, thief):
        with pytest.raises(UnknownAccount):
            device.password("mail")
    bed.on_request = listening(heard)
    assert len(vault.password("news")) == 20
    assert only(m.GetPassword, heard)[0].ids is None
    assert logins(vault) == [("password", "mail"), ("password", "news")]
    vault.add_totp("bank", SECRET)
    assert is_right(vault.totp("bank"))


def test_an_unreachable_log_wastes_nothing(bed):
    vault = bed.device
    vault.prepare_totp()
    before, bed.down = dict(vault.store.secrets), {0}
    for attempt in (
        lambda: bed.shop.log_in(vault),
        lambda: vault.totp("bank"),
        lambda: vault.password("mail"),
        lambda: vault.add_password("other"),
        vault.audit,
    ):
        with pytest.raises(ServiceUnavailable, match=r"^the log log0: it does not answer$"):
            attempt()
    assert vault.store.secrets == before
    assert "does not answer" in vault.status().logs[0].problem


def test_long_audits_and_journals_come_in_pages(monkeypatch):
    monkeypatch.setattr(limits, "RECORDS_PAGE", 2)
    monkeypatch.setattr(limits, "JOURNAL_PAGE", 2)
    bed = Testbed()
    phone = bed.device.add_device("phone")
    for name in "abcde":
        bed.device.add_password(name)
        bed.device.password(name)
    assert logins(phone) == [("password", name) for name in "abcde"]


def test_both_engines_send_the_same_bytes_for_a_password():
    transcripts = []
    for engine in ("fast", "reference"):
        bed, heard = Testbed(presignatures=2, engine=engine), []
        bed.on_request = bed.on_reply = listening(heard)
        assert bed.device.add_password("mail") == bed.device.password("mail")
        transcripts.append(pack([heard, bed.logs[0].store.blocks]))
    assert transcripts[0] == transcripts[1]


@pytest.mark.parametrize(
    ("attempt", "complaint"),
    [
        (lambda v: v.password("mial"), "unknown password account 'mial'; did you mean mail"),
        (lambda v: v.totp("mail"), "unknown totp account"),
        (lambda v: v.add_password("mail"), "named 'mail' already"),
        (lambda v: v.add_password(" "), "1 to 200 characters"),
        (lambda v: v.add_password("a\nb"), "control character"),
        (lambda v: v.add_password("x", ""), "1 to 1,024 bytes"),
        (lambda v: v.add_password("x", "\udc80"), "UTF-8"),
        (lambda v: v.add_password("x", length=3), "from 8"),
        (lambda v: v.add_totp("x", SECRET, algorithm="SHA512"), "'SHA512' is not supported"),
        (lambda v: v.remove("sms", "mail"), "unknown method"),
        (
            lambda v: v.add_fido2(
                Shop().register_begin("b"), "https://shop.localhost", name="shop"
            ),
            "already",
        ),
    ],
)
def test_bad_input_is_named_and_changes_nothing(bed, attempt, complaint):
    before = dict(bed.logs[0].store.blocks), dict(bed.device.store.secrets)
    with pytest.raises(InputError, match=complaint):
        attempt(bed.device)
    assert before == (bed.logs[0].store.blocks, bed.device.store.secrets)
