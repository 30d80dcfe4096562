"""The client's side of TOTP (section 4.2). It evaluates the circuit, and relays for the logs."""

from functools import partial, reduce

from pinfold.common.encoding import Bytes16, Format, Record
from pinfold.errors import PinfoldError, Refused
from pinfold.larch import messages as m
from pinfold.larch.client.journal import TotpEntry
from pinfold.larch.client.session import Session
from pinfold.larch.otpauth import Token
from pinfold.larch.quorums import Quorum
from pinfold.larch.records import Kind
from pinfold.larch.statements import (
    NONCE_SIZE,
    SALT_SIZE,
    SECRET_SIZE,
    totp_id,
    totp_public,
    totp_secret,
    totp_task,
)
from pinfold.primitives.elgamal import xor
from pinfold.primitives.mpc.garbling import EVALUATOR, Evaluator, prepare_evaluator
from pinfold.primitives.mpc.party import Cheating, Party

PREPARED_FILE = "larch-circuit"


class Prepared(Record):
    id: Bytes16
    quorum: Quorum
    accounts: list[Bytes16]
    evaluator: Evaluator


PREPARED = Format[Prepared]("garbled circuit", Prepared, limit=2**28)


def register(session: Session, name: str, site: str, user: str, token: Token) -> TotpEntry:
    """Each quorum gets a sharing of its own, as a circuit adds shares with no AND gates."""
    session.need_all("adding a TOTP account")
    committee, salt = session.state.committee, session.rng(SALT_SIZE)
    secret = totp_secret(token.key, token.algorithm, token.period, salt)
    id = totp_id(session.archive.totp_key, secret)
    theirs = {q: {log: session.rng(SECRET_SIZE) for log in q} for q in committee.quorums}
    for log in range(committee.logs):
        shares = [_shifted(session, theirs[q][log], id, q, log) for q in committee.quorums_of(log)]
        session.ask(log, m.AddTotp(id, shares), m.Done)
    own = [reduce(xor, shares.values(), secret) for shares in theirs.values()]
    session.note(entry := TotpEntry(id, name, site, user, token.digits, token.period, own))
    return entry


def prepare(session: Session) -> None:
    """The offline phase, unless a circuit is ready. It is the same for every account."""
    if _stored(session) is None:
        prepared = session.first_to_succeed(session.quorums(), partial(_garble, session))
        session.store.write(PREPARED_FILE, PREPARED.encode(prepared))


def is_prepared(session: Session) -> bool:
    return bool(session.journal.live(TotpEntry)) and _stored(session) is not None


def code(session: Session, account: TotpEntry) -> tuple[str, int]:
    """The code, and the time that it is for."""
    stored, quorums = _stored(session), session.quorums()

    def attempt(quorum: Quorum) -> tuple[int | None, int, Quorum]:
        prepared = stored if stored and stored.quorum == quorum else _garble(session, quorum)
        session.store.erase(PREPARED_FILE)  # its masks must never hide a second input
        return *_evaluate(session, account, prepared), quorum

    quorums.sort(key=lambda quorum: not stored or stored.quorum != quorum)
    value, time, quorum = session.first_to_succeed(quorums, attempt)
    # No other quorum is tried. A log may have spoiled one share, to see if that account is in use.
    if value is None:
        raise session.blame(quorum, f"its share of {account.name!r} is wrong")
    return f"{value % 10**account.digits:0{account.digits}}", time


def _accounts(session: Session) -> list[bytes]:
    if not (accounts := session.journal.ids(TotpEntry)):
        raise Refused("the vault has no TOTP account")
    return accounts


def _stored(session: Session) -> Prepared | None:
    """If its logs still have their halves, and it is over today's accounts."""
    accounts = _accounts(session)
    if not any(greeting.prepared for greeting in session.greetings.values()):
        return None
    try:
        prepared = PREPARED.load(session.store.read(PREPARED_FILE))
    except PinfoldError:
        return None
    holders = {log for log, said in session.greetings.items() if said.prepared == prepared.id}
    return prepared if holders >= set(prepared.quorum) and prepared.accounts == accounts else None


def _garble(session: Session, quorum: Quorum) -> Prepared:
    request = m.Prepare(session.rng(16), quorum, _accounts(session))
    party = Party(session.engine, EVALUATOR, 1 + len(quorum), session.rng)
    protocol = prepare_evaluator(party, totp_task(len(request.accounts), len(quorum)))
    theirs = [session.ask(log, request, m.Round).messages for log in quorum]
    own, evaluator = next(protocol), None
    while evaluator is None:
        if any(len(messages) != party.count for messages in theirs):
            raise session.blame(quorum, "a round of its messages is not whole")
        sent = [[bytes(own.get(to, b"")) for to in range(party.count)], *theirs]
        try:
            own = protocol.send({by: sent[by][EVALUATOR] for by in party.peers})
        except Cheating as error:
            raise session.blame(quorum, str(error)) from None
        except StopIteration as end:
            evaluator = end.value
        theirs = []
        for to, log in enumerate(quorum, start=1):
            relayed = m.Round([messages[to] for messages in sent])
            if evaluator is None:
                theirs.append(session.ask_among(quorum, log, relayed, m.Round).messages)
            else:
                session.ask_among(quorum, log, relayed, m.Done)
    return Prepared(request.id, quorum, request.accounts, evaluator)


def _evaluate(session: Session, account: TotpEntry, prepared: Prepared) -> tuple[int | None, int]:
    """The online phase. There is no value unless the record and every share are right."""
    quorum, archive, nonce = prepared.quorum, session.archive, session.rng(NONCE_SIZE)
    task = totp_task(len(prepared.accounts), len(quorum))
    share = dict(zip(session.state.committee.quorums, account.shares, strict=False)).get(quorum)
    share = share or bytes(SECRET_SIZE)
    for log in quorum:
        share = _shifted(session, share, account.id, quorum, log)
    inputs = {"key": archive.totp_key, "id": account.id, "share": share}
    masked = prepared.evaluator.mask(task, inputs)

    signed = session.signed(Kind.TOTP, nonce + archive.totp_cipher(nonce, account.id), quorum)
    request, time = m.GetCode(signed, prepared.id, masked), signed.statement.time // 1000
    answers = [session.ask(log, request, m.Labels).answer for log in quorum]
    public = totp_public(prepared.accounts, time, signed.statement.body)
    try:
        outputs = prepared.evaluator.evaluate(session.engine, task, masked, public, answers)
    except Cheating as error:
        raise session.blame(quorum, str(error)) from None
    return int.from_bytes(outputs["code"], "little") if any(outputs["valid"]) else None, time


def _shifted(session: Session, share: bytes, account: bytes, quorum: Quorum, log: int) -> bytes:
    """By every refresh of one log's shares."""
    offsets = session.offsets(log, lambda each: each.totp_offset(session.engine, account, quorum))
    return reduce(xor, offsets, share)
