"""Named inputs on the command line, and files that a command is to write."""

import math
import os
import re
import sys
import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.output import print_columns
from pinfold.common.numbers import read_number, read_seconds
from pinfold.errors import InputError, Refused

Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change an input.")
]
Listing = Annotated[bool, typer.Option("--list", help="Name the inputs, with their defaults.")]
Out = Annotated[Path, typer.Option(metavar="FILE", help="The file to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]


def confirm(harm: str, question: str, otherwise: str = "nothing was released") -> None:
    """Of what cannot be undone."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError(f"this {harm}; confirm it with --yes")
    if not typer.confirm(f"This {harm}. {question}", err=True):
        raise Refused(otherwise)


def settings_of(changes: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for change in changes or []:
        name, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {change!r:.60}")
        settings[name.strip().lower().replace("-", "_")] = _table(value) if "{" in value else value
    return settings


def _table(text: str) -> object:
    try:
        return tomllib.loads(f"table = {text}")["table"]
    except (ValueError, RecursionError):
        raise InputError(f"{text!r:.60} is not a table, such as {{ yubihsm2 = 0.25 }}") from None


def print_inputs(rows: Iterable[Sequence[str]]) -> None:
    print_columns([("Input", "Default", "Range", "Meaning"), *rows])


def check_writable(paths: Iterable[Path | None], force: bool, inputs: Iterable[object]) -> None:
    """Before the work, so that none is lost. Any of the `inputs` may name a file or a folder."""
    read = {os.path.realpath(name) for name in inputs if isinstance(name, str | Path)}
    wanted = [path for path in paths if path]
    if len({path.resolve() for path in wanted}) < len(wanted):
        raise InputError("two results would go to one file")
    for path in wanted:
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path} is not a file's name in a folder that exists")
        if os.path.realpath(path) in read:
            raise InputError(f"{path} is one of the inputs; choose another name")
        if str(path) == "-" or path.is_symlink() or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is a link, a device or a stream; name a plain file")
        if path.exists() and read & set(map(str, path.resolve().parents)):
            raise InputError(f"{path} is a part of one of the inputs; choose another name")
        if path.exists() and not force:
            raise InputError(f"{path} exists; choose another name, or pass --force")


def folder_or_url(text: str) -> str:
    """A URL without its scheme must not become a new folder."""
    if re.fullmatch(r"([\w.-]+:\d+|(?i:https?):/?[^/].*)/?", text) and not os.path.exists(text):
        raise InputError(f"{text} is no folder; a URL starts with http:// or https://")
    return text


def period_of(text: str) -> int:
    seconds = read_seconds(text)
    if seconds is None or not 0 <= seconds < math.inf or read_number(text):
        raise InputError(f"{text!r:.40} is not a length of time, such as '3 days' or '12 h'")
    return math.ceil(seconds)


def read_file(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        if len(data := file.read(limit + 1)) > limit:
            raise InputError(f"{path} is over the limit of {limit:,} bytes")
    return data
