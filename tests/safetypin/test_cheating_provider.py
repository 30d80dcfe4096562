"""The provider talks to the HSMs itself, and logs whatever it likes."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from pinfold.engines.engine import Inauthentic
from pinfold.errors import StoreDamaged
from pinfold.primitives import channel, elgamal, location_hiding
from pinfold.primitives.merkle_dictionary import Dictionary
from pinfold.safetypin import TooFewHsms, WrongPin, envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.attempt import Claim, Opening, entry_of, reply_context
from pinfold.safetypin.hsm_messages import Reason, Refusal
from pinfold.safetypin.provider.slot_keys import _LIST
from pinfold.safetypin.testbed import Testbed
from support import flip, tiny
from support.fleet import (
    ask,
    blocks_for,
    cluster_of,
    envelope_of,
    intercept,
    logged_attempt,
    state_of,
    with_opening,
)

REPLY_SECRET = 12345


def _claims(bed, binding, outer, cluster, *, number=0, log=True):
    """Claims for any attempt at all, under the provider's own reply key."""
    engine = bed.client.engine
    tree = envelope.ciphertext_tree(engine, outer)
    opening = Opening(
        binding, number, tree.root, cluster, engine.public_key(REPLY_SECRET), bytes(16)
    )
    entry = entry_of(engine, opening)
    if log:
        bed.provider.log.submit([entry])
        bed.provider.log.update(bed.provider.survey())
        proof = bed.provider.log.prove(entry)
    else:
        proof = Dictionary(engine).extended([entry]).prove_includes(entry)
    return [Claim(opening, proof, at, s, tree.prove(at)) for at, s in enumerate(outer.shares)]


def _open_outer(bed, claims, victim):
    """Runs round one, and tries its shares on the victim's envelope."""
    engine, shares = bed.client.engine, {}
    for claim in claims:
        answer = ask(bed, claim.hsm, m.Decrypt(claim))
        assert isinstance(answer, m.Answer)
        context = reply_context(entry_of(engine, claim.opening), claim.position, 1)
        sender = bed.roster.members[claim.hsm].encryption_key
        shares[claim.position] = channel.receive(
            engine, REPLY_SECRET, sender, context, answer.sealed
        )
    context = envelope.context_of(engine, victim.binding)
    opened = location_hiding.decrypt(engine, 4, context, victim.outer.sealed, shares)
    return envelope.INNER.decode(opened)


def _inner(bed, user, pin):
    """The inner layer, as a thief of every long-term key would have it."""
    engine, sealed = bed.client.engine, envelope_of(bed, user)
    context, shares = envelope.context_of(engine, sealed.binding), {}
    for at, hsm in enumerate(cluster_of(bed, user, pin)):
        secret = int.from_bytes(state_of(bed, hsm).secrets.encryption)
        shares[at] = location_hiding.decrypt_share(
            engine, secret, context, at, sealed.outer.shares[at]
        )
    return envelope.INNER.decode(
        location_hiding.decrypt(engine, 4, context, sealed.outer.sealed, shares)
    )


def _both_rounds(bed, claim, hsm=None):
    """The one reason for which both rounds are refused."""
    hsm = claim.hsm if hsm is None else hsm
    ciphertext = _inner(bed, "alice", "0123").shares[claim.position % 8].ciphertext
    blocks = blocks_for(bed, hsm, claim.opening.binding.series)
    (reply,) = {ask(bed, hsm, r) for r in (m.Decrypt(claim), m.Prepare(claim, ciphertext, blocks))}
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
    claim = logged_attempt(bed, "alice", "0123")[2][0]
    cluster, bobs = claim.opening.cluster, envelope_of(bed, "bob")
    for forged in (
        with_opening(claim, reply_key=bed.client.engine.public_key(REPLY_SECRET)),
        with_opening(claim, cluster=(cluster[0], *cluster[:0:-1])),
        with_opening(claim, number=1),
        with_opening(claim, binding=bobs.binding),
        with_opening(claim, ciphertext_root=bytes(32)),
        replace(claim, share=bobs.outer.shares[0]),
    ):
        assert _both_rounds(bed, forged) == Reason.NOT_LOGGED


def test_a_guess_past_k_is_refused(bed, alice):
    binding, outer, cluster = alice
    for number, policy in ((3, binding), (4, replace(binding, guesses=99))):
        claims = _claims(bed, policy, outer, cluster, number=number)
        assert {_both_rounds(bed, claim) for claim in claims} == {Reason.NO_GUESSES}


