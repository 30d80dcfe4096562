import pytest
from msgspec.structs import replace

from pinfold.primitives import multisig
from pinfold.primitives.merkle_dictionary import Dictionary, Entry, Insertion
from pinfold.safetypin import TooFewHsms, log_update
from pinfold.safetypin import hsm_messages as m
from pinfold.safetypin.hsm_messages import Reason, Refusal
from pinfold.safetypin.log_update import Certificate, Update
from pinfold.safetypin.provider.signing import collect, naming
from pinfold.safetypin.testbed import Testbed
from support import tiny
from support.fleet import ask, intercept, plug_in, state_of, unplug

FLEET = range(24)  # of which 17 are a quorum


class Rig:
    """A fleet whose log holds ten entries, and the means to propose anything to it."""

    def __init__(self, engine, rng):
        self.engine, self.rng = engine, rng
        self.bed = Testbed(tiny(lazy=True, audit_chunks=8, quorum=17))
        self.signing = self.bed.provider.log.signing
        self.logged = self.entries(10)
        self.bed.provider.log.submit(self.logged)
        self.bed.provider.log.update(list(FLEET))
        self.log = Dictionary(engine).extended(self.logged)

    def entries(self, count):
        return [Entry(self.rng(32), self.rng(32)) for _ in range(count)]

    def update(self, root, chunks, absent=()):
        update = Update(2, 0, 0, self.log.digest(), chunks[-1].after, root, len(chunks))
        return naming(self.engine, update, absent), chunks

    def honest(self, absent=()):
        return self.update(*log_update.cut(self.engine, self.log, self.entries(48), 24), absent)

    def rewriting(self):
        """An update of 24 chunks, whose twelfth changes a logged value."""
        victim, log = self.logged[0], self.log
        entries, digests, proofs = list(self.logged), [log.digest()], []
        for number in range(24):
            if number == 11:
                entries[0] = Entry(victim.identifier, bytes(32))
                proof = (Insertion(entries[0], log.prove_includes(victim), None),)
                log = Dictionary(self.engine).extended(entries)
            else:
                entries += self.entries(1)
                log, proof = log.extended_with_proof(entries[-1:])
            digests.append(log.digest())
            proofs.append(proof)
        return log_update.commit(self.engine, digests, proofs)

    def signatures(self, update, chunks, hsms=FLEET):
        return collect(self.signing.fleet, list(hsms), update, chunks)

    def deliver(self, update, signatures, absent=()):
        total = multisig.add_signatures(self.engine, signatures.values())
        return self.signing.deliver(Certificate(update, tuple(absent), total), FLEET)

    def convinces_a_client(self, update, signatures, absent=()):
        total = multisig.add_signatures(self.engine, signatures.values())
        certificate = Certificate(update, tuple(absent), total)
        return log_update.certificate_holds(self.engine, self.bed.at_setup, certificate)


@pytest.fixture
def rig(engine, rng):
    return Rig(engine, rng)


@pytest.mark.parametrize("absent", [(), (0, 3, 4, 9, 15, 22, 23)])
def test_an_honest_update_is_accepted_once_by_all(rig, absent):
    update, chunks = rig.honest(absent)
    signatures = rig.signatures(update, chunks, set(FLEET) - set(absent))
    assert rig.convinces_a_client(update, signatures, absent)
    assert not rig.convinces_a_client(update, signatures, (*absent, 24))
    assert rig.deliver(update, signatures, absent) == list(FLEET)
    assert {state_of(rig.bed, hsm).head.digest for hsm in FLEET} == {update.new}
    assert rig.deliver(update, signatures, absent) == []


def test_each_hsm_has_its_own_challenge_which_cannot_be_redrawn(rig):
    update, _ = rig.honest()
    challenges = [ask(rig.bed, hsm, m.Propose(update)).chunks for hsm in FLEET]
    assert {len(set(challenge)) for challenge in challenges} == {8}
    assert len(set(challenges)) == 24
    assert ask(rig.bed, 0, m.Propose(update)).chunks == challenges[0]
    for changed in (
        replace(update, chunk_root=bytes(32)),
        replace(update, absent_digest=b"x" * 32),
    ):
        assert ask(rig.bed, 0, m.Propose(changed)).chunks != challenges[0]


