"""The log's side of TOTP (section 4.2). It garbles the circuit, with its shares built in."""

from dataclasses import dataclass

from pinfold.common.encoding import Bytes16, Format, Record
from pinfold.errors import Conflict
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.errors import Rejected
from pinfold.larch.log.archive import record
from pinfold.larch.log.visit import Visit
from pinfold.larch.records import Kind
from pinfold.larch.refresh import Refresh
from pinfold.larch.statements import ID_SIZE, NONCE_SIZE, shares_of, totp_public, totp_task
from pinfold.primitives.elgamal import xor
from pinfold.primitives.mpc.garbling import Garbler, prepare_garbler
from pinfold.primitives.mpc.party import Cheating, Party, Post, Protocol


class _Prepared(Record):
    request: m.Prepare
    garbler: Garbler


@dataclass(frozen=True, repr=False)
class Garbling:
    """An offline phase that is under way."""

    request: m.Prepare
    party: Party
    protocol: Protocol[Garbler]


_SHARES = Format[dict[bytes, list[bytes]]]("list of TOTP shares", dict[Bytes16, list[m.Share]])
_PREPARED = Format[_Prepared | None]("garbled circuit", _Prepared)


def add_totp(visit: Visit, request: m.AddTotp) -> m.Done:
    user, shares = visit.user, visit.find("totp", _SHARES, {})
    if request.id in shares or len(request.shares) != len(user.committee.quorums_of(user.place)):
        raise Rejected("the TOTP account is registered already, or has the wrong number of shares")
    if len(shares) >= limits.MAX_TOTP_ACCOUNTS:
        raise Rejected(f"a user has at most {limits.MAX_TOTP_ACCOUNTS} TOTP accounts")
    visit.save("totp", _SHARES, shares | {request.id: request.shares})
    return m.Done()


def prepare(visit: Visit, request: m.Prepare) -> m.Round:
    user, shares, accounts = visit.user, visit.find("totp", _SHARES, {}), request.accounts
    quorums, logs = user.committee.quorums_of(user.place), user.committee.threshold
    if request.quorum not in quorums:
        raise Rejected("the circuit is for other logs")
    if not 0 < len(accounts) == len(shares.keys() & accounts):
        raise Rejected("the circuit is over a TOTP account that the log does not have")
    party = Party(visit.engine, 1 + request.quorum.index(user.place), 1 + logs, visit.rng)
    own = b"".join(shares[account][quorums.index(request.quorum)] for account in accounts)
    protocol = prepare_garbler(party, totp_task(len(accounts), logs), {shares_of(party.index): own})
    return _continue(visit, Garbling(request, party, protocol), next(protocol))


def next_round(visit: Visit, request: m.Round) -> m.Round | m.Done:
    if not isinstance(garbling := visit.unfinished, Garbling):
        raise Conflict("no circuit is being prepared; start again")
    try:
        post = garbling.protocol.send(dict(enumerate(request.messages)))
    except Cheating as error:
        raise Rejected(str(error)) from None
    except StopIteration as end:
        visit.save(_slot(visit.device), _PREPARED, _Prepared(garbling.request, end.value))
        return m.Done()
    return _continue(visit, garbling, post)


def get_code(visit: Visit, request: m.GetCode) -> m.Labels:
    """The log cannot read the record. Unless it is right, the circuit gives no code."""
    body = record(visit, request.signed, Kind.TOTP, NONCE_SIZE + ID_SIZE)
    statement, prepared = request.signed.statement, visit.find(_slot(visit.device), _PREPARED, None)
    wanted = request.prepared, statement.quorum
    if prepared is None or (prepared.request.id, prepared.request.quorum) != wanted:
        raise Rejected("the garbled circuit is used, or is not this device's")
    visit.delete(_slot(visit.device))
    public = totp_public(prepared.request.accounts, statement.time // 1000, body)
    try:
        return m.Labels(prepared.garbler.answer(visit.engine, request.masked, public))
    except Cheating as error:
        raise Rejected(str(error)) from None


def prepared_id(visit: Visit) -> bytes:
    prepared = visit.find(_slot(visit.device), _PREPARED, None)
    return prepared.request.id if prepared else b""


def forget(visit: Visit, accounts: set[bytes]) -> None:
    shares = visit.find("totp", _SHARES, {})
    if accounts & shares.keys():
        _replace(visit, {id: own for id, own in shares.items() if id not in accounts})


def reshare(visit: Visit, refresh: Refresh) -> None:
    quorums, shares = visit.user.committee.quorums_of(visit.user.place), {}
    for id, own in visit.find("totp", _SHARES, {}).items():
        offsets = [refresh.totp_offset(visit.engine, id, quorum) for quorum in quorums]
        shares[id] = list(map(xor, own, offsets))
    _replace(visit, shares)


def _replace(visit: Visit, shares: dict[bytes, list[bytes]]) -> None:
    """The circuits that were garbled with the old shares go too."""
    visit.save("totp", _SHARES, shares)
    for device in visit.user.devices:
        visit.delete(_slot(device))


def _continue(visit: Visit, garbling: Garbling, post: Post) -> m.Round:
    visit.to_continue = garbling
    return m.Round([bytes(post.get(to, b"")) for to in range(garbling.party.count)])


def _slot(device: bytes) -> str:
    return f"prepared/{device.hex()}"
