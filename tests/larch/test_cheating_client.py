"""A thief has the whole vault, and leaves the protocol. Nothing comes without a true record."""

import pytest
from msgspec.structs import replace

from pinfold.errors import Conflict, InputError, Refused, ServiceUnavailable, TooLarge, Unauthorized
from pinfold.larch import LogCheated, Policy, limits
from pinfold.larch import messages as m
from pinfold.larch.client import passwords, totp
from pinfold.larch.client.archive import Archive
from pinfold.larch.client.enrolment import enroll
from pinfold.larch.client.journal import PasswordEntry, TotpEntry
from pinfold.larch.errors import Rejected
from pinfold.larch.records import Kind
from pinfold.larch.testbed import Device
from support import flip
from support.larch import altering, furnished, listening, logins, only


@pytest.fixture
def bed():
    bed = furnished()
    bed.thief, bed.replies = bed.device.stolen(), []
    bed.on_reply = listening(bed.replies)
    return bed


def resigned(bed, **changes):
    """A change to a record, which the thief then signs. A change is a function of the old value."""

    def change(signed):
        old = signed.statement
        new = replace(old, **{name: f(getattr(old, name)) for name, f in changes.items()})
        return bed.thief.session().archive.sign(new)

    return change


def at(path, change=flip):
    """Changes what lies at the end of a path of fields and places."""
    if not path:
        return change
    step, inner = path[0], at(path[1:], change)
    if isinstance(step, int):
        return lambda items: [inner(item) if i == step else item for i, item in enumerate(items)]
    return lambda record: replace(record, **{step: inner(getattr(record, step))})


def assert_gained_nothing(bed):
    assert not only(m.Masked | m.SignatureShare | m.Multiplied | m.Labels, bed.replies)
    bed.on_request = None
    assert logins(bed.device) == []


# FIDO2


def test_a_fido2_record_for_another_site(bed, monkeypatch):
    honest, decoy = Archive.fido2_cipher, bed.logs[0].engine.sha256(b"harmless.example")
    monkeypatch.setattr(Archive, "fido2_cipher", lambda self, nonce, _: honest(self, nonce, decoy))
    with pytest.raises(Rejected, match="proof does not show"):
        bed.shop.log_in(bed.thief)
    assert_gained_nothing(bed)


def test_a_fido2_record_under_another_key(bed, monkeypatch):
    honest = Archive.__init__

    def with_another_key(self, engine, seed):
        honest(self, engine, seed)
        self.fido2_key = bytes(16)

    monkeypatch.setattr(Archive, "__init__", with_another_key)
    with pytest.raises(Rejected, match="proof does not show"):
        bed.shop.log_in(bed.thief)
    assert_gained_nothing(bed)


def every(change):
    return lambda items: [change(item) for item in items]


@pytest.mark.parametrize(
    ("field", "change"),
    [
        ("digest", flip),
        ("proof", at(["salt"])),
        ("proof", at(["challenge"])),
        ("proof", at(["openings", 5, "seeds", 0])),
        ("proof", at(["openings", 5, "seeds", 1])),
        ("proof", at(["openings", 136, "view"], lambda view: flip(view, 0))),
        ("proof", at(["openings", 0, "commitment"])),
        ("proof", at(["openings"], every(at(["last_share"], lambda s: s and flip(s, 0))))),
        ("proof", at(["openings"], lambda openings: openings[:-1])),
        ("proof", at(["openings"], lambda _: [])),
        ("signed", at(["signature"])),
        ("batch", lambda batch: flip(batch, 0)),
        ("index", lambda _: 10**6),
    ],
)
def test_each_field_of_a_fido2_request(bed, field, change):
    bed.on_request = altering(m.Sign, field, change)
    with pytest.raises(Rejected):
        bed.shop.log_in(bed.thief)
    assert_gained_nothing(bed)
    assert bed.device.status().presignatures == 20


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ({"body": lambda _: b""}, "wrong size"),
        ({"kind": lambda _: Kind.REFRESH}, "another method"),
        ({"device": flip}, "another method, device"),
        ({"quorum": lambda _: (1,)}, "device or log"),
        ({"time": lambda time: time - 302_000}, "clock is 30. s"),
    ],
)
def test_a_record_that_is_missing_or_disguised(bed, changes, complaint):
    for kind, attempt in (
        (m.Sign, lambda: bed.shop.log_in(bed.thief)),
        (m.GetPassword, lambda: bed.thief.password("mail")),
    ):
        bed.on_request = altering(kind, "signed", resigned(bed, **changes))
        with pytest.raises(Rejected, match=complaint):
            attempt()
    assert_gained_nothing(bed)


