"""The vHSM key, and a tenant's shared secret under it (section VI-B)."""

import hashlib
import hmac
from contextlib import suppress

import msgspec

from pinfold.errors import Refused, StoreDamaged, Unauthorized
from pinfold.scaletrust import limits, templates
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.attestation import Charter, certified
from pinfold.scaletrust.enclave.marks import Holding, Role
from pinfold.scaletrust.enclave.registry import Registry, State, Tenant
from pinfold.scaletrust.enclave.script import Job, Script
from pinfold.scaletrust.hsm.certificates import Certified
from pinfold.scaletrust.hsm.commands import Arguments, F
from pinfold.scaletrust.hsm.cryptoki import Attribute, Class, Code, KeyType, Mechanism

_FORBIDDEN = Attribute.DECRYPT, Attribute.UNWRAP, Attribute.EXTRACTABLE, Attribute.MODIFIABLE
_V15 = Mechanism.RSA_PKCS  # with which the key would be a padding oracle for old secrets
_MAX_NAMESAKES = 16
_SECRET = Holding(Role.SECRET)


def label(id: bytes, key: bytes = b"") -> bytes:
    """Of a service's vHSM key, or of one of its master keys."""
    return f"pinfold/{id.hex()}/{key.hex() or 'vhsm'}".encode()


def generation(id: bytes) -> tuple[Script, int]:
    """The script, and the step that gives the key's certificate."""
    script, template = Script(), templates.VHSM_KEY | {Attribute.LABEL: label(id)}
    private, public = script.generate_pair(template, templates.public(KeyType.RSA))
    script.destroy(public)
    return script, script.add(F.CERTIFY_KEY, (private,), Arguments())


def certificate(data: bytes) -> Certified:
    try:
        return msgspec.msgpack.decode(data, type=Certified)
    except msgspec.DecodeError:
        raise Refused("the HSM gives no certificate for the vHSM key") from None


def find(charter: Charter) -> Job[int]:
    """A label proves nothing, so each key that has it is certified again."""
    script, (_, wanted) = Script(), certified(charter.vendor, charter.vhsm_key)
    found = script.find({Attribute.CLASS: Class.PRIVATE_KEY, Attribute.LABEL: label(charter.id)})
    yield script
    for handle in script[found].handles[:_MAX_NAMESAKES]:
        check = Script()
        check.may_fail.add(said := check.add(F.CERTIFY_KEY, (handle,), Arguments()))
        yield check
        with suppress(Refused):
            if certified(charter.vendor, certificate(check[said].data))[1] == wanted:
                return handle
    raise StoreDamaged("the token has lost the vHSM key")


def tidy(state: State) -> Job[None]:
    """Frees the room of keys that a crash left half stored. No session may be open."""
    for key in list(state.unfinished):
        script = Script()
        script.destroy(script.find(templates.stored(label(state.charter.id, key))))
        yield script
        state.unfinished.discard(key)


def admit(registry: Registry, request: m.Open, closed: bool) -> Tenant | None:
    """Returns a tenant that is new, to be kept once its vHSM is checked."""
    token, tenant = hashlib.sha256(request.token).digest(), registry.get(request.tenant)
    if tenant and hmac.compare_digest(tenant.token, token):
        return None
    if tenant or not request.create:
        raise Unauthorized("the service does not know this tenant")
    if closed or len(registry) >= limits.MAX_TENANTS:
        raise Refused("this service takes no new tenants")
    return Tenant(token)


def establish(script: Script, key: int, wrapped: bytes, check: bool) -> Job[int]:
    """Returns the shared secret's handle. With `check`, all but wrapping must be seen to fail."""
    oaep, wrap_only = Mechanism.RSA_PKCS_OAEP, templates.SHARED_SECRET
    secret = script.unwrap(wrapped, wrap_only, _SECRET, under=key, mechanism=oaep)
    tries = []
    if check:
        tries.append(script.add(F.DECRYPT, (secret,), Arguments(bytes(16), Mechanism.AES_ECB)))
        tries.append(script.unwrap(wrapped, wrap_only, _SECRET, under=key, mechanism=_V15))
        for flag in _FORBIDDEN:
            wider = wrap_only | {flag: True}
            tries.append(script.unwrap(wrapped, wider, _SECRET, under=key, mechanism=oaep))
            script.destroy(tries[-1])
    script.may_fail.update(tries)
    yield script
    if check and not (
        all(script[each].code for each in tries) and script[tries[1]].code == Code.MECHANISM_INVALID
    ):
        (undo := Script(script.tenant)).destroy(*script[secret].handles)
        yield undo
        raise Refused("the token does not enforce the vHSM key's unwrap template and mechanism")
    return script[secret].handles[0]
