"""Checks of what a caller passes to a public function."""

from typing import TypeVar

from pinfold.errors import InputError

T = TypeVar("T", bound=str)


def as_bytes(data: bytes, what: str) -> bytes:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise InputError(f"{what} must be bytes, not {type(data).__name__}")
    return bytes(data)


def among(known: tuple[T, ...], given: str, what: str) -> T:
    """In any case, and with any hyphens: SHA-256 is sha256."""
    name = str(given).strip().lower().replace("-", "")
    for each in known:
        if each == name:
            return each
    raise InputError(f"{what} is one of {', '.join(known)}, not {given!r:.40}")