def test_a_presignature_serves_once(bed):
    bed.shop.log_in(bed.thief)
    bed.replies.clear()
    bed.on_request = altering(m.Sign, "index", lambda _: 0)
    with pytest.raises(Rejected, match="presignature is used"):
        bed.shop.log_in(bed.thief)
    assert not only(m.Masked, bed.replies)


@pytest.mark.parametrize("field", ["d", "check"])
def test_a_wrong_mac_gets_no_share_and_no_second_try(bed, field):
    sent, alter = [], altering(m.Finish, field, flip)
    bed.on_request = lambda log, request: alter(log, listening(sent)(log, request))
    session = bed.thief.session()
    with pytest.raises(Refused, match="MAC"):
        bed.shop.log_in(bed.thief)
    bed.on_request = None
    with pytest.raises(Conflict, match="no signature is under way"):
        session.ask(0, only(m.Finish, sent)[0], m.SignatureShare)
    assert not only(m.SignatureShare, bed.replies)


def test_a_finished_login_cannot_be_replayed(bed):
    sent, session = [], bed.thief.session()
    bed.on_request = listening(sent)
    bed.shop.log_in(bed.thief)
    bed.thief.password("mail")
    bed.thief.totp("bank")
    bed.on_request = None
    for request in only(m.Finish | m.Sign | m.GetPassword | m.GetCode, sent):
        with pytest.raises(Refused, match=r"earlier request|no signature is under way"):
            session.ask(0, request, m.Done)
    again = replace(only(m.GetCode, sent)[0], signed=session.signed(Kind.TOTP, bytes(28), (0,)))
    with pytest.raises(Rejected, match="circuit is used"):
        session.ask(0, again, m.Labels)
    assert len(logins(bed.device)) == 3


def test_no_answer_leaves_a_log_that_cannot_store_the_record(bed, monkeypatch):
    bed.thief.prepare_totp()
    session, sent = bed.thief.session(), []
    bed.on_request = listening(sent)

    def full_disk(_):
        raise ServiceUnavailable("the disk is full")

    with monkeypatch.context() as patch:
        patch.setattr(bed.logs[0].store, "write", full_disk)
        for attempt in (bed.thief.password, bed.thief.totp, lambda _: bed.shop.log_in(bed.thief)):
            with pytest.raises(ServiceUnavailable, match="disk is full"):
                attempt("mail" if attempt == bed.thief.password else "bank")
    with pytest.raises(Conflict):
        session.ask(0, m.Finish(bytes(32), bytes(32), bytes(32)), m.SignatureShare)
    assert_gained_nothing(bed)


# Passwords


@pytest.mark.parametrize(
    "path",
    [
        *(["commitments", 0, name] for name in ("c_l", "c_a", "c_b", "c_d1", "c_d2")),
        *(["responses", 0, name] for name in ("f", "z_a", "z_b")),
        ["z_d"],
    ],
)
def test_each_field_of_a_password_proof(bed, path):
    bed.on_request = altering(m.GetPassword, "proof", at(path))
    with pytest.raises(Rejected, match="proof does not show"):
        bed.thief.password("mail")
    assert_gained_nothing(bed)


@pytest.mark.parametrize("half", [0, 33])
def test_a_malformed_point_in_a_record(bed, half):
    def spoil(body):
        return body[:half] + b"\2" + b"\xff" * 32 + body[half + 33 :]

    bed.on_request = altering(m.GetPassword, "signed", resigned(bed, body=spoil))
    with pytest.raises(Rejected, match="malformed point"):
        bed.thief.password("mail")
    assert_gained_nothing(bed)


def test_a_password_record_for_another_site_gives_that_sites_share(bed, monkeypatch):
    honest = passwords.prove
    _, news = bed.thief.session().journal.live(PasswordEntry)
    monkeypatch.setattr(passwords, "prove", lambda s, ids, _, q: honest(s, ids, news.id, q))
    with pytest.raises(Refused, match="share of 'mail'"):
        bed.thief.password("mail")
    assert logins(bed.device) == [("password", "news")]


