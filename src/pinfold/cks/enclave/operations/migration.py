"""Moving keys to another enclave, which their owner has chosen (section 8.6).

The keys are copied, and their owner then deletes them here. So a crash loses none.
"""

from pinfold.cks import messages as m
from pinfold.cks.attestation import Report, attested
from pinfold.cks.channel import Channel
from pinfold.cks.enclave import algorithms, rights
from pinfold.cks.enclave.operations.keys import check_label, check_room
from pinfold.cks.enclave.records import HeldKey
from pinfold.cks.enclave.visit import Visit, checked, id_of
from pinfold.cks.errors import BadQuote, PolicyRefused
from pinfold.cks.policy import Policy
from pinfold.common.encoding import Bytes4, Format, Malformed, Record
from pinfold.errors import InputError


class _Moved(Record):
    suffix: Bytes4
    pkcs8: bytes
    created: m.Seconds
    label: m.Text
    note: m.Text
    policy: Policy


_PARCEL = Format[list[_Moved]]("parcel of keys", list[_Moved])


def leave(visit: Visit, request: m.Leave) -> m.Parcel:
    """A locked key stays, and so do delegations: a name may be someone else's in another store."""
    owner, target = visit.holder(request.group), attested(request.evidence, Report)
    if request.group and owner.account.admins[0] != visit.user.account.name:
        raise PolicyRefused("only its founder moves a group's keys")
    fingerprint = target.said.charter.fingerprint
    if (target.measurement, fingerprint) != (request.measurement, request.fingerprint):
        raise BadQuote("the other store is not the one that you authorised")
    if fingerprint == visit.here.charter.fingerprint:
        raise InputError("the keys are in that store already")
    keys = [key for key in owner.account.keys if not visit.lock_left(key)]
    try:
        parcel = _PARCEL.encode(list(map(_packed, keys)))
        sealed, _ = _channel(request.user).seal(target.said.key, parcel, visit.here.rng)
    except ValueError:
        raise BadQuote("the other store's key is no point") from None
    for key in keys:
        key.origin = "migrated"  # a copy may now exist, so no lock proves anything
        visit.about(owner, key)
        visit.note(f"to the store {fingerprint}, whose enclave is {target.measurement.hex()}")
    return m.Parcel(sealed, [id_of(owner, key).hex() for key in keys])


def arrive(visit: Visit, request: m.Arrive) -> m.Keys:
    """Anyone can make a parcel, so it is checked as an import is. A key arrives only once."""
    owner = visit.holder(request.group)
    try:
        opened, _ = _channel(visit.user.account.name).open(visit.here.key, request.parcel)
        moved = _PARCEL.decode(opened)
    except Malformed:
        raise InputError("the parcel of keys is not for this user and enclave") from None
    names = [name for each in moved for name in (each.suffix, each.label) if name]
    if len(set(names)) < len(names):
        raise InputError("the parcel has two keys with one id or label")
    held = {key.suffix: key for key in owner.account.keys}
    check_room(owner, sum(each.suffix not in held for each in moved))
    visit.batch.allow_slow(sum(algorithms.may_be_slow(each.pkcs8) for each in moved))
    keys = [_unpacked(visit, each) for each in moved]
    for key in keys:
        if key.suffix not in held:
            check_label(owner, key.label)
        elif held[key.suffix].secret != key.secret:
            raise InputError("another key here has the id of one that is arriving")
    for key in keys:
        if held.setdefault(key.suffix, key) is key:
            owner.account.keys.append(key)
            visit.about(owner, key)
            visit.note(key.label)
    return m.Keys([visit.shown(owner, held[key.suffix]) for key in keys])


def _channel(user: str) -> Channel:
    return Channel(b"parcel for " + user.encode())


def _packed(key: HeldKey) -> _Moved:
    pkcs8 = algorithms.pkcs8(algorithms.loaded(key.type, key.secret))
    return _Moved(key.suffix, pkcs8, key.created, key.label, key.note, rights.shown(key.rights))


def _unpacked(visit: Visit, moved: _Moved) -> HeldKey:
    (type, secret), granted = algorithms.imported(moved.pkcs8), visit.granted(moved.policy)
    note = checked(moved.note, "a key's note", 0)
    return HeldKey(
        moved.suffix, type, secret, "migrated", moved.created, moved.label, granted, note
    )
