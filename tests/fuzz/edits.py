"""Reading a fuzzer's bytes as changes to an honest message.

The result still parses, and the signatures and proofs in its other fields still hold, so a change
reaches the code behind them. An edit is two bytes that choose a field, one that chooses what is
done to it, one of argument, and any data. With no edits, the message stays as it is.
"""

from copy import deepcopy

import msgspec

from fuzz.target import SEPARATOR

NO_CHANGE = bytes(4)
_MOST_EDITS = 4
_NUMBERS = [
    sign * 2**bits + d for bits in (8, 16, 31, 32, 53, 62) for sign in (1, -1) for d in (-1, 0)
]
_NUMBERS += [-1, 0, 1, 2, 2**63 - 1, 2**64 - 1]
_ODD = [None, True, False, 0, 0.5, "", b"", [], {}, [[]], "two\nlines", "\0", "long " * 400]


def edited(tree, edits):
    """`tree` is of lists, dicts and plain values."""
    top = [deepcopy(tree)]
    for edit in edits.split(SEPARATOR)[:_MOST_EDITS]:
        if len(edit) >= len(NO_CHANGE):
            places = list(_places(top))
            holder, key = places[int.from_bytes(edit[:2], "little") % len(places)]
            holder[key] = _changed(holder[key], edit[2] % 8, edit[3], edit[4:], places)
    return top[0]


def edited_record(encoded, edits):
    """For a version byte, and then MessagePack."""
    return encoded[:1] + msgspec.msgpack.encode(edited(msgspec.msgpack.decode(encoded[1:]), edits))


def edited_json(value, edits):
    tree = msgspec.to_builtins(value, builtin_types=(bytes,), str_keys=True)
    return msgspec.json.encode(edited(msgspec.msgpack.decode(msgspec.msgpack.encode(tree)), edits))


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], list | dict):
            yield from _places(holder[key])


def _changed(value, how, argument, data, places):
    match how, value:
        case 0, _:
            return value
        case 1, _:
            return deepcopy(_ODD[argument % len(_ODD)])
        case 2, _:
            alike = [holder[key] for holder, key in places if type(holder[key]) is type(value)]
            return deepcopy(alike[argument % len(alike)])
        case _, bool():
            return not value
        case 3, int() | float() | None:
            return max(-(2**63), min((value or 0) + argument % 16 - 8, 2**64 - 1))
        case 4, int() | float():
            return int.from_bytes(bytes([argument]) + data[:7], "little")
        case _, int() | float():
            return _NUMBERS[argument % len(_NUMBERS)]
        case _, None:
            return data
        case _, str():
            return _sequence(value.encode(), how, argument, data).decode(errors="replace")
        case _, bytes():
            return _sequence(value, how, argument, data)
        case _, list():
            return _sequence(value, how, argument, deepcopy(value[-1:]))
        case 3, dict():
            return value | {data.decode(errors="replace"): argument}
    return dict(_sequence(list(value.items()), how, argument, []))


def _sequence(value, how, argument, new):
    at = argument % (len(value) + 1) if argument < 128 else (argument - 128) * len(value) // 128
    match how:
        case 3:
            return value[:at] + new
        case 4:
            return value[:at] + value[at + 1 :]
        case 5:
            return value[:at] + new + value[at:]
        case 6 if isinstance(value, bytes):
            return bytes([argument]) * len(value)
    new = new or (b"\xff" if isinstance(value, bytes) else new)
    return (value[:at] + new + value[at + len(new) :])[: len(value)]