def test_a_proof_over_a_list_of_the_thiefs_own(bed):
    session, ids = bed.thief.session(), [bytes(16)]
    signed, proof, _ = passwords.prove(session, ids, ids[0], (0,))
    for named in (ids, [], None):
        with pytest.raises(Rejected):
            session.ask(0, m.GetPassword(signed, named, proof), m.Multiplied)
    assert_gained_nothing(bed)


def test_an_id_is_never_registered_twice(bed):
    session = bed.thief.session()
    mail, news = session.journal.live(PasswordEntry)
    session.ask(0, m.Forget([news.id]), m.Done)
    for account in (mail, news):
        with pytest.raises(Conflict, match="registered before"):
            session.ask(0, m.AddPassword(account.id), m.Multiplied)
    assert_gained_nothing(bed)


def test_an_account_cannot_be_renamed_to_hide_a_login(bed):
    session = bed.thief.session()
    session.note(replace(session.journal.live(PasswordEntry)[0], name="harmless"))
    bed.thief.password("mail")
    bed.thief.remove("password", "mail")
    assert logins(bed.device) == [("password", "mail")]


# TOTP


def test_a_totp_record_for_another_site_gives_no_code(bed, monkeypatch):
    decoy, honest, outputs = bed.device.add_totp("decoy", "A" * 16), Archive.totp_cipher, []
    evaluate = totp.Evaluator.evaluate
    with monkeypatch.context() as patch:
        patch.setattr(Archive, "totp_cipher", lambda self, nonce, _: honest(self, nonce, decoy.id))
        patch.setattr(
            totp.Evaluator, "evaluate", lambda *a: outputs.append(evaluate(*a)) or outputs[0]
        )
        with pytest.raises(LogCheated):
            bed.thief.totp("bank")
    assert outputs == [{"valid": b"\0", "code": bytes(4)}]


def test_codes_cannot_be_fetched_ahead(bed):
    later = resigned(bed, time=lambda time: time + 32_000)
    bed.on_request = altering(m.GetCode, "signed", later)
    with pytest.raises(Rejected, match="limit is 30 s"):
        bed.thief.totp("bank")
    assert_gained_nothing(bed)


def test_a_totp_share_cannot_be_replaced(bed):
    session = bed.thief.session()
    (bank,) = session.journal.live(TotpEntry)
    with pytest.raises(Rejected, match="registered already"):
        session.ask(0, m.AddTotp(bank.id, bank.shares), m.Done)
    for accounts in ([], [bank.id, bank.id], [bytes(16)]):
        with pytest.raises(Rejected, match="does not have"):
            session.ask(0, m.Prepare(bytes(16), (0,), accounts), m.Round)


def test_a_spoiled_offline_phase_cannot_be_resumed(bed):
    session = bed.thief.session()
    bed.on_request = altering(m.Round, "messages", at([0], lambda own: own[:-1]))
    with pytest.raises(Refused, match="wrong size"):
        bed.thief.totp("bank")
    bed.on_request = None
    with pytest.raises(Conflict, match="no circuit"):
        session.ask(0, m.Round([b"", b""]), m.Round)
    assert_gained_nothing(bed)


# Any request


def test_a_stranger_and_another_user_get_nothing(bed):
    log, hello = bed.logs[0], m.CALL.encode(m.Call(b"", m.Hello(0, [])))
    for token in ("", flip(bed.thief.state.logs[0].token.encode()).decode()):
        with pytest.raises(Unauthorized):
            log.handle(token, hello)
    bed.device.password("mail")
    bob = Device(bed.device.means, enroll(bed.device.means, ["log0"], 1, 1, Policy(), "bob"))
    assert (bob.accounts(), bob.audit()) == ([], [])


def test_malformed_and_oversized_requests(bed, monkeypatch):
    log, token = bed.logs[0], bed.thief.state.logs[0].token
    good, before = m.CALL.encode(m.Call(b"", m.AddPassword(bytes(16)))), dict(log.store.blocks)
    for data in (b"", good[:-1], good + b"\0", b"\2" + good[1:], b"\1" + b"\x91" * 10**5):
        with pytest.raises(InputError, match="the request"):
            log.handle(token, data)
    monkeypatch.setattr(limits, "MAX_MESSAGE", len(good) - 1)
    with pytest.raises(TooLarge):
        log.handle(token, good)
    assert log.store.blocks == before
