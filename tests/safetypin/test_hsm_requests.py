"""Requests that are out of turn or out of range, and the steps of setup."""

import pytest
from msgspec.structs import replace

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.errors import Refused
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.block_store import MemoryStore
from pinfold.primitives import bloom_encryption, location_hiding
from pinfold.safetypin import envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.ceremony import set_up
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm_messages import Reason, Refusal
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.fleet import ask, blocks_for, logged_attempt, state_of, with_opening

OUT_OF_ORDER, MALFORMED = Refusal(Reason.OUT_OF_ORDER), Refusal(Reason.MALFORMED)


def _blank(name=""):
    return Hsm(MemoryAnchor(), new_engine(), seeded(0, name))


def test_setup_goes_in_order():
    fleet, stranger = Fleet([_blank()]), m.Enrol(bytes(32), (), bytes(48))
    for request, expected in [
        (m.GetHead(), OUT_OF_ORDER),
        (m.MakeSlots(), OUT_OF_ORDER),
        (m.Generate(bytes(16), 24, tiny()), MALFORMED),
        (m.Generate(bytes(16), 23, tiny()), m.Done()),
        (m.Introduce(), OUT_OF_ORDER),
        (stranger, OUT_OF_ORDER),
    ]:
        assert fleet.ask(0, request, m.Done) == expected
    assert len(fleet.insist(0, m.MakeSlots(), m.Slice).public_keys) == 64
    assert fleet.ask(0, m.MakeSlots(), m.Slice) == OUT_OF_ORDER
    assert fleet.ask(0, stranger, m.Done) == MALFORMED  # a roster without its own key


def test_an_hsm_cannot_be_set_up_twice(bed):
    state = state_of(bed, 0)
    for request in (m.Generate(bytes(16), 0, tiny(guesses=99)), m.MakeSlots()):
        assert ask(bed, 0, request) == OUT_OF_ORDER
    assert state_of(bed, 0) == state


def test_setup_refuses_a_log_key_without_proof_of_possession(engine, rng):
    honest, rogue = _blank("honest"), _blank("rogue")

    def link(data):
        reply = m.REPLY.decode(rogue(data))
        if isinstance(reply, m.Introduction):
            theirs = Fleet([honest]).insist(0, m.Introduce(), m.Introduction).member.log_key
            reply = m.Introduction(replace(reply.member, log_key=theirs))
        return m.REPLY.encode(reply)

    with pytest.raises(Refused, match="HSM 1 cannot prove"):
        set_up(engine, tiny(hsms=2, cluster=2), [honest, link], MemoryStore(), rng)


def test_only_a_lazy_hsm_derives_and_only_its_own_slots(bed):
    lazy, path = Testbed(tiny(hsms=8, lazy=True)), (b"",) * 7
    assert isinstance(ask(lazy, 0, m.DeriveKeys((63,), path)), m.SignedKeys)
    assert ask(bed, 0, m.DeriveKeys((63,), path)) == OUT_OF_ORDER
    assert ask(lazy, 0, m.DeriveKeys((64,), path)) == MALFORMED
    assert ask(lazy, 0, m.DeriveKeys((63,), path[1:])) == MALFORMED


def test_a_claim_from_another_deployment_or_an_odd_share_changes_nothing(bed, engine, rng):
    recovery, attempt, claims = logged_attempt(bed, "alice", "0123")
    claim, binding = claims[0], attempt.opening.binding
    before = state_of(bed, claim.hsm)
    foreign = with_opening(claim, binding=replace(binding, deployment=bytes(16)))
    assert ask(bed, claim.hsm, m.Decrypt(foreign)) == MALFORMED

    keys = recovery.round_one(attempt, claims).shares[0].slot_keys
    context = location_hiding.at_position(envelope.context_of(engine, binding), 0)
    too_long = bloom_encryption.encrypt(engine, keys, context, bytes(999), rng)
    request = m.Prepare(claim, too_long, blocks_for(bed, claim.hsm, binding.series))
    assert ask(bed, claim.hsm, request) == Refusal(Reason.BAD_CIPHERTEXT)
    assert state_of(bed, claim.hsm) == before
