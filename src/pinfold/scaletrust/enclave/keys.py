"""Making, listing, wrapping and destroying master keys (section VI-C)."""

from collections.abc import Callable

from pinfold.errors import Refused
from pinfold.scaletrust import limits, templates
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.enclave.marks import Holding, Role
from pinfold.scaletrust.enclave.registry import Stored
from pinfold.scaletrust.enclave.script import Job, Script
from pinfold.scaletrust.enclave.visit import Visit
from pinfold.scaletrust.errors import SessionLost, TokenFull
from pinfold.scaletrust.hsm.commands import Arguments, F, digest
from pinfold.scaletrust.hsm.cryptoki import Attribute as A


def describe(visit: Visit, _: m.Describe) -> Job[m.Overview]:
    yield visit.script()
    tenant, keys = visit.tenant, [each.info for each in visit.tenant.keys.values()]
    alarms = sorted(tenant.alarms + visit.registry.state.alarms, key=lambda each: each.entry)
    revoked = {
        key.lineage: tenant.revoked[key.lineage] for key in keys if key.lineage in tenant.revoked
    }
    return m.Overview(keys, revoked, alarms)


def close(visit: Visit, _: m.Close) -> Job[m.Done]:
    (script := visit.script()).destroy(*visit.session.release())
    yield script
    return m.Done()


def generate(visit: Visit, request: m.Generate) -> Job[m.Made]:
    _check_room(visit)
    script, id, type = visit.script(), visit.rng(8), request.kind
    holds, template = Holding(Role.MASTER, (id,)), templates.master(type, A.EXTRACTABLE)
    if type == "aes":
        made = _lock_up(visit, script, script.generate(template, holds), id)
        return (yield from _offer(visit, script, made, lambda: m.KeyInfo(id, id, type, b"")))
    half = templates.public(templates.KINDS[type])
    private, public = script.generate_pair(template, half, holds, Holding(Role.PUBLIC))
    number = script.get(public, A.EC_POINT if type == "p256" else A.MODULUS)
    script.destroy(public)
    made, size = _lock_up(visit, script, private, id), 65 if type == "p256" else 256
    return (
        yield from _offer(
            visit, script, made, lambda: m.KeyInfo(id, id, type, script[number].data[-size:])
        )
    )


def keep(visit: Visit, _: m.Keep) -> Job[m.Done]:
    if not visit.session.unsaved:
        raise SessionLost("the session has no new key")
    _check_room(visit)
    (key, blob), visit.session.unsaved, script = visit.session.unsaved, None, visit.script()
    script.add(F.CREATE_OBJECT, (), Arguments(template=visit.stored(key) | {A.VALUE: blob}))
    visit.registry.state.unfinished.add(key.id)
    visit.registry.commit()
    try:
        yield script
    except TokenFull:
        visit.registry.state.unfinished.remove(key.id)
        raise
    visit.registry.state.unfinished.remove(key.id)
    visit.tenant.keys[key.id], visit.blobs[key.id] = Stored(key, digest(blob)), blob
    visit.registry.put(visit.session.tenant, visit.tenant)
    return m.Done()


def destroy(visit: Visit, request: m.Destroy) -> Job[m.Done]:
    key, script = visit.key(request.key), visit.script()
    script.destroy(script.find(visit.stored(key)))
    if batch := visit.session.batches.pop(key.id, None):
        script.destroy(batch.handle)
    yield script
    visit.tenant.keys.pop(key.id, None)
    visit.blobs.pop(key.id, None)
    visit.registry.put(visit.session.tenant, visit.tenant)
    return m.Done()


def wrap(visit: Visit, request: m.Wrap) -> Job[m.Sealed]:
    if sum(map(len, visit.tenant.wrapped.values())) >= limits.MAX_WRAPS:
        raise Refused(f"a tenant wraps at most {limits.MAX_WRAPS:,} keys")
    script, pad = visit.script(), visit.take_pad("aes", count=2)
    wrapping, key = pad.keys
    if key.lineage not in (inside := visit.tenant.wrapped.setdefault(wrapping.lineage, set())):
        inside.add(key.lineage)
        visit.registry.put(visit.session.tenant, visit.tenant)
        visit.registry.commit()  # before the host has seen the wrapped key
    outer = visit.restore(script, pad, 0, request.keks[0], A.WRAP)
    inner = visit.restore(script, pad, 1, request.keks[1], A.EXTRACTABLE)
    sealed = script.wrap(inner, under=outer)
    script.destroy(pad.handle, inner, outer)
    yield from visit.using(script, pad.keys)
    return m.Sealed(script[sealed].data, visit.tag(wrapping, script[sealed].data, key))


def unwrap(visit: Visit, request: m.Unwrap) -> Job[m.Made]:
    _check_room(visit)
    visit.check(old := request.key)
    script, pad = visit.script(), visit.take_pad("aes", request=request)
    outer = visit.restore(script, pad, 0, request.kek, A.UNWRAP)
    template, holds = (
        templates.master(old.type, A.EXTRACTABLE),
        Holding(Role.MASTER, (old.lineage,)),
    )
    inner = script.unwrap(request.blob, template, holds, under=outer)
    script.destroy(pad.handle, outer)
    made, key = (
        _lock_up(visit, script, inner, old.lineage),
        m.KeyInfo(visit.rng(8), old.lineage, old.type, old.public),
    )
    return (yield from _offer(visit, script, made, lambda: key))


def _lock_up(visit: Visit, script: Script, master: int, lineage: bytes) -> tuple[int, int]:
    """Figure 3a. Returns the steps that give the wrapped KEK, and the wrapped key."""
    kek = script.generate(templates.NEW_KEK, Holding(Role.KEK, (lineage,)))
    steps = script.wrap(kek, under=visit.session.secret), script.wrap(master, under=kek)
    script.destroy(master, kek)
    return steps


def _offer(
    visit: Visit, script: Script, made: tuple[int, int], key: Callable[[], m.KeyInfo]
) -> Job[m.Made]:
    yield script
    visit.check(info := key())
    visit.session.unsaved = info, script[made[1]].data
    return m.Made(info, script[made[0]].data)


def _check_room(visit: Visit) -> None:
    if len(visit.tenant.keys) >= limits.MAX_KEYS:
        raise Refused(f"a tenant has at most {limits.MAX_KEYS:,} keys")
