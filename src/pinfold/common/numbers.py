"""Numbers as people type them, and as messages show them."""

import math
import re
from numbers import Real

from pinfold.errors import InputError

MINUTE, HOUR, DAY, YEAR = 60, 3600, 24 * 3600, 365 * 24 * 3600

_NUMBER = r"[+-]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+(?:_\d+)*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?"
_EXPRESSION = re.compile(rf"({_NUMBER})(?:\s*(\^|\*\*|/)\s*({_NUMBER}))?")
_UNITS = {
    name: size
    for size, names in {
        0.001: "ms",
        1: "s sec secs second seconds",
        MINUTE: "m min mins minute minutes",
        HOUR: "h hr hrs hour hours",
        DAY: "d day days",
        7 * DAY: "week weeks",
        YEAR: "y year years",
    }.items()
    for name in names.split()
}


def read_number(given: object) -> float | None:
    """A number, or text such as 1e9, 1,000,000, 2^21 or 1/16. None for anything else."""
    try:
        if isinstance(given, Real) and not isinstance(given, bool):
            return float(given)
        match = _EXPRESSION.fullmatch(given.strip()) if isinstance(given, str) else None
        if match is None:
            return None
        left = float(match[1].replace(",", ""))
        if match[2] is None:
            return left
        right = float(match[3].replace(",", ""))
        return left / right if match[2] == "/" else math.pow(left, right)
    except (ArithmeticError, ValueError):
        return None


def read_seconds(given: object) -> float | None:
    """A number of seconds, or text such as 90 s, 10min or 3 days. None for anything else."""
    match = re.fullmatch(r"(.*[\d.])\s*([a-z]+)", str(given).strip().lower())
    if match is None or match[2] not in _UNITS:
        return read_number(given)
    number = read_number(match[1])
    return None if number is None else number * _UNITS[match[2]]


def read_bytes(given: object) -> int | None:
    """A number of bytes, or text such as 512M or 1.5 GiB, in powers of 1,024. None for the rest."""
    match = re.fullmatch(r"(.*[\d.])\s*(?:([kmgt])i?)?b?", str(given).strip().lower())
    if match is None or (number := read_number(match[1])) is None:
        return None
    size = number * 1024 ** " kmgt".index(match[2] or " ")
    return int(size) if math.isfinite(size) else None


def check_whole(name: str, value: object, least: int, most: int) -> None:
    if type(value) is not int or not least <= value <= most:
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r}")


def counted(number: int, one: str, many: str | None = None) -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"
