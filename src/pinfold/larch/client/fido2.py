"""The client's side of FIDO2 (section 3.2)."""

from functools import partial

from pinfold.engines.p256 import ORDER, G
from pinfold.errors import PinfoldError
from pinfold.larch import messages as m
from pinfold.larch.client import greeting, presignatures
from pinfold.larch.client.journal import Fido2Entry
from pinfold.larch.client.session import Session
from pinfold.larch.quorums import Quorum, weight
from pinfold.larch.records import Kind, Signed
from pinfold.larch.statements import NONCE_SIZE, fido2_circuit
from pinfold.primitives import ecdsa, split_ecdsa, zkboo
from pinfold.primitives.elgamal import secret_key, xor


def register(session: Session, name: str, site: str, user: str, user_id: bytes) -> Fido2Entry:
    """It needs no log. Every site gets an independent public key."""
    key = secret_key(session.rng).to_bytes(32)
    session.note(entry := Fido2Entry(session.rng(16), name, site, user, user_id, key))
    return entry


def public_key(session: Session, account: Fido2Entry) -> bytes:
    (own,) = session.engine.sums([(int.from_bytes(account.key), G)])
    return (session.engine.point(session.state.signing_key) + own).encode()


def sign(session: Session, account: Fido2Entry, message: bytes) -> bytes:
    """The message starts with the hash of the site's name, which is what the record holds."""
    session.quorums()
    if not (ready := presignatures.ready(session)):
        dealt = presignatures.top_up(session)
        greeting.greet(session, skip=list(session.failures))
        session.quorums()
        if not (ready := presignatures.ready(session)):
            raise presignatures.none_left(session, dealt)
    try:
        signature = session.first_to_succeed(ready, partial(_sign, session, account, message))
    except PinfoldError:
        presignatures.top_up(session)
        raise
    presignatures.top_up(session)
    return signature


def prove(session: Session, message: bytes, quorum: Quorum) -> tuple[Signed, zkboo.Proof]:
    archive, nonce = session.archive, session.rng(NONCE_SIZE)
    signed = session.signed(Kind.FIDO2, nonce + archive.fido2_cipher(nonce, message[:32]), quorum)
    witness = {
        "key": archive.fido2_key,
        "opening": archive.opening,
        "nonce": nonce,
        "message": message,
    }
    context = signed.statement.message()
    return signed, zkboo.prove(session.engine, fido2_circuit(), witness, context, session.rng)


def _sign(session: Session, account: Fido2Entry, message: bytes, quorum: Quorum) -> bytes:
    engine, logs = session.engine, len(quorum)
    (batch, index), digest = presignatures.ready(session)[quorum], engine.sha256(message)
    signed, proof = prove(session, message, quorum)
    start = m.Sign(signed, digest, proof, batch.id, index)
    masked = [session.ask(log, start, m.Masked) for log in quorum]

    # Nothing so far has depended on the presignature. From here on it is spent, even in a crash.
    own = split_ecdsa.presignature(engine, logs, logs, batch.seed, index, b"")
    batch.next = index + 1
    session.save()
    d, e = own.masked(int.from_bytes(account.key) - _shift(session, quorum))
    d = (d + sum(int.from_bytes(each.d) for each in masked)) % ORDER
    e = (e + sum(int.from_bytes(each.e) for each in masked)) % ORDER

    opened, nonce = m.Open(d.to_bytes(32), e.to_bytes(32)), None
    checks = [own.check(party, d) for party in range(logs)]
    for log in quorum if logs > 1 else ():
        said = session.ask(log, opened, m.Checks)
        nonce = xor(nonce or bytes(32), said.nonce)
        others = (party for party in range(logs) if quorum[party] != log)
        for party, share in zip(others, said.shares, strict=False):
            checks[party] += int.from_bytes(share)
    answers = []
    for log, check in zip(quorum, checks, strict=True):
        request = m.Finish(opened.d, opened.e, (check % ORDER).to_bytes(32), nonce)
        reply = session.ask_among(quorum, log, request, m.SignatureShare)
        answers.append(split_ecdsa.Answer(*map(int.from_bytes, (reply.s, reply.mac, reply.alpha))))

    r = int.from_bytes(nonce or reply.nonce)
    signature = split_ecdsa.combine(r, [*answers, own.answer(d, e, digest, r)])
    if not signature or not ecdsa.verify(engine, public_key(session, account), message, signature):
        raise session.blame(quorum, "its share of the signature is wrong")
    return signature


def _shift(session: Session, quorum: Quorum) -> int:
    """What refreshes have added to the quorum's part of the key."""
    return sum(
        weight(log, quorum) * sum(session.offsets(log, lambda r: r.signing_offset(session.engine)))
        for log in quorum
    )
