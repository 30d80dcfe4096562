"""The arguments that several commands share, and the vault that they lead to."""

import math
import os
import re
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.output import print_columns, printable
from pinfold.common.numbers import read_number, read_seconds
from pinfold.errors import InputError
from pinfold.larch.errors import LogWarning

if TYPE_CHECKING:
    from pinfold.larch import Vault

Folder = Annotated[Path, typer.Argument(metavar="VAULT", help="The vault's folder.")]
NewFolder = Annotated[Path, typer.Argument(metavar="VAULT", help="The folder to create.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="Your name for the account.")]
Skip = Annotated[
    list[str] | None, typer.Option(metavar="LOG", help="A log not to call. May be repeated.")
]
CaFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="The TLS certificates to trust, in PEM. The vault keeps them."
    ),
]


def open_vault(folder: Path, skip: list[str] | None = None) -> "Vault":
    from pinfold.larch import Vault

    warnings.simplefilter("once", LogWarning)  # a command may make several calls
    return Vault(folder, skip=skip or ())


def log_place(text: str) -> str:
    """A URL without its scheme must not become a new folder."""
    if re.fullmatch(r"([\w.-]+:\d+|(?i:https?):/?[^/].*)/?", text) and not os.path.exists(text):
        raise InputError(f"{text} is no folder; a log's URL starts with http:// or https://")
    return text


def period_of(text: str) -> int:
    seconds = read_seconds(text)
    if seconds is None or not 0 <= seconds < math.inf or read_number(text):
        raise InputError(f"{text!r:.40} is not a length of time, such as '3 days' or '12 h'")
    return math.ceil(seconds)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Sites, logs and other devices choose some of the cells, so each is kept to plain text."""
    print_columns([header, *([printable(str(cell)) for cell in row] for row in rows)])