def test_a_rewritten_entry_is_refused(rig):
    update, chunks = rig.update(*rig.rewriting())
    auditors = {hsm for hsm in FLEET if 11 in ask(rig.bed, hsm, m.Propose(update)).chunks}
    signatures = rig.signatures(update, chunks)
    assert auditors == set(FLEET) - set(signatures) != set()
    assert rig.deliver(update, signatures) == []
    with pytest.raises(TooFewHsms):
        rig.signing.certify(update, chunks, list(FLEET))
    assert {state_of(rig.bed, hsm).head.digest for hsm in FLEET} == {rig.log.digest()}


def test_the_hsms_that_object_cannot_be_called_absent_afterwards(rig):
    update, chunks = rig.honest(absent=(0, 1))
    signatures = rig.signatures(update, chunks, set(FLEET) - {5, 6})
    assert rig.deliver(update, signatures, absent=(5, 6)) == []
    assert not rig.convinces_a_client(update, signatures, absent=(5, 6))


def test_a_chunk_must_be_the_one_that_was_asked_for_and_must_meet_the_ends(rig):
    update, chunks = rig.honest()
    holds = [log_update.chunk_holds(rig.engine, update, at, chunks[3]) for at in range(24)]
    assert holds == [at == 3 for at in range(24)]
    assert not log_update.chunk_holds(rig.engine, replace(update, old=bytes(32)), 0, chunks[0])
    assert not log_update.chunk_holds(rig.engine, replace(update, new=bytes(32)), 23, chunks[23])
    idle = replace(chunks[3], after=chunks[3].before, insertions=())
    assert not log_update.chunk_holds(rig.engine, update, 3, idle)
    assert rig.signatures(update, chunks[::-1]) == {}
    assert ask(rig.bed, 0, m.Audit(chunks[0])) == Refusal(Reason.OUT_OF_ORDER)


def test_a_forged_aggregate_is_refused(rig):
    update, chunks = rig.honest()
    secret, _ = multisig.keygen(rig.engine, rig.rng)
    statement = log_update.statement(rig.engine, rig.bed.at_setup.deployment, update)
    real = multisig.add_signatures(rig.engine, rig.signatures(update, chunks).values())
    for accept in (
        m.Accept(update, multisig.sign(rig.engine, secret, statement)),
        m.Accept(update, b"\xc0" + bytes(95)),
        m.Accept(update, bytes(96)),
        m.Accept(replace(update, new=bytes(32)), real),
    ):
        assert ask(rig.bed, 0, accept) == Refusal(Reason.BAD_SIGNATURE)
    assert ask(rig.bed, 0, m.Accept(update, real)) == m.Done()


def test_a_short_aggregate_is_refused(rig):
    update, chunks = rig.honest()
    assert rig.deliver(update, rig.signatures(update, chunks, FLEET[1:])) == []

    # Even with their keys in hand, sixteen are not a quorum.
    update, _ = rig.honest(absent=FLEET[16:])
    statement = log_update.statement(rig.engine, rig.bed.at_setup.deployment, update)
    secrets = {hsm: int.from_bytes(state_of(rig.bed, hsm).secrets.log) for hsm in FLEET[:16]}
    signatures = {hsm: multisig.sign(rig.engine, key, statement) for hsm, key in secrets.items()}
    assert rig.deliver(update, signatures, FLEET[16:]) == []
    assert not rig.convinces_a_client(update, signatures, FLEET[16:])
    assert ask(rig.bed, 0, m.Propose(update)) == Refusal(Reason.TOO_FEW_SIGNERS)


