"""A paper's inputs: a frozen dataclass whose fields carry their meaning and their range."""

from collections.abc import Mapping
from dataclasses import field, fields
from typing import Any

from pinfold.common.names import unknown
from pinfold.common.numbers import read_number
from pinfold.errors import InputError


def whole(default: int | None, least: int, most: int, meaning: str) -> Any:
    return field(default=default, metadata={"range": (least, most, int), "meaning": meaning})


def real(default: float, least: float, most: float, meaning: str) -> Any:
    return field(default=default, metadata={"range": (least, most, float), "meaning": meaning})


def describe(inputs: Any) -> list[tuple[str, str, str, str]]:
    """Each input's name, value, range and meaning."""
    rows = []
    for declared in fields(inputs):
        value, (least, most, _) = getattr(inputs, declared.name), declared.metadata["range"]
        shown = "" if value is None else f"{value:,.12g}"
        rows.append((declared.name, shown, _span(least, most), declared.metadata["meaning"]))
    return rows


def _span(least: float, most: float) -> str:
    return f"{least:,.10g} to {most:,.10g}"


def build(kind: Any, settings: Mapping[str, object]) -> Any:
    """The inputs, with some changed. A value may be a number or text such as 1e9, 2^21 or 1/16."""
    ranges = {declared.name: declared.metadata["range"] for declared in fields(kind)}
    values = {}
    for name, given in settings.items():
        if name not in ranges:
            raise unknown("input", name, list(ranges))
        least, most, convert = ranges[name]
        number = read_number(given)
        if number is None or not least <= number <= most or convert(number) != number:
            sort = "whole number" if convert is int else "number"
            raise InputError(
                f"{name} must be a {sort} from {_span(least, most)}, not {given!r:.40}"
            )
        values[name] = convert(number)
    return kind(**values)
