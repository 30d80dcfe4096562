"""A log leaves the protocol. The client gives out no wrong credential, and nothing that links."""

import pytest
from msgspec.structs import replace

from pinfold.errors import Conflict, StoreRolledBack
from pinfold.larch import LogCheated, LogWarning
from pinfold.larch import messages as m
from pinfold.larch.client.journal import PasswordEntry
from pinfold.larch.errors import Rejected
from pinfold.larch.log.visit import USER
from support import flip
from support.larch import altering, furnished, is_right, listening, logins, only


@pytest.fixture
def bed():
    return furnished()


def spoil(bed, heading, change):
    """Changes the one value that the log stores under a heading."""
    blocks = bed.logs[0].store.blocks
    (key,) = (key for key in blocks if key.endswith(f"/{heading}"))
    blocks[key] = change(blocks[key])


def spoil_state(bed, field):
    def change(data):
        user = USER.load(data)
        return USER.encode(replace(user, **{field: flip(getattr(user, field))}))

    spoil(bed, "state", change)


@pytest.mark.parametrize(
    ("kind", "field"),
    [(m.Masked, name) for name in ("d", "e")]
    + [(m.SignatureShare, name) for name in ("nonce", "s", "mac", "alpha")],
)
def test_each_share_of_a_signature(bed, kind, field):
    bed.on_reply = altering(kind, field, flip)
    with pytest.raises(LogCheated):
        bed.shop.log_in(bed.device)
    bed.on_reply = None
    assert bed.shop.log_in(bed.device) == "alice"
    assert bed.device.status().presignatures == 18


def test_another_signing_key(bed):
    spoil_state(bed, "signing_share")
    with pytest.raises(LogCheated, match="share of the signature is wrong"):
        bed.shop.log_in(bed.device)


def test_a_log_that_offers_a_used_index_is_refused(bed):
    blocks, sent = dict(bed.logs[0].store.blocks), []
    bed.on_request = listening(sent)
    bed.shop.log_in(bed.device)
    bed.logs[0].store.blocks = blocks
    with pytest.raises(LogCheated, match="offers a presignature that has been used"):
        bed.shop.log_in(bed.device)
    bed.shop.log_in(bed.device)
    first, second = only(m.Sign, sent)
    assert first.batch != second.batch


def test_a_crash_before_the_last_round_spends_the_presignature(bed):
    blocks, sent = dict(bed.logs[0].store.blocks), []

    def crash(_, request):
        if isinstance(request, m.Finish):
            raise KeyboardInterrupt
        return request

    bed.on_request = crash
    with pytest.raises(KeyboardInterrupt):
        bed.shop.log_in(bed.device)
    bed.logs[0].store.blocks, bed.on_request = blocks, listening(sent)
    with pytest.raises(LogCheated, match="has been used"):
        bed.shop.log_in(bed.device)
    assert not only(m.Sign | m.Finish, sent)


@pytest.mark.parametrize("field", ["point", "challenge", "response"])
def test_each_field_of_a_passwords_share(bed, field):
    bed.on_reply = altering(
        m.Multiplied, "product", lambda p: replace(p, **{field: flip(getattr(p, field))})
    )
    for attempt in (bed.device.password, bed.device.add_password):
        with pytest.raises(LogCheated, match="fails its proof"):
            attempt("mail" if attempt == bed.device.password else "other")


def test_another_password_key(bed):
    spoil_state(bed, "password_key")
    with pytest.raises(LogCheated, match="fails its proof"):
        bed.device.password("mail")


def test_a_log_that_drops_one_password_fails_them_all_alike(bed):
    session, sent = bed.device.session(), []
    session.ask(0, m.Forget([session.journal.live(PasswordEntry)[0].id]), m.Done)
    bed.on_request = listening(sent)
    for name in ("mail", "news"):
        with pytest.raises(Rejected):
            bed.device.password(name)
    first, second = only(m.GetPassword, sent)
    assert first.ids == second.ids
    assert len(first.ids) == 2


def test_an_altered_totp_share_gives_no_wrong_code(bed):
    spoil(bed, "totp", lambda data: flip(data, -40))
    with pytest.raises(LogCheated, match="share of 'bank' is wrong"):
        bed.device.totp("bank")


def inverted(data, start, end):
    return data[:start] + bytes(byte ^ 0xFF for byte in data[start:end]) + data[end:]


@pytest.mark.parametrize(
    ("number", "start", "end", "complaint"),
    [
        (0, 0, 1, "malformed point"),  # base transfers
        (3, 100, 101, "not consistent"),  # the check on their extension
        (4, 16, 10_000, "triples fail"),
        (12, 2_000_000, 3_000_000, "garbled row"),
    ],
)
def test_altered_transfers_and_garbled_rows(bed, number, start, end, complaint):
    rounds = iter(range(100))

    def change(messages):
        if next(rounds) != number:
            return messages
        return [inverted(messages[0], start, end), b""]

    bed.on_reply = altering(m.Round, "messages", change)
    with pytest.raises(LogCheated, match=complaint):
        bed.device.totp("bank")


def test_altered_labels_use_up_the_circuit(bed):
    bed.device.prepare_totp()
    blocks, sent = dict(bed.logs[0].store.blocks), []
    bed.on_request, bed.on_reply = (
        listening(sent),
        altering(m.Labels, "answer", lambda a: flip(a, 0)),
    )
    with pytest.raises(LogCheated, match="garbled row"):
        bed.device.totp("bank")
    bed.logs[0].store.blocks, bed.on_reply = blocks, None
    assert is_right(bed.device.totp("bank"))
    first, second = only(m.GetCode, sent)
    assert first.prepared != second.prepared


def test_a_made_up_record_is_not_shown_as_a_login(bed):
    bed.device.password("mail")

    def forge(records):
        real = records[-1]
        statement = replace(real.signed.statement, time=real.signed.statement.time + 1)
        return [*records, replace(real, signed=replace(real.signed, statement=statement))]

    bed.on_reply = altering(m.Records, "records", forge)
    with pytest.warns(LogWarning, match="1 record that no device of yours signed"):
        assert logins(bed.device) == [("password", "mail")]


@pytest.mark.parametrize(
    ("tap", "complaint"),
    [
        (altering(m.Greeting, "generation", lambda _: b"unheard"), "refreshed"),
        (lambda *_: m.Done(), "another request"),
    ],
)
def test_nonsense(bed, tap, complaint):
    bed.on_reply = tap
    with pytest.raises((LogCheated, Conflict), match=complaint):
        bed.device.password("mail")


def test_endless_records(bed):
    bed.on_reply = altering(m.Records, "last", lambda _: "more")
    with pytest.raises(LogCheated, match="no end"):
        bed.device.audit()


def test_a_log_that_is_put_back_is_noticed_and_can_be_accepted(bed):
    phone, blocks = bed.device.add_device("phone"), dict(bed.logs[0].store.blocks)
    made = bed.device.add_password("later")
    bed.device.revoke("phone")
    bed.logs[0].store.blocks = blocks
    with pytest.raises(StoreRolledBack, match="lost changes"):
        bed.device.password("mail")
    assert bed.device.resync() == ["log0"]
    assert bed.device.password("later") == made
    assert "is revoked" in phone.status().logs[0].problem
