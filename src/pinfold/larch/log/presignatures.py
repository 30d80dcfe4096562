"""The log's stock of presignatures (section 3.3). Each batch belongs to one device."""

from collections.abc import Callable

from pinfold.common.encoding import Format
from pinfold.larch import limits
from pinfold.larch import messages as m
from pinfold.larch.errors import Rejected
from pinfold.larch.log.archive import record
from pinfold.larch.log.visit import HeldBatch, Visit
from pinfold.larch.quorums import Quorum
from pinfold.larch.records import Kind
from pinfold.primitives import split_ecdsa

_CHUNK = 25  # presignatures that are stored, and deleted, together
_SHARES = Format[bytes]("chunk of presignatures", bytes)
_SEEN = Format[bool]("mark of an offer", bool)


def offer(visit: Visit, request: m.Offer) -> m.Scheduled:
    """Whoever deals a presignature can learn the log's key from it. Hence the wait."""
    name = record(visit, request.signed, Kind.PRESIGNATURES, 4)
    if any(batch.id[:4] != name for batch in request.batches):
        raise Rejected("the record is for other presignatures")
    ready_at = visit.now + visit.user.policy.objection_seconds
    add(visit, request.batches, ready_at)
    return m.Scheduled(ready_at)


def add(visit: Visit, batches: list[m.Batch], ready_at: int) -> None:
    user = visit.user
    if len(user.batches) + len(batches) > limits.MAX_BATCHES:
        raise Rejected(f"a user has at most {limits.MAX_BATCHES:,} batches of presignatures")
    # With an id used again, a thief's presignatures would pass for ones that the device dealt.
    for name in {f"offer/{batch.id[:4].hex()}" for batch in batches}:
        if visit.find(name, _SEEN, False):
            raise Rejected("the presignatures have an id that has been used")
        visit.save(name, _SEEN, True)
    for batch in batches:
        if batch.quorum not in user.committee.quorums_of(user.place):
            raise Rejected("a batch of presignatures is for other logs")
        size = _size(visit, batch.quorum)
        count, rest = divmod(len(batch.stored), size)
        if rest or not count or any(held.id == batch.id for held in user.batches):
            raise Rejected("a batch of presignatures has the wrong size, or an id that is taken")
        held = HeldBatch(batch.id, visit.device, batch.quorum, batch.seed, count, ready_at)
        user.batches.append(held)
        for start in range(0, count, _CHUNK):
            chunk = batch.stored[start * size : (start + _CHUNK) * size]
            visit.save(_chunk_name(held, start), _SHARES, chunk)
    if sum(held.count - held.next for held in user.batches) > limits.MAX_STOCK:
        raise Rejected(f"a user has at most {limits.MAX_STOCK:,} presignatures")


def spend(visit: Visit, name: bytes, index: int, quorum: Quorum) -> split_ecdsa.Presignature:
    """Also spends those before it, which another log of the quorum has spent."""
    wanted = name, visit.device, quorum
    batch = next((b for b in visit.user.batches if (b.id, b.device, b.quorum) == wanted), None)
    if batch is None or not batch.next <= index < batch.count:
        raise Rejected("the presignature is used, or is not this device's")
    if batch.ready_at > visit.now:
        raise Rejected("the presignature is still in its objection period")
    size, party = _size(visit, quorum), quorum.index(visit.user.place)
    stored = visit.load(_chunk_name(batch, index), _SHARES)[index % _CHUNK * size :][:size]
    for finished in range(batch.next // _CHUNK, (index + 1) // _CHUNK):
        visit.delete(_chunk_name(batch, finished * _CHUNK))
    batch.next = index + 1
    drop(visit, lambda held: held.next == held.count)
    return split_ecdsa.presignature(visit.engine, party, len(quorum), batch.seed, index, stored)


def discard(visit: Visit, request: m.Discard) -> m.Done:
    named = set(request.batches)
    drop(visit, lambda batch: batch.device == visit.device and batch.id in named)
    return m.Done()


def drop(visit: Visit, unwanted: Callable[[HeldBatch], bool]) -> None:
    for batch in filter(unwanted, visit.user.batches):
        for start in range(0, batch.count, _CHUNK):
            visit.delete(_chunk_name(batch, start))
    visit.user.batches = [batch for batch in visit.user.batches if not unwanted(batch)]


def _size(visit: Visit, quorum: Quorum) -> int:
    return split_ecdsa.stored_size(quorum.index(visit.user.place), len(quorum))


def _chunk_name(batch: HeldBatch, index: int) -> str:
    return f"presignatures/{batch.id.hex()}/{index // _CHUNK}"