@pytest.mark.parametrize(
    "change", ["guesses", "salt", "account", "first_attempt", "serial", "position"]
)
def test_a_relabelled_envelope_gives_useless_shares_and_no_refusal(bed, alice, change):
    binding, outer, cluster = alice
    if change in ("salt", "account"):
        series = replace(binding.series, **{change: flip(getattr(binding.series, change))})
        binding = replace(binding, series=series)
    elif change == "first_attempt":  # as if to win fresh guesses
        binding = replace(binding, series=replace(binding.series, first_attempt=3))
    elif change == "position":
        outer, cluster = replace(outer, shares=outer.shares[::-1]), cluster[::-1]
    else:
        binding = replace(binding, **{change: {"guesses": 2, "serial": bytes(16)}[change]})
    claims = _claims(bed, binding, outer, cluster, number=binding.attempts[0])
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
    for claim, share in zip(claims, _inner(bed, "alice", "0123").shares, strict=True):
        reply = bed.provider.trees.puncture(claim.hsm, claim, share.ciphertext)
        assert reply == Refusal(Reason.BAD_CIPHERTEXT)
    assert bed.recover("alice", "0123") == b"alice's data"


def test_a_client_notices_another_users_envelope_before_it_spends_a_guess(bed):
    bed.store.write({"backup/bob": bed.store.get("backup/alice")})
    with pytest.raises(StoreDamaged, match="not theirs"):
        bed.recover("bob", "0123")


def test_an_hsm_outside_the_committed_cluster_refuses(bed, alice):
    claim = logged_attempt(bed, "alice", "0123")[2][0]
    for hsm in set(range(24)) - {claim.hsm}:
        assert _both_rounds(bed, claim, hsm) == Reason.NOT_IN_CLUSTER
    assert _both_rounds(bed, replace(claim, position=8), claim.hsm) == Reason.NOT_IN_CLUSTER


@pytest.mark.parametrize("cluster", [tuple(range(24)), tuple(range(7)), (0,) * 8])
def test_a_list_that_is_not_n_different_hsms_is_refused(bed, alice, cluster):
    assert _both_rounds(bed, _claims(bed, *alice[:2], cluster)[0]) == Reason.NOT_IN_CLUSTER


def test_a_replayed_tree_path_is_refused(bed, alice):
    recovery, attempt, claims = logged_attempt(bed, "alice", "0123")
    inner, claim = recovery.round_one(attempt, claims), claims[0]
    old = blocks_for(bed, claim.hsm, claim.opening.binding.series)
    recovery.round_two(attempt, claims, inner)
    new = blocks_for(bed, claim.hsm, claim.opening.binding.series)

    def prepare(blocks):
        return ask(bed, claim.hsm, m.Prepare(claim, inner.shares[0].ciphertext, blocks)).reason

    assert prepare(new) == Reason.PUNCTURED
    assert prepare(old) == Reason.BAD_TREE
    for at in range(len(new) - 5):
        assert prepare(new[:at] + old[at : at + 1] + new[at + 1 :]) == Reason.BAD_TREE


def test_no_answer_leaves_before_the_puncture_and_none_can_undo_it(bed):
    recovery, attempt, claims = logged_attempt(bed, "alice", "0123")
    claim, before = claims[0], state_of(bed, claims[0].hsm)
    ciphertext = recovery.round_one(attempt, claims).shares[0].ciphertext
    request = m.Prepare(claim, ciphertext, blocks_for(bed, claim.hsm, claim.opening.binding.series))
    prepared = [ask(bed, claim.hsm, request) for _ in range(2)]
    assert state_of(bed, claim.hsm) == before
    answer = ask(bed, claim.hsm, m.Commit(prepared[1].ticket))
    after = state_of(bed, claim.hsm)
    assert after.root_key != before.root_key
    assert ask(bed, claim.hsm, m.Commit(prepared[0].ticket)) == Refusal(Reason.UNKNOWN_TICKET)
    assert ask(bed, claim.hsm, m.Commit(prepared[1].ticket)) == answer
    assert state_of(bed, claim.hsm) == after


def test_a_client_never_encrypts_to_slot_keys_that_the_provider_swapped_in(bed):
    own = bed.client.engine.public_key(REPLY_SECRET)
    bed.store.write({f"slots/{hsm}/0": _LIST.encode((own,) * 64) for hsm in range(24)})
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
    claims = _claims(bed, *alice[:2], seen[0].opening.cluster, number=1)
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
