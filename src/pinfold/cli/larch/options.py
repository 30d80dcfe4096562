"""The arguments that several commands share, and the vault that they lead to."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.values import option
from pinfold.larch.errors import LogWarning

if TYPE_CHECKING:
    from pinfold.larch import Vault

Folder = Annotated[Path, typer.Argument(metavar="VAULT", help="The vault's folder.")]
NewFolder = Annotated[Path, typer.Argument(metavar="VAULT", help="The folder to create.")]
Name = Annotated[str, typer.Argument(metavar="NAME", help="Your name for the account.")]
Skip = Annotated[list[str] | None, option("LOG", "A log not to call. May be repeated.")]


def open_vault(folder: Path, skip: list[str] | None = None) -> "Vault":
    from pinfold.larch import Vault

    warnings.simplefilter("once", LogWarning)  # a command may make several calls
    return Vault(folder, skip=skip or ())
