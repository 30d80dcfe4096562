"""The log's side of a FIDO2 login (section 3.2): check the proof, store the record, and sign."""

from dataclasses import dataclass, replace

from pinfold.engines.p256 import ORDER
from pinfold.errors import Conflict
from pinfold.larch import messages as m
from pinfold.larch.errors import Rejected
from pinfold.larch.log import presignatures
from pinfold.larch.log.archive import record
from pinfold.larch.log.visit import Visit
from pinfold.larch.quorums import weight
from pinfold.larch.records import Kind
from pinfold.larch.statements import NONCE_SIZE, fido2_circuit
from pinfold.primitives import zkboo
from pinfold.primitives.split_ecdsa import Presignature


@dataclass(frozen=True, repr=False)
class Signing:
    """Kept only in memory, and for one request. After a crash the presignature is simply lost."""

    presignature: Presignature
    digest: bytes
    opened: m.Open | None = None


def sign(visit: Visit, request: m.Sign) -> m.Masked:
    user, statement = visit.user, request.signed.statement
    body = record(visit, request.signed, Kind.FIDO2, NONCE_SIZE + 32)
    shares = presignatures.spend(visit, request.batch, request.index, statement.quorum)
    claim = {
        "commitment": user.commitment,
        "nonce": body[:NONCE_SIZE],
        "ciphertext": body[NONCE_SIZE:],
        "digest": request.digest,
    }
    if not zkboo.verify(visit.engine, fido2_circuit(), claim, statement.message(), request.proof):
        raise Rejected("the proof does not show that the record is for this login")
    d, e = shares.masked(weight(user.place, statement.quorum) * int.from_bytes(user.signing_share))
    visit.to_continue = Signing(shares, request.digest)
    return m.Masked(d.to_bytes(32), e.to_bytes(32))


def open_masked(visit: Visit, request: m.Open) -> m.Checks:
    """Fixes d and e. Only then may the nonce be known, and the other logs check d."""
    signing = _under_way(visit)
    if signing.opened:
        raise Rejected("d and e are opened already")
    shares, d = signing.presignature, int.from_bytes(request.d)
    visit.to_continue = replace(signing, opened=request)
    checks = [shares.check(log, d) for log in range(len(shares.macs)) if log != shares.party]
    return m.Checks([check.to_bytes(32) for check in checks], shares.nonce.to_bytes(32))


def finish(visit: Visit, request: m.Finish) -> m.SignatureShare:
    signing = _under_way(visit)
    shares, d, e = signing.presignature, int.from_bytes(request.d), int.from_bytes(request.e)
    alone = len(shares.macs) == 1
    if signing.opened != (None if alone else m.Open(request.d, request.e)):
        raise Rejected("d and e are not those that were opened")
    nonce = shares.nonce if request.nonce is None else int.from_bytes(request.nonce)
    wrong_mac = (shares.check(shares.party, d) + int.from_bytes(request.check)) % ORDER
    if wrong_mac or not shares.has_nonce(visit.engine, nonce):
        raise Rejected("the signature's nonce fails its MAC or its hash")
    values = nonce, *shares.answer(d, e, signing.digest, nonce)
    return m.SignatureShare(*(value.to_bytes(32) for value in values))


def _under_way(visit: Visit) -> Signing:
    if not isinstance(visit.unfinished, Signing):
        raise Conflict("no signature is under way; log in again")
    return visit.unfinished
