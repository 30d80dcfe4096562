"""The log's side of passwords (section 5.2). It multiplies by its key only what it has checked."""

from pinfold.common.encoding import Bytes16, Bytes33, Format
from pinfold.engines.p256 import InvalidPoint, Point
from pinfold.errors import Conflict
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.digests import list_digest, site_point
from pinfold.larch.errors import Rejected
from pinfold.larch.log.archive import record
from pinfold.larch.log.visit import Visit
from pinfold.larch.records import Kind
from pinfold.primitives import equal_logs, one_of_many

_POINTS = Format[dict[bytes, bytes]]("list of passwords", dict[Bytes16, Bytes33])
_FORGOTTEN = Format[list[bytes]]("list of forgotten accounts", list[Bytes16])


def add_password(visit: Visit, request: m.AddPassword) -> m.Multiplied:
    """An id is answered once, ever. To register it again would give its password with no record."""
    points = visit.find("passwords", _POINTS, {})
    if request.id in points or request.id in visit.find("forgotten", _FORGOTTEN, []):
        raise Conflict("that password's id has been registered before")
    if len(points) >= limits.MAX_PASSWORDS:
        raise Rejected(f"a user has at most {limits.MAX_PASSWORDS:,} passwords")
    point = site_point(visit.engine, request.id)
    _save(visit, points | {request.id: point.encode()})
    return _multiplied(visit, point)


def get_password(visit: Visit, request: m.GetPassword) -> m.Multiplied:
    engine, known = visit.engine, visit.find("passwords", _POINTS, {})
    body = record(visit, request.signed, Kind.PASSWORD, 66)
    ids = sorted(known) if request.ids is None else request.ids
    if len(ids) > len(known) or not known.keys() >= set(ids):
        raise Rejected("the proof is over a password that the log does not have")
    try:
        ciphertext = engine.point(body[:33]), engine.point(body[33:])
    except InvalidPoint:
        raise Rejected("the record holds a malformed point") from None
    key, points = engine.point(visit.user.archive_key), [engine.point(known[id]) for id in ids]
    context = request.signed.statement.message()
    if not one_of_many.verify(engine, key, ciphertext, points, context, request.proof):
        raise Rejected("the proof does not show that the record is for a registered site")
    return _multiplied(visit, ciphertext[1])


def forget(visit: Visit, accounts: set[bytes]) -> None:
    forgotten = accounts.union(visit.find("forgotten", _FORGOTTEN, []))
    if len(forgotten) > limits.MAX_JOURNAL:
        raise Rejected(f"a user removes at most {limits.MAX_JOURNAL:,} accounts")
    visit.save("forgotten", _FORGOTTEN, sorted(forgotten))
    visit.user.forgotten = len(forgotten)
    points = visit.find("passwords", _POINTS, {})
    _save(visit, {id: point for id, point in points.items() if id not in accounts})


def _save(visit: Visit, points: dict[bytes, bytes]) -> None:
    visit.save("passwords", _POINTS, points)
    visit.user.passwords = list_digest(visit.engine, points)


def _multiplied(visit: Visit, point: Point) -> m.Multiplied:
    key = int.from_bytes(visit.user.password_key)
    return m.Multiplied(equal_logs.multiply(visit.engine, key, point, visit.rng))
