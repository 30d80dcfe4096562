"""The one encoding of messages and stored records: a version byte, then MessagePack."""

from functools import cache
from typing import Annotated, Any, Generic, TypeVar, dataclass_transform

import msgspec
from msgspec import Meta

from pinfold.errors import NewerFormat, StoreDamaged

Bytes4 = Annotated[bytes, Meta(min_length=4, max_length=4)]
Bytes16 = Annotated[bytes, Meta(min_length=16, max_length=16)]
Bytes32 = Annotated[bytes, Meta(min_length=32, max_length=32)]
Bytes33 = Annotated[bytes, Meta(min_length=33, max_length=33)]
Bytes48 = Annotated[bytes, Meta(min_length=48, max_length=48)]
Bytes64 = Annotated[bytes, Meta(min_length=64, max_length=64)]
Bytes96 = Annotated[bytes, Meta(min_length=96, max_length=96)]
Uint = Annotated[int, Meta(ge=0, lt=2**32)]

T = TypeVar("T")


@dataclass_transform(frozen_default=True)
class Record(msgspec.Struct, frozen=True, array_like=True, forbid_unknown_fields=True):
    """An immutable value that encodes as an array of its fields, in order."""


class Mutable(msgspec.Struct, array_like=True, forbid_unknown_fields=True):
    """As a Record, for state that is changed in place and then stored."""


class Malformed(ValueError):
    """Bytes from another party are not what was expected."""


def pack(value: object) -> bytes:
    """The canonical bytes of a value, without a version. For hashing and nesting."""
    return msgspec.msgpack.encode(value)


@cache
def _decoder(kind: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(kind)


class Format(Generic[T]):
    """A named, versioned encoding of the values of one type, or union of tagged types."""

    def __init__(self, name: str, kind: Any, *, version: int = 1, limit: int = 2**20) -> None:
        self.name = name
        self.version = version
        self.limit = limit
        self._kind = kind

    def encode(self, value: T) -> bytes:
        return bytes([self.version]) + pack(value)

    def decode(self, data: bytes) -> T:
        """Parses bytes from another party. Each value has exactly one accepted encoding."""
        if len(data) > self.limit:
            raise Malformed(f"the {self.name} is over its limit of {self.limit} bytes")
        if data[:1] != bytes([self.version]):
            raise Malformed(f"the {self.name} is not in format {self.version}")
        try:
            value: T = _decoder(self._kind).decode(memoryview(data)[1:])
        except (msgspec.DecodeError, RecursionError, UnicodeError):
            raise Malformed(f"the {self.name} does not parse") from None
        if self.encode(value) != data:
            raise Malformed(f"the {self.name} is not canonically encoded")
        return value

    def load(self, data: bytes | None) -> T:
        """Parses bytes that this party stored."""
        if not data:
            raise StoreDamaged(f"the store is damaged: the {self.name} is missing")
        check_version(self.name, found=data[0], known=self.version)
        try:
            return self.decode(data)
        except Malformed as error:
            raise StoreDamaged(f"the store is damaged: {error}") from None


def check_version(name: str, *, found: int, known: int) -> None:
    if found > known:
        raise NewerFormat(
            f"the {name} is in format {found}, newer than the format {known} that this "
            "Pinfold reads; upgrade Pinfold"
        )
