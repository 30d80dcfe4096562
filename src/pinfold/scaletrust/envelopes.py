"""Ciphertexts and wrapped keys, as tenants store them.

The HSM takes data as a key, whose length it rounds up, and wraps it the same way each time. So the
data goes in a frame behind a salt, and its length stays outside, under the frame's hash.
"""

import hashlib
from typing import Annotated, Generic, TypeVar

from msgspec import Meta

from pinfold.common import randomness
from pinfold.common.encoding import Bytes16, Format, Malformed, Record, check_version, pack
from pinfold.errors import InputError
from pinfold.scaletrust import limits
from pinfold.scaletrust import messages as m
from pinfold.scaletrust.errors import BadCiphertext

MAX_SIZE = 2**12  # bytes
SALT, _LEAST = 16, 40  # no frame is the size of a pad
_SUM = 8


class Envelope(Record):
    tenant: m.Id
    lineage: m.Id  # of the key that it is under
    blob: m.Wrapped
    tag: Bytes16


class Ciphertext(Envelope):
    length: Annotated[int, Meta(ge=0, le=limits.MAX_DATA)]
    check: Bytes16


class WrappedKey(Envelope):
    key: m.KeyInfo


E = TypeVar("E", bound=Envelope)


class Kind(Generic[E]):
    """Its checksum tells damage from a mix-up. The tag and the HSM are what stop a forger."""

    def __init__(self, name: str, magic: bytes, kind: type[E]) -> None:
        self._name, self._magic, self._format = name, magic, Format[E](name, kind, limit=MAX_SIZE)

    def encode(self, envelope: E) -> bytes:
        data = self._magic + self._format.encode(envelope)
        return data + _hash(data)[:_SUM]

    def decode(self, data: bytes, tenant: bytes, lineage: bytes) -> E:
        body, name = data[len(self._magic) : -_SUM], self._name
        if not body or _hash(data[:-_SUM])[:_SUM] != data[-_SUM:]:
            raise BadCiphertext(f"the {name} has been altered or cut short, or is not ScaleTrust's")
        if not data.startswith(self._magic):
            raise InputError(f"this is not a {name}: decrypt takes ciphertexts, and unwrap keys")
        check_version(name, found=body[0], known=self._format.version)
        try:
            envelope = self._format.decode(body)
        except Malformed:
            raise BadCiphertext(f"the {name} has been altered") from None
        if envelope.tenant != tenant:
            raise BadCiphertext(f"the {name} is another tenant's")
        if envelope.lineage != lineage:
            raise BadCiphertext(f"the {name} is under another of this tenant's keys")
        return envelope


CIPHERTEXT = Kind("ciphertext", b"PFSC", Ciphertext)
WRAPPED_KEY = Kind("wrapped key", b"PFSK", WrappedKey)


def framed(data: bytes) -> bytes:
    if len(data) > limits.MAX_DATA:
        raise InputError(f"the data is over the limit of {limits.MAX_DATA} bytes")
    return (randomness.system(SALT) + data + bytes(-len(data) % 8)).ljust(_LEAST, b"\0")


def check_of(frame: bytes, length: int) -> bytes:
    return _hash(pack((frame, length)))[:16]


def unframed(frame: bytes, ciphertext: Ciphertext) -> bytes:
    if check_of(frame, ciphertext.length) != ciphertext.check:
        raise BadCiphertext("the ciphertext has been altered")
    return frame[SALT : SALT + ciphertext.length]


def _hash(data: bytes) -> bytes:
    return hashlib.sha256(b"pinfold/scaletrust/envelope\0" + data).digest()
