"""A paper's inputs: a frozen dataclass whose fields carry their meaning and their range."""

import math
import re
from collections.abc import Mapping
from dataclasses import field, fields
from difflib import get_close_matches
from numbers import Real
from typing import Any

from pinfold.errors import InputError

_NUMBER = r"[+-]?(?:(?:\d{1,3}(?:,\d{3})+|\d+(?:_\d+)*)(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d{1,3})?"
_EXPRESSION = re.compile(rf"({_NUMBER})(?:\s*(\^|\*\*|/)\s*({_NUMBER}))?")


def whole(default: int | None, least: int, most: int, meaning: str) -> Any:
    return field(default=default, metadata={"range": (least, most, int), "meaning": meaning})


def real(default: float, least: float, most: float, meaning: str) -> Any:
    return field(default=default, metadata={"range": (least, most, float), "meaning": meaning})


def names(kind: Any) -> list[str]:
    return [declared.name for declared in fields(kind)]


def describe(inputs: Any) -> list[tuple[str, str, str]]:
    """Each input's name, value and meaning."""
    values = ((declared, getattr(inputs, declared.name)) for declared in fields(inputs))
    return [(d.name, "" if v is None else f"{v:,.12g}", d.metadata["meaning"]) for d, v in values]


def build(kind: Any, settings: Mapping[str, object]) -> Any:
    """The inputs, with some changed. A value may be a number or text such as 1e9, 2^21 or 1/16."""
    ranges = {declared.name: declared.metadata["range"] for declared in fields(kind)}
    values = {}
    for name, given in settings.items():
        if name not in ranges:
            raise unknown("input", name, list(ranges))
        least, most, convert = ranges[name]
        number = _number(given)
        if number is None or not least <= number <= most or convert(number) != number:
            sort = "whole number" if convert is int else "number"
            raise InputError(
                f"{name} must be a {sort} from {least:,.12g} to {most:,.12g}, not {given!r:.40}"
            )
        values[name] = convert(number)
    return kind(**values)


def unknown(sort: str, name: str, known: list[str]) -> InputError:
    close = get_close_matches(name.lower(), known, n=1)
    hint = f"did you mean {close[0]}?" if close else f"known: {', '.join(known)}"
    return InputError(f"unknown {sort} {name!r:.60}; {hint}")


def _number(given: object) -> float | None:
    try:
        if isinstance(given, Real) and not isinstance(given, bool):
            return float(given)
        match = _EXPRESSION.fullmatch(given.strip()) if isinstance(given, str) else None
        if match is None or re.search(r"(?<![\d,])0,", match[0]):  # 0,125 is a decimal comma
            return None
        left = float(match[1].replace(",", ""))
        if match[2] is None:
            return left
        right = float(match[3].replace(",", ""))
        return left / right if match[2] == "/" else math.pow(left, right)
    except (ArithmeticError, ValueError):
        return None
