"""A model's named inputs, on the command line."""

from collections.abc import Iterable, Sequence
from typing import Annotated

import typer

from pinfold.cli.output import print_table
from pinfold.errors import InputError

Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Change an input.")
]
Listing = Annotated[bool, typer.Option("--list", help="Name the inputs, with their defaults.")]


def settings_of(changes: list[str] | None) -> dict[str, object]:
    settings: dict[str, object] = {}
    for change in changes or []:
        name, equals, value = change.partition("=")
        if not equals:
            raise InputError(f"--set takes NAME=VALUE, not {change!r:.60}")
        is_table = value.lstrip().startswith("{")
        settings[name.strip().lower().replace("-", "_")] = _table(value) if is_table else value
    return settings


def _table(text: str) -> object:
    import tomllib

    try:
        return tomllib.loads(f"table = {text}")["table"]
    except (ValueError, RecursionError):
        raise InputError(f"{text!r:.60} is not a table, such as {{ yubihsm2 = 0.25 }}") from None


def print_inputs(rows: Iterable[Sequence[str]]) -> None:
    print_table(("Input", "Default", "Range", "Meaning"), rows)
