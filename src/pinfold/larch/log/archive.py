"""Storing records, and handing them back (section 2.2, step 4)."""

from bisect import bisect_left, bisect_right

from pinfold.common.encoding import Format
from pinfold.common.numbers import DAY, HOUR
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.errors import Rejected
from pinfold.larch.log.visit import Visit
from pinfold.larch.policy import admit
from pinfold.larch.records import LOGINS, STORED, Kind, Signed, Stored
from pinfold.primitives import ecdsa

_CUT_OFF = Format[tuple[str, list[str]]]("end of a device", tuple[str, list[str]], limit=2**26)


def record(visit: Visit, signed: Signed, kind: Kind, size: int | None = None) -> bytes:
    """Returns the record's body. It is durable before the request's reply leaves the log."""
    statement, user = signed.statement, visit.user
    quorums = user.committee.quorums_of(user.place) if kind in LOGINS else [()]
    if (statement.kind, statement.device) != (
        kind,
        visit.device,
    ) or statement.quorum not in quorums:
        raise Rejected("the record is for another method, device or log")
    if size not in (None, len(statement.body)):
        raise Rejected("the record has the wrong size")
    if not ecdsa.verify(visit.engine, user.verifying_key, statement.message(), signed.signature):
        raise Rejected("the record's signature is wrong")
    skew = abs(statement.time // 1000 - visit.now)
    if skew > (most := limits.TOTP_SKEW_SECONDS if kind == Kind.TOTP else limits.SKEW_SECONDS):
        raise Rejected(f"this device's clock is {skew:,} s from the log's; the limit is {most} s")

    name = _name(statement.time) + visit.engine.sha256(statement.message())[:16].hex()
    if visit.store.get(visit.key(name)):
        raise Rejected("the record is that of an earlier request")
    if kind in LOGINS:
        user.recent = admit(user.policy, visit.address, user.recent, visit.now)
    # A full archive must not stop its user from revoking the device that filled it.
    if user.records >= limits.MAX_RECORDS and kind not in (Kind.REFRESH, Kind.OBJECTION):
        raise Rejected(f"the log holds its limit of {limits.MAX_RECORDS:,} records")
    user.records += 1
    visit.save(name, STORED, Stored(signed, visit.address))
    return statement.body


def get_records(visit: Visit, request: m.GetRecords) -> m.Records:
    names = _names(visit)
    if visit.device not in visit.user.devices:
        first_unsure, earlier = visit.load(f"revoked/{visit.device.hex()}", _CUT_OFF)
        names = names[: bisect_left(names, first_unsure)] + sorted(set(earlier) & set(names))
    start = bisect_right(names, request.after)
    page = names[start : start + limits.RECORDS_PAGE]
    last = page[-1] if start + len(page) < len(names) else ""
    return m.Records([visit.load(name, STORED) for name in page], last)


def cut_off(visit: Visit, device: bytes) -> None:
    """A revoked device can read the records so far, since it may be a thief who revoked it.

    Records are in the order of their clients' clocks, so the latest are listed by name.
    """
    names, first_unsure = _names(visit), _name(1000 * (visit.now - limits.SKEW_SECONDS))
    earlier = names[bisect_left(names, first_unsure) :]
    visit.save(f"revoked/{device.hex()}", _CUT_OFF, (first_unsure, earlier))


def sweep(visit: Visit) -> None:
    """Deletes the records that are older than the policy keeps."""
    user = visit.user
    if user.policy.keep_days is None or visit.now < user.swept_at + HOUR:
        return
    names = _names(visit)
    old = bisect_left(names, _name(1000 * max(0, visit.now - user.policy.keep_days * DAY)))
    for name in names[:old]:
        visit.delete(name)
    user.records, user.swept_at = len(names) - old, visit.now


def _name(milliseconds: int) -> str:
    return f"record/{milliseconds:012x}"


def _names(visit: Visit) -> list[str]:
    return [key.removeprefix(visit.key("")) for key in visit.store.keys(visit.key("record/"))]
