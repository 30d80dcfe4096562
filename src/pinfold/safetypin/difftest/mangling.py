"""Requests that are nearly right."""

from random import Random
from typing import Any

import msgspec

# Each is beside a limit of the protocol, or a place where MessagePack changes its form.
_LENGTHS = (4, 5, 15, 16, 17, 32, 33, 64, 65, 255, 256, 257)
_NUMBERS = (0, 1, 127, 128, 255, 256, 65_535, 65_536, 2**31, 2**32 - 1, 2**32, -1)
_LONGER_FORMS = {0xC4: b"\xc5\0", 0xCC: b"\xcd\0", 0xCD: b"\xce\0\0", 0xDC: b"\xdd\0\0"}


def mangled(request: bytes, dice: Random) -> bytes:
    """As a rule one value is changed. Otherwise the encoding is."""
    if dice.random() < 0.7:
        value = msgspec.msgpack.decode(request[1:])
        return request[:1] + msgspec.msgpack.encode(_changed(value, dice))
    at = dice.randrange(len(request))
    before, byte, after = request[:at], request[at], request[at + 1 :]
    return dice.choice(
        [
            before,
            before + after,
            before + dice.randbytes(1) + after,
            request + dice.randbytes(1),
            _padded(request, dice),
        ]
        + [before + b"\xcc" + bytes([byte]) + after] * (byte < 0x80)
    )


def flipped(data: bytes, dice: Random) -> bytes:
    """One bit, and often the first or last, which a short comparison would miss."""
    at = dice.choice([0, len(data) - 1, dice.randrange(len(data))])
    return data[:at] + bytes([data[at] ^ 1 << dice.randrange(8)]) + data[at + 1 :]


def _padded(request: bytes, dice: Random) -> bytes:
    """The same value, with one of its parts in a longer form than it needs."""
    start = dice.randrange(len(request))
    for at in (*range(start, len(request)), *range(1, start)):
        byte = request[at]
        longer = bytes([0xDC, 0, byte & 15]) if byte >> 4 == 9 else _LONGER_FORMS.get(byte)
        if longer:
            return request[:at] + longer + request[at + 1 :]
    return request


def _changed(value: Any, dice: Random) -> Any:
    if dice.random() < 0.05:
        return dice.choice([None, True, 0, 1.0, b"", bytes(32), [], {}, "text"])
    match value:
        case [_, *_]:
            at = dice.randrange(len(value))
            if dice.random() < 0.85:
                return [*value[:at], _changed(value[at], dice), *value[at + 1 :]]
            lengths = (0, len(value) - 1, len(value) + 1, dice.choice(_LENGTHS))
            length = dice.choice(lengths)
            return (value + [value[at]] * length)[:length]
        case []:
            return [dice.randbytes(32)] * dice.choice((1, *_LENGTHS))
        case bool():
            return not value
        case int():
            return dice.choice([value - 1, value + 1, 2 * value, dice.choice(_NUMBERS)])
        case bytes() if value:
            return dice.choice([*[flipped(value, dice)] * 6, value[:-1], value + b"\0"])
    return dice.randbytes(dice.choice([1, 32, 48, 49, 50]))
