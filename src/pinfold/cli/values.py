"""Options whose values are text, numbers, sizes or times, as people type them."""

import math

import typer

from pinfold.common.numbers import read_bytes, read_number, read_seconds
from pinfold.errors import InputError


def option(metavar: str, about: str) -> object:
    return typer.Option(metavar=metavar, help=about)


def number(metavar: str, about: str) -> object:
    return typer.Option(metavar=metavar, help=about, parser=whole_number)


def size_option(about: str) -> object:
    return typer.Option(metavar="BYTES", help=about, parser=_size)


def time_option(about: str) -> object:
    """For a short time, whose unit may be left out for seconds."""
    return typer.Option(metavar="TIME", help=about, parser=_seconds)


def whole_number(text: str | int) -> int:
    found = read_number(text)
    if found is None or not found.is_integer():
        raise typer.BadParameter(f"{text!r:.40} is not a whole number")
    return int(text) if str(text).isdecimal() else int(found)  # a float rounds a long seed


def period_of(text: str) -> int:
    """In whole seconds. It needs its unit, since a bare 7 may well mean days."""
    seconds = read_seconds(text)
    if seconds is None or not 0 <= seconds < math.inf or read_number(text):
        raise InputError(f"{text!r:.40} is not a length of time, such as '3 days' or '12 h'")
    return math.ceil(seconds)


def _seconds(text: str | float) -> float:
    if (seconds := read_seconds(text)) is None:
        raise typer.BadParameter(f"{text!r:.40} is not a length of time, such as 5s or 1h")
    return seconds


def _size(text: str | int) -> int:
    if (size := read_bytes(text)) is None:
        raise typer.BadParameter(f"{text!r:.40} is not a size, such as 500M or 10G")
    return size
