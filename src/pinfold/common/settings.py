"""Named inputs: a frozen dataclass whose fields carry their meaning, and how each is read."""

import re
from collections.abc import Callable, Mapping
from dataclasses import field, fields
from typing import Any, TypeVar

from pinfold.common.display import duration
from pinfold.common.names import unknown
from pinfold.common.numbers import read_number, read_seconds
from pinfold.errors import InputError

T = TypeVar("T")
Settings = Mapping[str, object]

_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def setting(
    default: object,
    read: Callable[[str, Any], object],
    span: str,
    meaning: str,
    show: Callable[[Any], str] = str,
) -> Any:
    """`read` takes the setting's name and what was given, and raises InputError."""
    metadata = {"read": read, "span": span, "meaning": meaning, "show": show}
    return field(default=default, metadata=metadata)


def whole(default: int | None, least: int, most: int, meaning: str) -> Any:
    def read(given: object) -> int | None:
        number = read_number(given)
        return int(number) if number is not None and number.is_integer() else None

    return _ranged(default, least, most, meaning, "whole number", read, _digits)


def power_of_two(default: int | None, least: int, most: int, meaning: str) -> Any:
    def read(given: object) -> int | None:
        return next((2**n for n in range(most.bit_length()) if 2**n == read_number(given)), None)

    return _ranged(default, least, most, meaning, "power of two", read, _digits)


def real(default: float | None, least: float, most: float, meaning: str) -> Any:
    def read(given: object) -> float | None:
        if isinstance(given, str) and given.strip().endswith("%"):
            return read_number(f"{given.strip()[:-1]}/100")
        return read_number(given)

    return _ranged(default, least, most, meaning, "number", read, _digits)


def seconds(default: float | None, least: float, most: float, meaning: str) -> Any:
    return _ranged(default, least, most, meaning, "time", read_seconds, duration)


def choice(options: tuple[str, ...], meaning: str) -> Any:
    """The first option is the default."""

    def read(name: str, given: object) -> str:
        if (word := str(given).strip().lower()) not in options:
            raise unknown(name, str(given), list(options))
        return word

    return setting(options[0], read, ", ".join(options), meaning)


def flag(default: bool, meaning: str) -> Any:
    def read(name: str, given: object) -> bool:
        if (word := str(given).strip().lower()) not in _FLAGS:
            raise InputError(f"{name} must be true or false, not {given!r:.40}")
        return _FLAGS[word]

    return setting(default, read, "true, false", meaning, lambda value: str(value).lower())


def _ranged(
    default: float | None,
    least: float,
    most: float,
    meaning: str,
    sort: str,
    parse: Callable[[object], float | None],
    show: Callable[[float], str],
) -> Any:
    """A setting whose default is None can be set to that again, as "none"."""
    span = f"{show(least)} to {show(most)}"

    def read(name: str, given: object) -> float | None:
        if default is None and str(given).strip().lower() == "none":
            return None
        number = parse(given)
        if number is None or not least <= number <= most:
            raise InputError(f"{name} must be a {sort} from {span}, not {given!r:.40}")
        return number

    return setting(default, read, span, meaning, show)


def _digits(value: float) -> str:
    return f"{value:,.12g}"


def tidy(settings: Settings) -> dict[str, Any]:
    """With each name in lower case, and underscores between its words."""
    tidied: dict[str, Any] = {}
    for given, value in settings.items():
        name = re.sub(r"[\s-]+", "_", given.strip().lower())
        if name in tidied:
            raise InputError(f"{name!r:.60} is given twice")
        tidied[name] = value
    return tidied


def read_one(kind: Any, name: str, given: object) -> Any:
    declared = kind.__dataclass_fields__
    if name not in declared:
        raise unknown("input", name, list(declared))
    return declared[name].metadata["read"](name, given)


def build(kind: type[T], settings: Settings) -> T:
    """The defaults, with some changed. A number may be text such as 1e9, 2^21 or 1/16."""
    return kind(**{name: read_one(kind, name, given) for name, given in tidy(settings).items()})


def describe(inputs: Any) -> list[tuple[str, str, str, str]]:
    """Each input's name, value, range and meaning."""
    rows = []
    for declared in fields(inputs):
        value, about = getattr(inputs, declared.name), declared.metadata
        shown = "" if value is None else about["show"](value)
        rows.append((declared.name, shown, about["span"], about["meaning"]))
    return rows
