"""Requests that are out of turn or out of range, and the steps of setup."""

import pytest
from msgspec.structs import replace

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.errors import Refused
from pinfold.hardware.anchor import MemoryAnchor
from pinfold.hardware.block_store import MemoryStore
from pinfold.primitives import bloom_encryption, ecdsa, location_hiding
from pinfold.safetypin import envelope
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.ceremony import set_up
from pinfold.safetypin.hsm import Hsm
from pinfold.safetypin.hsm.state import Device
from pinfold.safetypin.hsm_messages import Reason, Refusal
from pinfold.safetypin.provider.fleet import Fleet
from pinfold.safetypin.roster import identity_statement
from pinfold.safetypin.slots import slot_tree
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.fleet import ask, blocks_for, evidence_for, logged_attempt, state_of, with_opening

OUT_OF_ORDER, MALFORMED = Refusal(Reason.OUT_OF_ORDER), Refusal(Reason.MALFORMED)


def _blank(name=""):
    return Hsm(Device(MemoryAnchor(), new_engine(), seeded(0, name)))


def test_setup_and_key_making_go_in_order(bed):
    hsm, enrol = _blank(), m.Enrol(bed.at_setup.config, m.Head())
    fleet = Fleet(lambda _: hsm)
    for request, expected in [
        (m.GetReport(), OUT_OF_ORDER),
        (m.Identify(bytes(32)), OUT_OF_ORDER),
        (m.Introduce(), OUT_OF_ORDER),
        (enrol, OUT_OF_ORDER),
        (m.Generate(bytes(16), 23, tiny(slots=512), bytes(33)), m.Done()),
        (m.MakeSlots(0, 0), OUT_OF_ORDER),
        (enrol, m.Done()),
        (enrol, OUT_OF_ORDER),
        (m.MakeSlots(0, 1), OUT_OF_ORDER),
        (m.MakeSlots(1, 0), OUT_OF_ORDER),
    ]:
        assert fleet.ask(0, request, m.Done) == expected
    first = fleet.insist(0, m.MakeSlots(0, 0), m.Slice)
    assert fleet.ask(0, m.Activate(0), m.SignedRoot) == OUT_OF_ORDER
    second = fleet.insist(0, m.MakeSlots(0, 1), m.Slice)
    assert fleet.insist(0, m.MakeSlots(0, 0), m.Slice) == first
    assert fleet.ask(0, m.MakeSlots(0, 2), m.Slice) == OUT_OF_ORDER
    signed = fleet.insist(0, m.Activate(0), m.SignedRoot)
    assert signed.root == slot_tree(new_engine(), first.public_keys + second.public_keys).root
    assert fleet.insist(0, m.Activate(0), m.SignedRoot) == signed
    assert fleet.ask(0, m.MakeSlots(0, 0), m.Slice) == OUT_OF_ORDER


def test_an_hsm_cannot_be_set_up_twice(bed):
    state = state_of(bed, 0)
    assert ask(bed, 0, m.Generate(bytes(16), 0, tiny(guesses=99), bytes(33))) == OUT_OF_ORDER
    assert state_of(bed, 0) == state


def test_an_hsm_identifies_itself_without_a_write_or_randomness(bed, engine):
    before, nonce = dict(bed.anchors[3].records), bytes(range(32))
    hsm = Hsm(Device(bed.anchors[3], engine, rng=None))
    identity = Fleet(lambda _: hsm).insist(3, m.Identify(nonce), m.Identity)
    deployment, key = bed.at_setup.deployment, bed.at_setup.members[3].signing_key
    assert identity == m.Identity(deployment, 3, key, identity.signature)
    statement = identity_statement(engine, deployment, 3, nonce)
    assert ecdsa.verify(engine, key, statement, identity.signature)
    assert bed.anchors[3].records == before


def test_setup_refuses_a_log_key_without_proof_of_possession(engine, rng):
    honest, rogue = _blank("honest"), _blank("rogue")

    def link(data):
        reply = m.REPLY.decode(rogue(data))
        if isinstance(reply, m.Introduction):
            theirs = Fleet(lambda _: honest).insist(0, m.Introduce(), m.Introduction).member.log_key
            reply = m.Introduction(replace(reply.member, log_key=theirs))
        return m.REPLY.encode(reply)

    with pytest.raises(Refused, match="HSM 1 cannot prove"):
        set_up(engine, tiny(hsms=2, cluster=2), [honest, link].__getitem__, MemoryStore(), rng)


def test_only_a_lazy_hsm_derives_and_only_its_own_slots(bed):
    lazy, path = Testbed(tiny(hsms=8, lazy=True)), (b"",) * 7
    assert isinstance(ask(lazy, 0, m.DeriveKeys((63,), path)), m.SignedKeys)
    assert ask(bed, 0, m.DeriveKeys((63,), path)) == OUT_OF_ORDER
    assert ask(lazy, 0, m.DeriveKeys((64,), path)) == MALFORMED
    assert ask(lazy, 0, m.DeriveKeys((63,), path[1:])) == MALFORMED


def test_a_claim_from_another_deployment_or_an_odd_share_changes_nothing(bed, engine, rng):
    rounds = logged_attempt(bed, "alice", "0123")
    claim, binding = rounds.claims[0], rounds.claims[0].binding
    before, evidence = state_of(bed, claim.hsm), evidence_for(bed, claim)
    foreign = with_opening(claim, binding=replace(binding, deployment=bytes(16)))
    assert ask(bed, claim.hsm, m.Decrypt(foreign, evidence)) == MALFORMED

    keys = rounds.round_one().shares[0].slot_keys
    context = location_hiding.at_position(envelope.context_of(engine, binding), 0)
    too_long = m.Order(0, 0, bloom_encryption.encrypt(engine, keys, context, bytes(999), rng))
    request = m.Prepare(claim, evidence, too_long, blocks_for(bed, claim.hsm, binding.series))
    assert ask(bed, claim.hsm, request) == Refusal(Reason.BAD_CIPHERTEXT)
    assert state_of(bed, claim.hsm) == before
