"""The arguments that several commands share, and the client that they lead to."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.options import CaFile, Fingerprint
from pinfold.cli.paths import folder_or_url
from pinfold.cli.values import option
from pinfold.errors import InputError
from pinfold.service.places import is_url

if TYPE_CHECKING:
    from pinfold.safetypin import Deployment, Remote

Directory = Annotated[str, typer.Argument(metavar="DIR", help="The deployment's folder.")]
Place = Annotated[
    str, typer.Argument(metavar="DIR|URL", help="The deployment's folder, or its service.")
]
ClientDir = Annotated[
    Path | None,
    option(
        "DIR",
        "Where the client keeps its secrets. Default: DIR/client, or for a URL a folder among "
        "your own data.",
    ),
]


@dataclass(frozen=True, kw_only=True)
class Client:
    fingerprint: Fingerprint = None
    ca_file: CaFile = None
    token_file: Annotated[
        Path | None,
        option("FILE", "For a URL: the account's token, on a new device. Or set PINFOLD_TOKEN."),
    ] = None
    client_dir: ClientDir = None

    def connect(self, place: str) -> "Deployment | Remote":
        from pinfold.safetypin import Deployment, Remote
        from pinfold.service.tokens import read_token

        if not is_url(folder_or_url(place)):
            if self.token_file or self.ca_file or self.fingerprint:
                raise InputError(
                    "--token-file, --ca-file and --fingerprint go with a URL, not a folder"
                )
            return Deployment(place, client_dir=self.client_dir)
        token = read_token(self.token_file) if self.token_file else os.environ.get("PINFOLD_TOKEN")
        return Remote(
            place,
            client_dir=self.client_dir,
            token=token or None,
            fingerprint=self.fingerprint,
            ca_file=self.ca_file,
        )


def folder(place: str) -> str:
    if is_url(place):
        raise InputError(
            "this command is the operator's: it takes the deployment's folder, not a URL"
        )
    return folder_or_url(place)


def deployment(place: str) -> "Deployment":
    from pinfold.safetypin import Deployment

    return Deployment(folder(place))
