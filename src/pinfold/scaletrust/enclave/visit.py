"""One request of a tenant's: which keys it may reach, and how they are restored."""

import hmac
from dataclasses import dataclass

from pinfold.common.encoding import pack
from pinfold.common.randomness import Random
from pinfold.errors import InputError
from pinfold.scaletrust import messages as m
from pinfold.scaletrust import templates
from pinfold.scaletrust.enclave import vhsm
from pinfold.scaletrust.enclave.marks import Holding, Role
from pinfold.scaletrust.enclave.registry import Registry, Tenant
from pinfold.scaletrust.enclave.script import Job, Script
from pinfold.scaletrust.enclave.sessions import OpenPad, Session
from pinfold.scaletrust.enclave.shelf import Shelf
from pinfold.scaletrust.errors import BadCiphertext, KeyRevoked, SessionLost, UnknownKey
from pinfold.scaletrust.hsm.commands import Template
from pinfold.scaletrust.hsm.cryptoki import Attribute as A


@dataclass
class Visit:
    registry: Registry
    blobs: Shelf
    rng: Random
    session: Session
    tenant: Tenant
    nonce: bytes

    def script(self) -> Script:
        return Script(self.session.tenant, self.nonce)

    def key(self, id: bytes) -> m.KeyInfo:
        """Another tenant's looks like one that does not exist."""
        if id not in self.tenant.keys:
            raise UnknownKey("the service has no such key of this tenant's; it may be an old copy")
        return self.tenant.keys[id].info

    def check(self, key: m.KeyInfo) -> None:
        if why := self.tenant.revoked.get(key.lineage):
            raise KeyRevoked(f"the key is revoked: {why}")

    def take_pad(
        self,
        kind: str,
        count: int = 1,
        only: m.KeyInfo | None = None,
        request: m.Decrypt | m.Unwrap | None = None,
    ) -> OpenPad:
        """It stays with the session if the request is refused, until it is replaced or expires."""
        pad = self.session.pad
        if not pad or len(pad.keys) != count or only not in (None, pad.keys[0]):
            raise SessionLost("the session has no pad for this request")
        if any(self.key(key.id).id not in self.blobs for key in pad.keys):
            raise SessionLost("the session's pad is for a key that was not read")
        if (pad.keys[0].type == "aes") != (kind == "aes"):
            raise InputError(f"that needs {'an AES' if kind == 'aes' else 'a signing'} key")
        for key in () if pad.even_if_revoked and isinstance(request, m.Decrypt) else pad.keys:
            self.check(key)
        if request:
            inner = request.key if isinstance(request, m.Unwrap) else None
            if not hmac.compare_digest(request.tag, self.tag(pad.keys[0], request.blob, inner)):
                raise BadCiphertext("the ciphertext has been altered")
        self.session.pad = None
        return pad

    def restore(self, script: Script, pad: OpenPad, place: int, kek: bytes, use: A) -> int:
        """Figure 3b."""
        key = pad.keys[place]
        holds = Holding(Role.KEK, (key.lineage,)), Holding(Role.MASTER, (key.lineage,))
        opener = script.unwrap(kek, templates.KEK, holds[0], under=pad.handle)
        template = templates.master(key.type, use)
        master = script.unwrap(self.blobs[key.id], template, holds[1], under=opener)
        script.causes[master] = "the tenant's file is damaged: its secret does not open this key"
        script.destroy(opener)
        return master

    def using(self, script: Script, keys: list[m.KeyInfo]) -> Job[None]:
        yield script
        for key in keys:
            self.check(key)

    def tag(self, key: m.KeyInfo, blob: bytes, inner: m.KeyInfo | None = None) -> bytes:
        said = pack(("tag", self.session.tenant, key.lineage, blob, inner))
        return hmac.digest(self.registry.state.secret, said, "sha256")[:16]

    def stored(self, key: m.KeyInfo) -> Template:
        return templates.stored(vhsm.label(self.registry.state.charter.id, key.id))
