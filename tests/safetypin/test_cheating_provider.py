"""The provider talks to the HSMs itself, and logs whatever it likes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pinfold.engines.engine import Inauthentic
from pinfold.errors import StoreDamaged
from pinfold.primitives import channel, elgamal
from pinfold.safetypin import TooFewHsms, WrongPin, envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import Attempt, Evidence, Opening, claims_of, commitment_of
from pinfold.safetypin.hsm_messages import Reason, Refusal
from pinfold.safetypin.lab.rogue import Rogue
from pinfold.safetypin.lab.thief import Thief
from pinfold.safetypin.provider.slot_keys import LIST
from pinfold.safetypin.series import Policy, Role
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.fleet import (
    ask,
    blocks_for,
    cluster_of,
    envelope_of,
    evidence_for,
    intercept,
    logged_attempt,
    state_of,
    with_opening,
)

REPLY_SECRET = 12345


def _claims(bed, binding, outer, cluster, *, number=0, log=True):
    """Claims for any attempt at all, under the provider's own reply key."""
    engine = bed.client.engine
    root, reply_key = envelope.ciphertext_tree(engine, outer).root, engine.public_key(REPLY_SECRET)
    attempt = Attempt(Opening(binding, root, cluster, reply_key, bytes(16)), 0, number)
    if log:
        Rogue(bed).log([attempt])
    return claims_of(engine, attempt, outer)


def _open_outer(bed, claims, victim):
    """Runs round one, and tries its shares on the victim's envelope."""
    engine, shares = bed.client.engine, {}
    for claim in claims:
        answer = ask(bed, claim.hsm, m.Decrypt(claim, evidence_for(bed, claim)))
        context = answer.terms.context(commitment_of(engine, claim.attempt.opening), claim.position)
        sender = bed.at_setup.members[claim.hsm].encryption_key
        shares[claim.position] = channel.receive(
            engine, REPLY_SECRET, sender, context, answer.sealed
        )
    return envelope.open_outer(engine, 4, victim, shares)


def _inner(bed, user, pin):
    """The inner layer, as a thief of every long-term key would have it."""
    return Thief(bed, range(len(bed.hsms))).inner(
        envelope_of(bed, user), cluster_of(bed, user, pin)
    )


def _order(bed, position):
    return m.Order(0, 0, _inner(bed, "alice", "0123").shares[position % 8].ciphertext)


def _both_rounds(bed, claim, hsm=None, evidence=None):
    """The one reason for which both rounds are refused."""
    hsm = claim.hsm if hsm is None else hsm
    evidence = evidence or evidence_for(bed, claim) or Evidence((), ())
    blocks = blocks_for(bed, hsm, claim.binding.series)
    requests = (
        m.Decrypt(claim, evidence),
        m.Prepare(claim, evidence, _order(bed, claim.position), blocks),
    )
    (reply,) = {ask(bed, hsm, request) for request in requests}
    return reply.reason


@pytest.fixture
def alice(bed):
    sealed = envelope_of(bed, "alice")
    return sealed.binding, sealed.outer, cluster_of(bed, "alice", "0123")


def test_the_control_a_logged_right_guess_does_open_the_outer_layer(bed, alice):
    opened = _open_outer(bed, _claims(bed, *alice, number=2), envelope_of(bed, "alice"))
    assert opened == _inner(bed, "alice", "0123")


def test_an_unlogged_attempt_is_refused(bed, alice):
    assert {_both_rounds(bed, c) for c in _claims(bed, *alice, log=False)} == {Reason.NOT_LOGGED}


def test_nothing_in_a_logged_attempt_can_be_swapped(bed, alice):
    claim = logged_attempt(bed, "alice", "0123").claims[0]
    cluster, bobs = claim.attempt.opening.cluster, envelope_of(bed, "bob")
    for forged in (
        with_opening(claim, reply_key=bed.client.engine.public_key(REPLY_SECRET)),
        with_opening(claim, cluster=(cluster[0], *cluster[:0:-1])),
        replace(claim, attempt=replace(claim.attempt, number=1)),
        with_opening(claim, binding=bobs.binding),
        with_opening(claim, ciphertext_root=bytes(32)),
        replace(claim, share=bobs.outer.shares[0]),
    ):
        assert _both_rounds(bed, forged, evidence=evidence_for(bed, claim)) == Reason.NOT_LOGGED


