import msgspec
import pytest

from pinfold.cks import BadQuote, Policy, channel
from pinfold.cks import messages as m
from pinfold.cks.client import open_reply
from pinfold.cks.errors import StaleQuote
from pinfold.cks.testbed import Testbed
from pinfold.errors import InputError, Refused
from pinfold.hardware.enclave.evidence import Evidence
from support import flip
from support.cks import join, signs


class Wire:
    """Between a client and its host."""

    def __init__(self, store):
        client = store._client()
        self.host, client.link, self.sent, self.received = client.link, self, [], []
        self.attest = self.host.attest

    def call(self, request):
        self.sent.append(request)
        self.received.append(self.host.call(request))
        return self.received[-1]


@pytest.fixture
def wire(store):
    return Wire(store)


@pytest.mark.parametrize("field", Evidence.__struct_fields__)
def test_an_altered_quote_stops_the_client_before_it_sends_anything(store, wire, field):
    good = msgspec.json.decode(wire.attest(), type=Evidence)
    bad = msgspec.structs.replace(good, **{field: flip(getattr(good, field))})
    wire.attest = lambda: msgspec.json.encode(bad)
    with pytest.raises(BadQuote):
        join(store, "alice")
    assert not wire.sent


@pytest.mark.parametrize("quote", [b"", b"[" * 9999, b"\xff", b"{}", b"<html>"])
def test_what_is_no_quote(store, wire, quote):
    wire.attest = lambda: quote
    with pytest.raises(BadQuote, match="does not parse"):
        store.identity()


def test_another_enclave_is_refused(store, wire):
    store._client().enclave = None
    with pytest.raises(BadQuote, match="enclave that you do not trust"):
        join(store, "alice")
    assert not wire.sent


def test_a_host_cannot_swap_in_another_store(store, wire, alice):
    wire.host = Testbed(seed=1).machines[0].host
    wire.attest = wire.host.attest
    with pytest.raises(BadQuote, match="this is another store"):
        alice.overview()


def test_a_replay_is_refused_now_later_and_after_a_restart(bed, machine, wire, alice, key):
    alice.set_policy(key, Policy(uses=5))
    alice.sign(key, b"data")
    with pytest.raises(Refused, match="replay"):
        machine.host.call(wire.sent[-1])
    for change in (lambda: bed.wait(600), machine.restart):
        alice.sign(key, b"data")
        change()
        with pytest.raises(StaleQuote):
            machine.host.call(wire.sent[-1])
    assert alice.key(key).policy.uses == 2


def test_a_host_that_lies_about_a_stale_quote_gets_no_second_use(wire, alice, key):
    alice.set_policy(key, Policy(uses=5))

    def lie(request):
        del wire.call
        wire.call(request)
        raise StaleQuote("send it again")

    wire.call = lie
    with pytest.raises(Refused, match="received already"):
        alice.sign(key, b"data")
    assert alice.key(key).policy.uses == 4


def test_an_altered_request_or_a_swapped_reply_is_refused(machine, wire, alice, key):
    for at in (9, 40, 80, -1):
        with pytest.raises(InputError, match="not sealed for this enclave"):
            machine.host.call(flip(wire.sent[-1], at))
    wire.call = lambda _: wire.received[-1]
    with pytest.raises(Refused, match="not the enclave's answer"):
        alice.overview()


def test_the_host_sees_no_name_and_no_password(machine, store, wire):
    user = join(store, "someone")
    assert signs(user, user.gen_key(label="a label"))
    seen = b"".join([*wire.sent, *wire.received, *machine.disk.blocks.values()])
    assert not any(each in seen for each in (b"someone", b"a label", user._password))


@pytest.mark.parametrize("message", [b"", b"{}", b"\xff", b"[" * 99_999, b'{"id": 1e999}'])
def test_a_sealed_request_that_is_nonsense_harms_nobody(bed, machine, alice, key, message):
    report, enclave = bed.client().report(), machine.host.enclave
    sealed, own = channel.Channel(report.data).seal(report.said.channel_key, message, bed.rng)
    assert open_reply(own, machine.host.call(sealed)).error == "InputError"
    assert machine.host.enclave is enclave
    assert signs(alice, key)


def test_one_batch_gets_one_guess_and_no_extra_use(bed, machine, alice, key):
    alice.set_policy(key, Policy(uses=2))
    client, sign = bed.client(), m.Sign(key.key_id, bytes(32))
    logins = [alice._login(None)] * 3 + [m.Login("alice", bytes(32)), alice._login(None)]
    requests, keys = zip(*(client.seal(bed.rng(4), each, sign) for each in logins), strict=True)
    before = machine.anchor.counter()
    replies = map(open_reply, keys, machine.host.process(requests))
    errors = [getattr(each, "error", None) for each in replies]
    assert errors == [None, None, "PolicyRefused", "WrongPassword", "BackedOff"]
    assert machine.anchor.counter() == before + 2


def test_a_kept_copy_of_a_delegation_does_not_undo_its_end(bed, machine, wire, alice, bob, key):
    kept = []

    def keep(request):
        del wire.call
        kept.append(request)
        raise StaleQuote("send it again")

    wire.call = keep
    alice.delegate(key, "bob")
    alice.undelegate(key, "bob")
    for _ in range(20):
        alice.set_policy(key, Policy())
    bed.wait(599)
    machine.host.call(kept[0])
    assert alice.key(key).delegates == {}


def test_a_batch_that_grows_large_puts_off_the_rest(bed, machine, alice, key, monkeypatch):
    monkeypatch.setattr("pinfold.cks.enclave.dispatch._BUDGET", 100)
    client, sign = bed.client(), m.Sign(key.key_id, bytes(32))
    sealed = [client.seal(bed.rng(4), alice._login(None), sign) for _ in range(2)]
    first, second = machine.host.process([request for request, _ in sealed])
    assert open_reply(sealed[0][1], first).data
    assert open_reply(sealed[1][1], second).error == "ServiceUnavailable"


@pytest.mark.parametrize(
    "reply",
    [b'{"x":' + b"[" * 99_999, msgspec.json.encode(m.Refusal("?", "")).replace(b"?", b"\xff")],
    ids=["deep", "not UTF-8"],
)
def test_a_sealed_reply_that_cannot_be_read_is_refused(reply):
    key = bytes(32)
    with pytest.raises(Refused, match="may have been carried out"):
        open_reply(key, channel.seal_reply(key, reply))
