"""Enrolling a user's first device (section 2.2), adding others, and revoking them (section 9)."""

from pinfold.common.encoding import Format
from pinfold.engines.p256 import ORDER, InvalidPoint
from pinfold.errors import Conflict
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.digests import list_digest
from pinfold.larch.errors import Rejected
from pinfold.larch.log import presignatures, totp
from pinfold.larch.log.archive import cut_off, record
from pinfold.larch.log.visit import User, Visit
from pinfold.larch.records import Kind
from pinfold.primitives.elgamal import keygen, secret_key
from pinfold.service.tokens import Tokens

_LETTERS = Format[list[bytes]]("device's letters", list[bytes], limit=2**22)


def enroll(visit: Visit, request: m.Enroll, token: str) -> m.Enrolled:
    engine, dealt = visit.engine, request.signing_share
    try:
        engine.point(request.archive_key)
    except InvalidPoint:
        raise Rejected("the archive key is a malformed point") from None
    share = secret_key(visit.rng) if dealt is None else int.from_bytes(dealt)
    if not 0 < share < ORDER or request.place >= request.committee.logs:
        raise Rejected("the log's share or place is out of range")
    password_key, public = keygen(engine, visit.rng)
    visit.user = User(
        request.committee,
        request.place,
        request.verifying_key,
        request.commitment,
        request.archive_key,
        share.to_bytes(32),
        password_key.to_bytes(32),
        request.policy,
        list_digest(engine, []),
    )
    record(visit, request.signed, Kind.ENROLMENT, 0)
    _admit(visit, visit.device, token)
    presignatures.add(visit, request.batches, ready_at=0)
    return m.Enrolled(engine.public_key(share), public)


def add_device(visit: Visit, request: m.AddDevice) -> m.Done:
    device, given = record(visit, request.signed, Kind.NEW_DEVICE, 4), set(request.batches)
    _admit(visit, device, request.token)
    for batch in visit.user.batches:
        if batch.device == visit.device and batch.id in given:
            batch.device = device
    return m.Done()


def reshare(visit: Visit, request: m.Reshare) -> m.Done:
    engine, user, refresh = visit.engine, visit.user, request.refresh
    named, letters = record(visit, request.signed, Kind.REFRESH), dict(request.letters)
    revoked = {named[at : at + 4] for at in range(0, len(named), 4)} & set(user.devices)
    if refresh.previous != user.generation or letters.keys() != set(user.devices) - revoked:
        raise Conflict("the user's devices have just changed; run this again")
    if visit.device in revoked:
        raise Rejected("a device cannot revoke itself")
    if user.refreshes >= limits.MAX_REFRESHES:
        raise Rejected(f"a user's shares are refreshed at most {limits.MAX_REFRESHES:,} times")

    user.signing_share = _shifted(user.signing_share, refresh.signing_offset(engine))
    user.password_key = _shifted(user.password_key, refresh.password_offset(engine))
    totp.reshare(visit, refresh)
    user.generation, user.refreshes = refresh.generation(engine), user.refreshes + 1
    for device, letter in letters.items():
        visit.save(_box(device), _LETTERS, [*visit.find(_box(device), _LETTERS, []), letter])

    for device in revoked:
        cut_off(visit, device)
        visit.delete(_box(device))
        user.devices.remove(device)
    presignatures.drop(visit, lambda batch: batch.device in revoked)
    if user.proposed_policy and user.proposed_policy.device in revoked:
        user.proposed_policy = None
    return m.Done()


def get_letters(visit: Visit, _: m.GetLetters) -> m.Letters:
    return m.Letters(visit.find(_box(visit.device), _LETTERS, []))


def _admit(visit: Visit, device: bytes, token: str) -> None:
    if Tokens(visit.store).has(visit.owner(device)):
        raise Conflict("that device's id is taken")
    if len(visit.user.devices) >= limits.MAX_DEVICES:
        raise Rejected(f"a user has at most {limits.MAX_DEVICES} devices")
    Tokens(visit.store).assign(visit.owner(device), token)
    visit.user.devices.append(device)


def _shifted(scalar: bytes, offset: int) -> bytes:
    return ((int.from_bytes(scalar) + offset) % ORDER).to_bytes(32)


def _box(device: bytes) -> str:
    return f"letters/{device.hex()}"
