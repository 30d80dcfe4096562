"""From each tenant's request to its reply, with the jobs of many taking their steps together."""

from collections.abc import Callable, Sequence
from typing import Any

from pinfold.common.encoding import Malformed
from pinfold.common.randomness import Random
from pinfold.errors import InputError, PinfoldError
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.enclave import keys, uses, vhsm
from pinfold.scaletrust.enclave.registry import Registry
from pinfold.scaletrust.enclave.rounds import Rounds
from pinfold.scaletrust.enclave.script import Job, Script
from pinfold.scaletrust.enclave.sessions import Session
from pinfold.scaletrust.enclave.shelf import Shelf
from pinfold.scaletrust.enclave.visit import Visit
from pinfold.scaletrust.errors import SessionLost, TamperingDetected

_HANDLERS: dict[type, Callable[[Visit, Any], Job[m.Reply]]] = {
    m.Close: keys.close,
    m.Describe: keys.describe,
    m.Generate: keys.generate,
    m.Keep: keys.keep,
    m.Destroy: keys.destroy,
    m.Wrap: keys.wrap,
    m.Unwrap: keys.unwrap,
    m.Pad: uses.pad,
    m.Encrypt: uses.encrypt,
    m.Decrypt: uses.decrypt,
    m.Sign: uses.sign,
}
_SWEEP = 500  # handles, in one script


class Commander:
    def __init__(self, registry: Registry, rounds: Rounds, rng: Random) -> None:
        self._registry, self._rounds, self._rng = registry, rounds, rng
        self._blobs = Shelf(registry)
        self._vhsm_key: tuple[int, int] | None = None  # as of which reset, and its handle

    def answer(self, calls: Sequence[tuple[Session, bytes]], closed: bool) -> list[m.Reply]:
        replies = self._finish([self._job(*call, closed) for call in calls])
        if self._registry.has_changed:
            self._registry.commit()
        return replies

    def sweep(self, ended: list[Session]) -> None:
        """Destroys what they hold, and whatever failed scripts have left."""
        handles = [
            h for each in ended if each.resets == self._rounds.resets for h in each.release()
        ]
        garbage = sorted(self._rounds.garbage.union(handles))
        self._rounds.garbage.clear()
        for start in range(0, len(garbage), _SWEEP):
            (script := Script()).destroy(*garbage[start : start + _SWEEP])
            self._rounds.run([script])

    def _finish(self, jobs: list[Job[m.Reply]]) -> list[m.Reply]:
        replies: dict[int, m.Reply] = {}
        waiting: dict[int, PinfoldError | None] = dict.fromkeys(range(len(jobs)))
        while waiting:
            scripts = {}
            for place, error in waiting.items():
                try:
                    scripts[place] = jobs[place].throw(error) if error else next(jobs[place])
                except StopIteration as end:
                    replies[place] = end.value
            errors = self._rounds.run(list(scripts.values())) if scripts else []
            waiting = dict(zip(scripts, errors, strict=True))
        return [replies[place] for place in range(len(jobs))]

    def _job(self, session: Session, message: bytes, closed: bool) -> Job[m.Reply]:
        rounds = self._rounds
        try:
            call = m.CALL.decode(message)
            if session.resets != rounds.resets:
                session.release()
            if isinstance(call.request, m.Open):
                return (yield from self._open(session, call.nonce, call.request, closed))
            if not session.secret or session.secret in rounds.spoilt:
                raise SessionLost("the session has ended")
            tenant = self._registry.get(session.tenant)
            assert tenant
            visit = Visit(self._registry, self._blobs, self._rng, session, tenant, call.nonce)
            return (yield from _HANDLERS[type(call.request)](visit, call.request))
        except Malformed as error:
            return m.Refusal(InputError.__name__, str(error))
        except PinfoldError as error:
            if (
                isinstance(error, SessionLost | TamperingDetected)
                and session.resets == rounds.resets
            ):
                rounds.garbage.update(session.release())
            return m.Refusal(type(error).__name__, str(error))

    def _open(self, session: Session, nonce: bytes, request: m.Open, closed: bool) -> Job[m.Reply]:
        if session.tenant:
            raise InputError("the session has been opened already")
        new, resets = vhsm.admit(self._registry, request, closed), self._rounds.resets
        if not self._vhsm_key or self._vhsm_key[0] != resets:
            yield from vhsm.tidy(self._registry.state)
            self._vhsm_key = resets, (yield from vhsm.find(self._registry.state.charter))
        script = Script(request.tenant, nonce)
        secret = yield from vhsm.establish(script, self._vhsm_key[1], request.secret, bool(new))
        session.tenant, session.secret, session.resets = request.tenant, secret, resets
        if new and self._registry.get(request.tenant):
            raise SessionLost("the tenant was made meanwhile")
        if new:
            self._registry.put(request.tenant, new)
        return m.Done()
