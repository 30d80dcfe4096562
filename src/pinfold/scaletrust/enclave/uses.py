"""Using a master key: a pad, and then to encrypt, decrypt or sign (Figure 3)."""

from pinfold.errors import StoreDamaged
from pinfold.scaletrust import limits, templates
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.enclave.marks import Holding, Role
from pinfold.scaletrust.enclave.script import Job
from pinfold.scaletrust.enclave.sessions import Batch, OpenPad
from pinfold.scaletrust.enclave.visit import Visit
from pinfold.scaletrust.errors import SessionLost
from pinfold.scaletrust.hsm.commands import Arguments, F, digest
from pinfold.scaletrust.hsm.cryptoki import Attribute as A

DATA_KEY_SIZE = 48  # a salt, and then the key


def pad(visit: Visit, request: m.Pad) -> Job[m.Shared]:
    """The log is audited before the tenant gets the pad, and so before a KEK is sent under it."""
    keys, script, session = list(map(visit.key, request.keys)), visit.script(), visit.session
    for key in () if request.even_if_revoked else keys:
        visit.check(key)
    if any(key.id not in visit.blobs for key in keys):
        yield from visit.blobs.before_a_search()
    unread = [key for key in keys if key.id not in visit.blobs]
    values = [script.get(script.find(visit.stored(key)), A.VALUE) for key in unread]
    if session.pad:
        script.destroy(session.pad.handle)
    pad = script.generate(templates.PAD, Holding(Role.PAD, tuple(key.lineage for key in keys)))
    wrapped, session.pad = script.wrap(pad, under=session.secret), None
    yield script
    session.pad = OpenPad(script[pad].handles[0], keys, request.even_if_revoked)
    for key, value in zip(unread, values, strict=True):
        if digest(script[value].data) != getattr(visit.tenant.keys.get(key.id), "digest", None):
            raise StoreDamaged("the token has lost this key, or holds something else for it")
        visit.blobs[key.id] = script[value].data
    return m.Shared(script[wrapped].data)


def encrypt(visit: Visit, request: m.Encrypt) -> Job[m.Sealed]:
    script, pad = visit.script(), visit.take_pad("aes")
    master, shared = visit.restore(script, pad, 0, request.kek, A.WRAP), None
    if request.frame is None:
        data = script.generate(templates.DATA, _data(pad), DATA_KEY_SIZE)
        shared = script.wrap(data, under=visit.session.secret)
    else:
        data = script.unwrap(request.frame, templates.DATA, _data(pad), under=pad.handle)
    sealed = script.wrap(data, under=master)
    script.destroy(pad.handle, data, master)
    yield from visit.using(script, pad.keys)
    blob = script[sealed].data
    return m.Sealed(blob, visit.tag(pad.keys[0], blob), script[shared].data if shared else b"")


def decrypt(visit: Visit, request: m.Decrypt) -> Job[m.Shared]:
    script, pad = visit.script(), visit.take_pad("aes", request=request)
    master = visit.restore(script, pad, 0, request.kek, A.UNWRAP)
    data = script.unwrap(request.blob, templates.DATA, _data(pad), under=master)
    shared = script.wrap(data, under=visit.session.secret)
    script.destroy(pad.handle, data, master)
    yield from visit.using(script, [] if pad.even_if_revoked else pad.keys)
    return m.Shared(script[shared].data)


def sign(visit: Visit, request: m.Sign) -> Job[m.Signatures]:
    """Within a batch, signatures go out at once, and are audited when it ends (section VII)."""
    visit.check(key := visit.key(request.key))
    script, batches = visit.script(), visit.session.batches
    if request.kek is not None:
        pad = visit.take_pad("signing", only=key)
        master, left = visit.restore(script, pad, 0, request.kek, A.SIGN), request.batch
        script.destroy(pad.handle, *(b.handle for b in [batches.pop(key.id, None)] if b))
    elif key.id in batches and len(request.inputs) <= batches[key.id].left:
        master, left = batches[key.id].handle, batches.pop(key.id).left
    else:
        raise SessionLost("the batch has ended")
    mechanism = templates.signing(key.type, request.pss)
    given = (Arguments(each, mechanism, pss=request.pss) for each in request.inputs)
    signatures = [script.add(F.SIGN, (master,), each) for each in given]
    left = max(0, left - len(signatures)) if len(batches) < limits.MAX_HELD else 0
    if not left:
        script.destroy(master)
    elif master > 0:
        script.on_trust, batches[key.id] = (
            (key.lineage,),
            Batch(master, left, visit.session.last_used),
        )
    yield script
    if left and master < 0:
        batches[key.id] = Batch(script[master].handles[0], left, visit.session.last_used)
    visit.check(key)
    return m.Signatures([script[each].data for each in signatures], left)


def _data(pad: OpenPad) -> Holding:
    """Its theft revokes the key, since a tenant can be kept from seeing a mere alarm."""
    return Holding(Role.DATA, (pad.keys[0].lineage,))
