"""The arguments that several commands share, and the client that they lead to."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.common.numbers import read_number
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.safetypin import Deployment, Remote

Directory = Annotated[str, typer.Argument(metavar="DIR", help="The deployment's folder.")]
Place = Annotated[
    str, typer.Argument(metavar="DIR|URL", help="The deployment's folder, or its service.")
]
User = Annotated[str, typer.Option(metavar="U", help="The user's name.")]
ClientDir = Annotated[
    Path | None,
    typer.Option(
        help="Where the client keeps its secrets. Default: DIR/client, or for a URL a folder "
        "among your own data."
    ),
]
TokenFile = Annotated[
    Path | None,
    typer.Option(help="For a URL: the account's token, on a new device. Or set PINFOLD_TOKEN."),
]
CaFile = Annotated[Path | None, typer.Option(help="For a URL: the TLS certificate to trust.")]
Fingerprint = Annotated[
    str | None, typer.Option(metavar="HEX", help="For a URL: the roster that it must have.")
]


def whole_number(text: str | int) -> int:
    number = read_number(text)
    if number is None or not number.is_integer():
        raise typer.BadParameter(f"{text!r:.40} is not a whole number")
    return int(number)


def number(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=text, parser=whole_number)


def is_url(place: str) -> bool:
    return bool(re.match(r"\s*[A-Za-z][\w+.-]+://", place))


def folder(place: str) -> str:
    if is_url(place):
        raise InputError(
            "this command is the operator's: it takes the deployment's folder, not a URL"
        )
    return place


def deployment(place: str) -> "Deployment":
    from pinfold.safetypin import Deployment

    return Deployment(folder(place))


def connect(
    place: str,
    client_dir: Path | None,
    token_file: Path | None,
    ca_file: Path | None,
    fingerprint: str | None,
) -> "Deployment | Remote":
    from pinfold.safetypin import Deployment, Remote
    from pinfold.service.tokens import read_token

    if not is_url(place):
        if re.fullmatch(r"[\w.-]+:\d+/?", place) and not os.path.exists(place):
            raise InputError(
                f"{place} is no folder; a service's URL starts with http:// or https://"
            )
        if token_file or ca_file or fingerprint:
            raise InputError(
                "--token-file, --ca-file and --fingerprint go with a URL, not a folder"
            )
        return Deployment(place, client_dir=client_dir)
    token = read_token(token_file) if token_file else os.environ.get("PINFOLD_TOKEN") or None
    return Remote(
        place, client_dir=client_dir, token=token, fingerprint=fingerprint, ca_file=ca_file
    )