def test_an_absentee_must_be_a_member_and_is_counted_once(rig):
    (excuse,) = rig.signing.excuses(0, [2, 5])
    first, second = excuse.absentees
    rogue = replace(first, log_key=multisig.keygen(rig.engine, rig.rng)[1])
    for absentees in ((rogue,), (first, first), (second, first), (replace(first, index=3),)):
        assert ask(rig.bed, 0, m.Excuse(0, absentees)) == Refusal(Reason.MALFORMED)
    assert ask(rig.bed, 0, excuse) == m.Done()
    assert ask(rig.bed, 0, m.Excuse(2, (second,))) == Refusal(Reason.MALFORMED)
    assert ask(rig.bed, 0, m.Excuse(1, ())) == Refusal(Reason.OUT_OF_ORDER)


def test_an_hsm_signs_only_one_successor(rig):
    (first, chunks), (second, _) = rig.honest(), rig.honest()
    assert len(rig.signatures(first, chunks)) == 24
    assert {ask(rig.bed, hsm, m.Propose(second)) for hsm in FLEET} == {
        Refusal(Reason.ALREADY_SIGNED)
    }


@pytest.mark.parametrize("change", [{"epoch": 1}, {"epoch": 3}, {"old": bytes(32)}, {"config": 1}])
def test_an_update_must_follow_the_hsms_own_digest(rig, change):
    update = replace(rig.honest()[0], **change)
    assert ask(rig.bed, 0, m.Propose(update)) == Refusal(Reason.WRONG_EPOCH)


def test_hsms_that_were_away_catch_up(rng):
    bed = Testbed(tiny(hsms=64, lazy=True))
    for away in (range(20), range(10, 30), range(5, 15)):  # more than one Excuse holds
        plug_in(bed)
        unplug(bed, away)
        bed.provider.log.submit([Entry(rng(32), rng(32))])
        bed.provider.log.update(bed.provider.resume())
    plug_in(bed)
    assert bed.provider.resume() == list(range(64))
    assert {state_of(bed, hsm).head.epoch for hsm in range(64)} == {3}


def test_an_update_that_lost_its_quorum_is_retried_as_it_was_proposed(rig):
    log, (first, second) = rig.bed.provider.log, rig.entries(2)
    intercept(rig.bed, FLEET[:8], m.Audit, lambda *_: b"")
    log.submit([first])
    with pytest.raises(TooFewHsms):
        log.update(list(FLEET))
    plug_in(rig.bed)
    log.submit([second])
    log.update(rig.bed.provider.resume())
    assert (log.tip().head.epoch, log.tip().logged) == (3, 12)
    assert log.certificate(2).update.new == rig.log.extended([first]).digest()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"chunks": 0}, Reason.BAD_CHUNK),
        ({"chunks": 25}, Reason.MALFORMED),
        ({"period": 1}, Reason.MALFORMED),
    ],
)
def test_an_update_that_adds_has_from_one_to_n_chunks_and_does_nothing_else(rig, change, reason):
    assert ask(rig.bed, 0, m.Propose(replace(rig.honest()[0], **change))) == Refusal(reason)


def test_an_audit_that_another_update_overtook_is_not_signed(rig):
    (winner, chunks), (loser, losing_chunks) = rig.honest(absent=(0,)), rig.honest()
    challenge = ask(rig.bed, 0, m.Propose(loser)).chunks
    assert 0 in rig.deliver(winner, rig.signatures(winner, chunks, FLEET[1:]), absent=(0,))
    replies = [ask(rig.bed, 0, m.Audit(losing_chunks[index])) for index in challenge]
    assert replies[-1] == Refusal(Reason.WRONG_EPOCH)


def test_a_backlog_is_logged_in_chunks_that_the_smallest_device_has_room_for():
    bed, sizes = Testbed(tiny(hsms=4, cluster=3)), []
    rng, log, first = bed.rng("entries"), bed.provider.log, bed.links[0]
    bed.links[0] = lambda request: sizes.append(len(request)) or first(request)
    log.submit([Entry(rng(32), rng(32)) for _ in range(700)])
    log.update(range(4))
    assert log.tip().logged == 700
    assert 20_000 < max(sizes) <= 24_576
    assert sum(len(log.epoch(n + 1).entries) for n in range(log.tip().head.epoch)) == 700