def test_a_guess_past_k_is_refused(bed, alice):
    binding, outer, cluster = alice
    greedy = replace(binding.series, policy=Policy(99))
    for number, policy in ((3, binding), (4, replace(binding, series=greedy))):
        claims = _claims(bed, policy, outer, cluster, number=number)
        assert {_both_rounds(bed, claim) for claim in claims} == {Reason.NO_GUESSES}


@pytest.mark.parametrize(
    "change",
    [
        {"policy": Policy(2)},
        {"salt": bytes(16)},
        {"account": bytes(32)},
        {"first_attempt": 3},  # as if to win fresh guesses
        {"role": Role.SALT},
        "serial",
        "position",
    ],
)
def test_a_relabelled_envelope_gives_useless_shares_and_no_refusal(bed, alice, change):
    binding, outer, cluster = alice
    if change == "position":
        outer, cluster = replace(outer, shares=outer.shares[::-1]), cluster[::-1]
    elif change == "serial":
        binding = replace(binding, serial=bytes(16))
    else:
        binding = replace(binding, series=replace(binding.series, **change))
    claims = _claims(bed, binding, outer, cluster, number=binding.series.first_attempt)
    with pytest.raises(Inauthentic):
        _open_outer(bed, claims, envelope_of(bed, "alice"))


def test_an_altered_share_is_answered_like_any_other(bed, alice):
    binding, outer, cluster = alice
    shares = tuple(elgamal.Untagged(bytes(33), share.block) for share in outer.shares)
    claims = _claims(bed, binding, replace(outer, shares=shares), cluster)
    with pytest.raises(Inauthentic):
        _open_outer(bed, claims, envelope_of(bed, "alice"))


def test_another_users_ciphertext_is_useless_in_round_one_and_refused_in_round_two(bed, alice):
    _, outer, cluster = alice
    claims = _claims(bed, envelope_of(bed, "bob").binding, outer, cluster)
    with pytest.raises(Inauthentic):
        _open_outer(bed, claims, envelope_of(bed, "alice"))
    questions = {claim.hsm: (claim, _order(bed, claim.position)) for claim in claims}
    replies = bed.provider.puncturer.puncture(questions, evidence_for(bed, claims[0]))
    assert set(replies.values()) == {Refusal(Reason.BAD_CIPHERTEXT)}
    assert bed.recover("alice", "0123") == b"alice's data"


def test_a_client_notices_another_users_envelope_before_it_spends_a_guess(bed):
    bed.store.write({"backup/bob": bed.store.get("backup/alice")})
    with pytest.raises(StoreDamaged, match="not theirs"):
        bed.recover("bob", "0123")


def test_an_hsm_outside_the_committed_cluster_refuses(bed, alice):
    claim = logged_attempt(bed, "alice", "0123").claims[0]
    for hsm in set(range(24)) - {claim.hsm}:
        assert _both_rounds(bed, claim, hsm) == Reason.NOT_IN_CLUSTER
    assert _both_rounds(bed, replace(claim, position=8), claim.hsm) == Reason.NOT_IN_CLUSTER


@pytest.mark.parametrize("cluster", [tuple(range(24)), tuple(range(7)), (0,) * 8])
def test_a_list_that_is_not_n_different_hsms_is_refused(bed, alice, cluster):
    assert _both_rounds(bed, _claims(bed, *alice[:2], cluster)[0]) == Reason.NOT_IN_CLUSTER


