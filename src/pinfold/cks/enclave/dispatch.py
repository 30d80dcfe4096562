"""From a call to its reply."""

from collections.abc import Callable
from typing import Any

import msgspec

from pinfold.cks import limits
from pinfold.cks import messages as m
from pinfold.cks.enclave.authentication import RESET, authenticate
from pinfold.cks.enclave.batch import Batch
from pinfold.cks.enclave.door import LIFE_MILLISECONDS
from pinfold.cks.enclave.operations import keys, locks, migration, reading, sharing, users
from pinfold.cks.enclave.visit import Self, Visit
from pinfold.errors import PinfoldError, Refused, ServiceUnavailable

_RECENT = 8  # uses by each user, whose ids are remembered
_BUDGET = 2**24  # bytes, of a batch's replies and commit
_HANDLERS: dict[type, Callable[[Visit, Any], m.Reply]] = {
    m.CreateUser: users.welcome,
    m.ResetPassword: users.reset_password,
    m.GenKey: keys.gen_key,
    m.ImportKey: keys.import_key,
    m.Sign: keys.sign,
    m.Decrypt: keys.decrypt,
    m.SetPolicy: keys.set_policy,
    m.Delegate: sharing.delegate,
    m.Undelegate: sharing.undelegate,
    m.Audit: reading.audit,
    m.DeleteKey: keys.delete_key,
    m.Describe: reading.describe,
    m.Annotate: keys.annotate,
    m.AddPassword: users.add_password,
    m.RemovePassword: users.remove_password,
    m.SetFactor: users.set_factor,
    m.CreateGroup: sharing.create_group,
    m.AddMembers: sharing.add_members,
    m.RemoveMembers: sharing.remove_members,
    m.Lock: locks.lock,
    m.ProveLock: locks.prove_lock,
    m.Leave: migration.leave,
    m.Arrive: migration.arrive,
}


def answer_all(here: Self, batch: Batch, calls: list[m.Call], closed: bool) -> list[bytes]:
    """As JSON. Once the batch is large, the rest of the calls are put off."""
    replies, size = list[bytes](), 0
    for call in calls:
        reply = _answer(here, batch, call, closed, busy=size + batch.size > _BUDGET)
        replies.append(msgspec.json.encode(reply))
        size += len(replies[-1])
    return replies


def unavailable(why: str) -> bytes:
    return msgspec.json.encode(m.Refusal(ServiceUnavailable.__name__, why))


def _answer(here: Self, batch: Batch, call: m.Call, closed: bool, busy: bool) -> m.Reply:
    request, time, visit = call.request, batch.shared.time, None
    try:
        if busy:
            raise ServiceUnavailable("the store is busy with large requests; run this again")
        if not isinstance(request, m.CreateUser):
            resets = isinstance(request, m.NEED_RESET_PASSWORD)
            user, password = authenticate(batch, time, call.login, resets)
        elif closed:
            raise Refused("this store takes no new users")
        else:
            user, password = users.create_user(batch, call.login, request), users.MAIN
        visit = Visit(here, batch, time, call, user, password)
        if not isinstance(request, m.Describe | m.Audit):
            _check_new(visit)
        return _HANDLERS[type(request)](visit, request)
    except PinfoldError as error:
        if visit and not isinstance(request, m.Describe | m.Audit):
            visit.note(refused=str(error))
        return m.Refusal(type(error).__name__, str(error), getattr(error, "seconds", 0))


def _check_new(visit: Visit) -> None:
    """A host may keep a call, and say that its quote was stale, to be sent it again.

    A change is remembered for as long as another copy could be opened. Uses come too fast for that.
    """
    account, id, waited = visit.user.account, visit.call.id, visit.time.waited
    if account.changes:
        account.changes = {each: end for each, end in account.changes.items() if end > waited}
    if id in account.changes or account.recent.find(id) in range(0, len(id) * _RECENT, len(id)):
        raise Refused("this request has been received already; see the log for its outcome")
    if isinstance(visit.call.request, m.Sign | m.Decrypt):
        account.recent = id + account.recent[: len(id) * (_RECENT - 1)]
    elif len(account.changes) < limits.MAX_CHANGES or visit.password == RESET:
        account.changes[id] = waited + LIFE_MILLISECONDS
    else:
        raise ServiceUnavailable(
            f"a user makes at most {limits.MAX_CHANGES:,} changes in 10 minutes"
        )
