import hashlib
from functools import reduce
from operator import xor

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils

from pinfold.common.randomness import seeded
from pinfold.engines import new_engine
from pinfold.engines.p256 import ORDER, G, Point
from pinfold.primitives import split_ecdsa
from pinfold.primitives.elgamal import secret_key

MESSAGE = b"a login"
DIGEST = hashlib.sha256(MESSAGE).digest()
COUNT = 3


class Signers:
    """The logs and then the client, each with its part of one presignature."""

    def __init__(self, logs, index=0):
        engine, rng = new_engine(), seeded(logs)
        seeds = [rng(32) for _ in range(logs + 1)]
        self.keys = [secret_key(rng) for _ in seeds]
        self.key = sum(self.keys) % ORDER
        stored = []
        for log, dealt in enumerate(split_ecdsa.deal(engine, seeds, COUNT)):
            size = split_ecdsa.stored_size(log, logs)
            assert len(dealt) == COUNT * size
            stored.append(dealt[index * size :][:size])
        stored.append(b"")
        self.parts = [
            split_ecdsa.presignature(engine, party, logs, seeds[party], index, stored[party])
            for party in range(logs + 1)
        ]
        self.nonce = reduce(xor, (part.nonce for part in self.parts))
        masked = [part.masked(key) for part, key in zip(self.parts, self.keys, strict=True)]
        self.d, self.e = (sum(shares) % ORDER for shares in zip(*masked, strict=True))

    def answers(self, d=0, e=0):
        return [part.answer(self.d + d, self.e + e, DIGEST, self.nonce) for part in self.parts]

    def check(self, log, d=0):
        return sum(part.check(log, self.d + d) for part in self.parts) % ORDER

    def verifies(self, signature, shift=0):
        public = ec.derive_private_key(self.key + shift, ec.SECP256R1()).public_key()
        der = utils.encode_dss_signature(*map(int.from_bytes, (signature[:32], signature[32:])))
        try:
            public.verify(der, MESSAGE, ec.ECDSA(hashes.SHA256()))
        except InvalidSignature:
            return False
        return True


@pytest.fixture(params=[1, 2, 3])
def logs(request):
    return request.param


def test_every_presignature_gives_a_signature_that_openssl_verifies(logs):
    nonces = set()
    for index in range(COUNT):
        signers = Signers(logs, index)
        assert [signers.check(log) for log in range(logs)] == [0] * logs
        assert signers.verifies(split_ecdsa.combine(signers.nonce, signers.answers()))
        nonces.add(signers.nonce)
    assert len(nonces) == COUNT


def test_both_engines_deal_the_same_bytes():
    seeds = [b"log", b"another log", b"client"]
    reference, fast = (split_ecdsa.deal(new_engine(n), seeds, 2) for n in ("reference", "fast"))
    assert reference == fast


def test_dealing_none(engine):
    assert split_ecdsa.deal(engine, [b"log", b"client"], 0) == [b""]


def test_each_log_catches_an_altered_d_with_a_key_of_its_own(logs):
    signers = Signers(logs)
    checks = {signers.check(log, d=1) for log in range(logs)}
    assert 0 not in checks
    assert len(checks) == logs
    assert not signers.verifies(split_ecdsa.combine(signers.nonce, signers.answers(d=1)))


@pytest.mark.parametrize("field", split_ecdsa.Answer._fields)
def test_an_altered_answer_is_caught(logs, field):
    signers = Signers(logs)
    for party in range(logs + 1):
        answers = signers.answers()
        answers[party] = answers[party]._replace(**{field: getattr(answers[party], field) + 1})
        assert split_ecdsa.combine(signers.nonce, answers) is None


def test_an_altered_e_passes_the_mac_and_signs_under_a_shifted_key(logs):
    signers = Signers(logs)
    signature = split_ecdsa.combine(signers.nonce, signers.answers(e=5))
    assert not signers.verifies(signature)
    assert signers.verifies(signature, shift=5)


def test_a_client_that_knew_the_nonce_could_sign_another_message():
    """Which is why a log keeps it until e is fixed."""
    signers, recorded = Signers(1), hashlib.sha256(b"a harmless login").digest()
    shift = (int.from_bytes(DIGEST) - int.from_bytes(recorded)) * pow(signers.nonce, -1, ORDER)
    answers = [
        p.answer(signers.d, signers.e + shift, recorded, signers.nonce) for p in signers.parts
    ]
    assert signers.verifies(split_ecdsa.combine(signers.nonce, answers))


def test_each_log_knows_the_true_nonce_when_it_sees_it(engine, logs):
    signers = Signers(logs)
    for part in signers.parts[:-1]:
        assert (part.nonce == signers.nonce) == (logs == 1)
        assert part.has_nonce(engine, signers.nonce)
        assert not part.has_nonce(engine, 0)


def test_a_log_that_lies_about_d_learns_its_mac_key_but_gets_no_valid_signature():
    """Which is why the client verifies every signature."""
    signers = Signers(1)
    log, client = signers.parts
    alpha = -(log.check(0, signers.d + 1) + client.check(0, signers.d + 1)) % ORDER
    assert alpha == sum(answer.alpha for answer in signers.answers()) % ORDER
    own, theirs = signers.answers()
    forged = own._replace(s=own.s + 1, mac=own.mac + alpha)
    assert not signers.verifies(split_ecdsa.combine(signers.nonce, [forged, theirs]))


def test_figure_10_as_printed_gives_no_signature():
    signers = Signers(1)
    d, e, m = signers.d, signers.e, int.from_bytes(DIGEST)

    def signature(adders):
        z = [d * e * (p.party in adders) + d * p.b + e * p.a + p.c for p in signers.parts]
        s = sum(p.r * m + z[p.party] * signers.nonce for p in signers.parts) % ORDER
        return signers.nonce.to_bytes(32) + s.to_bytes(32)

    assert signers.verifies(signature(adders={0}))
    assert not signers.verifies(signature(adders={0, 1}))


def test_a_log_that_saw_s_could_compute_the_public_key(engine):
    signers = Signers(1)
    s = int.from_bytes(split_ecdsa.combine(signers.nonce, signers.answers())[32:])
    r, m = signers.parts[0].nonce, int.from_bytes(DIGEST)
    point, w = Point.decode(b"\2" + r.to_bytes(32)), pow(r, -1, ORDER)
    candidates = engine.sums(*([(s * w, each), (-m * w, G)] for each in (point, -point)))
    assert signers.key * G in candidates