def test_a_replayed_tree_path_is_refused(bed, alice):
    rounds = logged_attempt(bed, "alice", "0123")
    claim, order = rounds.claims[0], _order(bed, 0)
    (old,) = blocks_for(bed, claim.hsm, claim.binding.series)
    rounds.round_one()
    rounds.round_two()
    (new,) = blocks_for(bed, claim.hsm, claim.binding.series)

    def prepare(blocks):
        return ask(bed, claim.hsm, m.Prepare(claim, evidence_for(bed, claim), order, (blocks,)))

    for at in range(len(new) - 5):
        assert prepare(new[:at] + old[at : at + 1] + new[at + 1 :]) == Refusal(Reason.BAD_TREE)
    assert ask(bed, claim.hsm, m.Commit(prepare(new).ticket)).terms.slot is None  # only a receipt


def test_no_answer_leaves_before_the_puncture_and_none_can_undo_it(bed):
    claim = logged_attempt(bed, "alice", "0123").claims[0]
    before, blocks = state_of(bed, claim.hsm), blocks_for(bed, claim.hsm, claim.binding.series)
    request = m.Prepare(claim, evidence_for(bed, claim), _order(bed, 0), blocks)
    prepared = [ask(bed, claim.hsm, request) for _ in range(2)]
    assert state_of(bed, claim.hsm) == before
    answer = ask(bed, claim.hsm, m.Commit(prepared[1].ticket))
    after = state_of(bed, claim.hsm)
    assert after.keys.kept != before.keys.kept
    assert ask(bed, claim.hsm, m.Commit(prepared[0].ticket)) == Refusal(Reason.UNKNOWN_TICKET)
    assert ask(bed, claim.hsm, m.Commit(prepared[1].ticket)) == answer
    assert state_of(bed, claim.hsm) == after


def test_a_client_never_encrypts_to_slot_keys_that_the_provider_swapped_in(bed):
    own = bed.client.engine.public_key(REPLY_SECRET)
    bed.store.write({f"key/{hsm}/0/slots/0": LIST.encode((own,) * 64) for hsm in range(24)})
    with pytest.raises(TooFewHsms, match="no usable key"):
        bed.backup("carol", "1", b"data")


def test_nor_to_derived_keys_that_it_swapped_in_and_a_few_go_unremarked():
    bed = Testbed(tiny(hsms=8, lazy=True))
    own = bed.client.engine.public_key(REPLY_SECRET)

    def swap(hsm, request):
        return m.REPLY.encode(replace(ask(bed, hsm, request), public_keys=(own,) * 5))

    intercept(bed, [0, 1], m.DeriveKeys, swap)
    bed.backup("alice", "0123", b"data")
    assert not any(own in share.slot_keys for share in _inner(bed, "alice", "0123").shares)
    assert bed.recover("alice", "0123") == b"data"


def test_with_two_guesses_a_provider_can_hijack_a_recovery_as_documented(bed, alice):
    seen = []
    intercept(bed, range(24), m.Decrypt, lambda _, request: seen.append(request.claim) or b"")
    with pytest.raises(TooFewHsms):
        bed.recover("alice", "0123")
    claims = _claims(bed, *alice[:2], seen[0].attempt.opening.cluster, number=1)
    assert _open_outer(bed, claims, envelope_of(bed, "alice")) == _inner(bed, "alice", "0123")


def test_altered_requests_never_crash_an_hsm_or_change_its_secrets():
    bed, requests = Testbed(tiny(hsms=8, lazy=True)), []
    bed.links[0] = lambda data: requests.append(data) or bed.hsms[0](data)
    bed.backup("alice", "0123", b"data")
    with pytest.raises(WrongPin):
        bed.recover("alice", "1")
    bed.recover("alice", "0123")
    before = state_of(bed, 0)

    @settings(max_examples=600)
    @given(st.sampled_from(sorted(set(requests))), st.floats(0, 1), st.binary(max_size=3))
    def send(request, where, noise):
        at = int(where * len(request))
        reply = bed.hsms[0](request[:at] + noise + request[at + 1 :])
        assert isinstance(m.REPLY.decode(reply), m.Reply)

    send()
    assert state_of(bed, 0) == before
