"""Where a device's bytes first differ from the reference's."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import msgspec

from pinfold.common.encoding import Format, Malformed, Record
from pinfold.safetypin import hsm_messages as m

_SHOWN = 24  # bytes


@dataclass(frozen=True)
class Difference:
    field: str  # such as reply.Answer.terms.epoch
    expected: str
    got: str


class Diverges(Exception):
    def __init__(self, field: str, expected: str, got: str) -> None:
        self.difference = Difference(field, expected, got)


def compare(what: str, form: Format[Any] | None, expected: bytes, got: bytes) -> None:
    """Raises Diverges, with the first field that differs, or else with the first byte."""
    if expected == got:
        return
    if form and expected[:1] == got[:1]:
        try:
            value, raw = form.decode(expected), msgspec.msgpack.decode(got[1:])
        except (Malformed, msgspec.DecodeError, RecursionError, UnicodeError):
            pass
        else:
            for difference in _differences(what, value, raw):
                raise Diverges(*difference)
    raise Diverges(*_in_bytes(what, expected, got))


def describe(reply: m.Reply) -> str:
    return f"Refusal ({reply.reason.words})" if isinstance(reply, m.Refusal) else name_of(reply)


def name_of(message: object) -> str:
    return type(message).__name__


def _differences(path: str, value: Any, raw: Any) -> Iterator[tuple[str, str, str]]:
    """`value` is typed, and `raw` is plain MessagePack, since it may fit no type."""
    if isinstance(value, Record) and isinstance(raw, list):
        if (tag := value.__struct_config__.tag) is not None:
            if raw[:1] != [tag] or isinstance(value, m.Refusal):
                if raw != msgspec.to_builtins(value, builtin_types=[bytes]):
                    yield path, _show(value), _show(_as_reply(raw))
                return
            path, raw = f"{path}.{name_of(value)}", raw[1:]
        for field, item in zip(value.__struct_fields__, raw, strict=False):
            yield from _differences(f"{path}.{field}", getattr(value, field), item)
        if len(raw) != len(value.__struct_fields__):
            yield path, f"{len(value.__struct_fields__)} fields", f"{len(raw)} fields"
    elif isinstance(value, tuple) and isinstance(raw, list):
        if len(value) != len(raw):
            yield path, _show(value), _show(raw)
        for at, (item, other) in enumerate(zip(value, raw, strict=False)):
            yield from _differences(f"{path}[{at}]", item, other)
    elif isinstance(value, bytes) and isinstance(raw, bytes):
        if value != raw:
            yield _in_bytes(path, value, raw)
    elif value != raw or isinstance(value, bool) != isinstance(raw, bool):
        yield path, _show(value), _show(raw)


def _as_reply(raw: Any) -> Any:
    try:
        return msgspec.convert(raw, m.Reply, builtin_types=[bytes])
    except msgspec.ValidationError:
        return raw


def _in_bytes(path: str, expected: bytes, got: bytes) -> tuple[str, str, str]:
    shorter = min(len(expected), len(got))
    at = next((at for at in range(shorter) if expected[at] != got[at]), shorter)
    return f"{path}, from byte {at}" if at else path, _hex(expected, at), _hex(got, at)


def _hex(data: bytes, start: int = 0) -> str:
    shown = data[start : start + _SHOWN].hex() + "..." * (len(data) > start + _SHOWN)
    return f"{shown or 'nothing'} ({len(data):,} bytes in all)"


def _show(value: Any) -> str:
    match value:
        case bytes():
            return _hex(value)
        case tuple() | list():
            return f"a list of {len(value)}"
        case m.Refusal():
            return describe(value)
        case Record():
            return name_of(value)
        case IntEnum():
            return f"{value:d} ({value.name.lower()})"
    return "nil" if value is None else f"{value!r:.60}"
