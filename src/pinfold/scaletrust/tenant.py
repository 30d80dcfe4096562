"""The client run-time: the PKCS#11 calls of Table II, on one tenant's vHSM."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, Self, TypeVar, get_args

from cryptography.hazmat.primitives.keywrap import aes_key_wrap_with_padding as wrapped
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from msgspec.structs import replace

from pinfold.common.arguments import among, as_bytes
from pinfold.common.names import unknown
from pinfold.common.numbers import check_whole
from pinfold.common.text import canonical_text
from pinfold.errors import DeviceUnavailable, InputError, PinfoldError, ServiceUnavailable
from pinfold.scaletrust import envelopes, limits, private_keys, signing, tenant_file
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.envelopes import CIPHERTEXT, WRAPPED_KEY, Ciphertext, WrappedKey
from pinfold.scaletrust.errors import KeyRevoked, SessionLost, UnknownKey
from pinfold.scaletrust.results import Alarm, DataKey, Key
from pinfold.scaletrust.session import Session
from pinfold.scaletrust.signing import Scheme
from pinfold.scaletrust.tenant_file import Contents, OwnKey

T = TypeVar("T")
_TRIES = 3


class Tenant:
    """From `Service.tenant`. Threads that share one take turns; each may have its own."""

    def __init__(self, path: Path, connect: Callable[[Contents], Session], batch: int) -> None:
        check_whole("a batch", batch, 1, limits.MAX_BATCH)
        self._path, self._connect, self._batch = path, connect, batch
        self._file, self._lock = tenant_file.read(path), threading.RLock()
        self._session: Session | None = None
        self._stamp: object = None
        self._on_trust: set[bytes] = set()  # the lineages that have signed in batches

    def generate_key(self, name: str) -> Key:
        """C_GenerateKey: AES-256, to encrypt and to wrap."""
        return self._add(name, lambda session: session.ask(m.Generate("aes"), m.Made))

    def generate_key_pair(self, name: str, type: str = "p256") -> Key:
        """C_GenerateKeyPair: `p256` or `rsa2048`, to sign."""
        kind = key_type(type)
        if kind == "aes":
            raise InputError("a key pair is p256 or rsa2048")
        return self._add(name, lambda session: session.ask(m.Generate(kind), m.Made))

    def destroy_key(self, name: str) -> None:
        """C_DestroyObject. `name` may be the id of a key that the tenant's file lacks."""
        with self._lock, tenant_file.changing(self._path) as self._file:
            held = {key.key_id: key.name for key in self.list_keys()}
            id = bytes.fromhex(name) if held.get(name) == "" else self._own(name).id
            if own := self._file.keys.get(_name(name)):
                if id.hex() not in held and not (own.pending or own.destroying):
                    raise UnknownKey(
                        "the service lacks this key, and may be an old copy; it is kept"
                    )
                self._file.keys[_name(name)] = replace(own, destroying=True)
                tenant_file.write(self._path, self._file)
            with suppress(UnknownKey):  # if the reply to an earlier try was lost
                self._run(lambda session: session.ask(m.Destroy(id), m.Done))
            self._file.keys = {each: key for each, key in self._file.keys.items() if key.id != id}
            tenant_file.write(self._path, self._file)

    def encrypt(self, name: str, data: bytes) -> bytes:
        """C_Encrypt, of 0 to 512 bytes."""
        data = as_bytes(data, "the data")
        return self._seal(name, envelopes.framed(data), len(data))[1]

    def generate_data_key(self, name: str) -> DataKey:
        """A new AES-256 key for the tenant's own use, from the HSM, and the same encrypted."""
        frame, ciphertext = self._seal(name, None, 32)
        return DataKey(frame[-32:], ciphertext)

    def decrypt(self, name: str, ciphertext: bytes, *, even_if_revoked: bool = False) -> bytes:
        """C_Decrypt. With a revoked key, someone else may have read the data, or written it."""
        key = self._own(name, aes=True)
        sealed = CIPHERTEXT.decode(
            as_bytes(ciphertext, "a ciphertext"), self._file.tenant, key.lineage
        )

        def job(session: Session) -> bytes:
            kek = wrapped(session.pad(key.id, even_if_revoked=bool(even_if_revoked)), key.kek)
            reply = session.ask(m.Decrypt(kek, sealed.blob, sealed.tag), m.Shared)
            return session.from_hsm(reply.data)

        return envelopes.unframed(self._run(job), sealed)

    def sign(
        self, name: str, data: bytes | BinaryIO, *, hash: str = "sha256", pss: bool = False
    ) -> bytes:
        """C_Sign: ECDSA in DER, PKCS#1 v1.5, or PSS. The host sees the digest."""
        return self.sign_all(name, [data], hash=hash, pss=pss)[0]

    def sign_all(
        self,
        name: str,
        messages: Iterable[bytes | BinaryIO],
        *,
        hash: str = "sha256",
        pss: bool = False,
    ) -> list[bytes]:
        """As `sign`, with up to 100 in each request."""
        scheme = Scheme.named(hash, pss)
        digests = [scheme.digest(each) for each in messages]
        return self._sign(self._own(name, aes=False), scheme, digests)

    def verify(
        self,
        name: str,
        data: bytes | BinaryIO,
        signature: bytes,
        *,
        hash: str = "sha256",
        pss: bool = False,
    ) -> bool:
        """C_Verify. It is done here, once the key is known not to be revoked."""
        scheme, key = Scheme.named(hash, pss), self._own(name, aes=False)
        digest = scheme.digest(data)
        if why := self._overview().revoked.get(key.lineage):
            raise KeyRevoked(f"the key is revoked: {why}")
        public = signing.public_key(key.info)
        return scheme.verifies(public, digest, as_bytes(signature, "a signature"))

    def private_key(self, name: str) -> private_keys.RsaKey | private_keys.EcKey:
        """For wherever `cryptography` takes a private key, to sign."""
        key = self._own(name, aes=False)
        public = signing.public_key(key.info)
        return private_keys.held(
            public, lambda scheme, digest: self._sign(key, scheme, [digest])[0]
        )

    def wrap_key(self, name: str, key: str) -> bytes:
        """C_WrapKey: `key`, under the AES key `name`. Only `unwrap_key` opens it."""
        outer, inner = self._own(name, aes=True), self._own(key)

        def job(session: Session) -> m.Sealed:
            under_pad = partial(wrapped, session.pad(outer.id, inner.id))
            return session.ask(m.Wrap((under_pad(outer.kek), under_pad(inner.kek))), m.Sealed)

        sealed = self._run(job)
        head = self._file.tenant, outer.lineage, sealed.blob, sealed.tag
        return WRAPPED_KEY.encode(WrappedKey(*head, inner.info))

    def unwrap_key(self, name: str, wrapped_key: bytes, new_name: str) -> Key:
        """C_UnwrapKey. The copy opens the original's ciphertexts, and is revoked with it."""
        outer, data = self._own(name, aes=True), as_bytes(wrapped_key, "a wrapped key")
        sealed = WRAPPED_KEY.decode(data, self._file.tenant, outer.lineage)

        def job(session: Session) -> m.Made:
            kek = wrapped(session.pad(outer.id), outer.kek)
            return session.ask(m.Unwrap(kek, sealed.key, sealed.blob, sealed.tag), m.Made)

        return self._add(new_name, job)

    def key(self, name: str) -> Key:
        own = self._own(name)
        return _shown(_name(name), own.info, self._overview().revoked.get(own.lineage))

    def list_keys(self) -> list[Key]:
        with self._lock:
            overview, self._file = self._overview(), tenant_file.read(self._path)
        names = {key.id: name for name, key in self._file.keys.items()}
        revoked = overview.revoked
        return [
            _shown(names.get(key.id, ""), key, revoked.get(key.lineage)) for key in overview.keys
        ]

    def audit(self) -> list[Alarm]:
        """Has the log audited up to now. Returns this tenant's alarms, and the general ones."""
        alarms, keys = self._overview().alarms, tenant_file.read(self._path).keys.items()
        return [
            Alarm(
                each.entry, each.what, tuple(n for n, key in keys if key.lineage in each.lineages)
            )
            for each in alarms
        ]

    def close(self) -> None:
        """Raises if a key that has signed in a batch is revoked. The tenant may be used again."""
        with self._lock:
            signed, self._on_trust = self._on_trust, set()
            revoked = self._overview().revoked if signed else {}
            session, self._session = self._session, None
            if session and session.is_open:
                with suppress(ServiceUnavailable, DeviceUnavailable):
                    session.ask(m.Close(), m.Done)
        for lineage in signed & revoked.keys():
            raise KeyRevoked(f"a key that signed in a batch is revoked: {revoked[lineage]}")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add(self, name: str, make: Callable[[Session], m.Made]) -> Key:
        """The KEK is saved before the key is, so that no crash leaves a key that cannot be used."""
        name = _name(name)

        def job(session: Session) -> m.KeyInfo:
            saved = self._file.keys.get(name)
            if saved and saved.info in session.ask(m.Describe(), m.Overview).keys:
                return saved.info  # the reply to an earlier try was lost
            key = (made := make(session)).key
            kek = session.from_hsm(made.kek)
            self._file.keys[name] = OwnKey(
                key.id, key.lineage, key.type, key.public, kek, pending=True
            )
            tenant_file.write(self._path, self._file)
            try:
                session.ask(m.Keep(), m.Done)
            except PinfoldError:
                if session.is_open:  # so the commander has refused it
                    del self._file.keys[name]
                    tenant_file.write(self._path, self._file)
                raise
            return key

        with self._lock, tenant_file.changing(self._path) as self._file:
            old = self._file.keys.get(name)
            if old and (not old.pending or old.info in self._overview().keys):
                raise InputError(f"there is a key named {name!r} already")
            key = self._run(job)
            self._file.keys[name] = replace(self._file.keys[name], pending=False)
            tenant_file.write(self._path, self._file)
            return _shown(name, key, None)

    def _seal(self, name: str, frame: bytes | None, length: int) -> tuple[bytes, bytes]:
        """With no frame, the HSM makes one. Returns it, and the ciphertext."""
        key = self._own(name, aes=True)

        def job(session: Session) -> tuple[bytes, m.Sealed]:
            pad = session.pad(key.id)
            request = m.Encrypt(wrapped(pad, key.kek), frame and wrapped(pad, frame))
            sealed = session.ask(request, m.Sealed)
            return frame or session.from_hsm(sealed.data), sealed

        whole, sealed = self._run(job)
        head = self._file.tenant, key.lineage, sealed.blob, sealed.tag
        return whole, CIPHERTEXT.encode(
            Ciphertext(*head, length, envelopes.check_of(whole, length))
        )

    def _sign(self, key: OwnKey, scheme: Scheme, digests: list[bytes]) -> list[bytes]:
        inputs, signatures = [scheme.input(key.type, each) for each in digests], list[bytes]()

        def job(session: Session) -> list[bytes]:
            left = session.batches.pop(key.id, 0)
            kek = None if left else wrapped(session.pad(key.id), key.kek)
            done, most = len(signatures), min(left or limits.MAX_BATCH, limits.MAX_SIGNATURES)
            request = m.Sign(key.id, kek, inputs[done : done + most], scheme.pss, self._batch)
            reply = session.ask(request, m.Signatures)
            session.batches[key.id] = reply.left
            self._on_trust.update([key.lineage] if left else [])
            return reply.signatures

        while len(signatures) < len(inputs):
            signatures += self._run(job)
        return [signing.encoded(key.type, each) for each in signatures]

    def _overview(self) -> m.Overview:
        return self._run(lambda session: session.ask(m.Describe(), m.Overview))

    def _run(self, job: Callable[[Session], T]) -> T:
        """From the start again, if the session has ended meanwhile."""
        with self._lock:
            for _ in range(_TRIES - 1):
                with suppress(SessionLost):
                    return job(self._opened())
            return job(self._opened())

    def _opened(self) -> Session:
        if not (self._session and self._session.is_open):
            self._session = self._connect(self._file)
        return self._session

    def _own(self, name: str, aes: bool | None = None) -> OwnKey:
        """The file is read again if it has changed, as another process may have made it do."""
        name = _name(name)
        with self._lock:
            if (stamp := tenant_file.stamp(self._path)) != self._stamp:
                self._file, self._stamp = tenant_file.read(self._path), stamp
            keys = self._file.keys
        if not keys:
            raise UnknownKey(f"{self._path} has no keys")
        if name not in keys:
            raise UnknownKey(str(unknown("key", name, list(keys), most=5)))
        if aes not in (None, keys[name].type == "aes"):
            wanted = "an AES key" if aes else "a signing key"
            raise InputError(f"that needs {wanted}, and {name!r} is {keys[name].type}")
        return keys[name]


def key_type(text: str) -> m.KeyType:
    kinds: tuple[m.KeyType, ...] = get_args(m.KeyType)
    return among(kinds, text, "a key's type")


def _name(text: str) -> str:
    return canonical_text(text, "a key's name", 1, limits.MAX_NAME)


def _shown(name: str, key: m.KeyInfo, revoked: str | None) -> Key:
    pem, form = None, PublicFormat.SubjectPublicKeyInfo
    if key.type != "aes":
        pem = signing.public_key(key).public_bytes(Encoding.PEM, form).decode()
    return Key(name, key.id.hex(), key.type, pem, revoked)
