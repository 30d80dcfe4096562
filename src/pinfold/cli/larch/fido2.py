"""`pinfold larch fido2`. The result is JSON, with or without --json."""

from pathlib import Path
from typing import Annotated

from pinfold.cli.larch.options import Folder, Name, Skip, open_vault
from pinfold.cli.larch.reading import site_options
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json
from pinfold.cli.values import option

Origin = Annotated[str, option("URL", "Where the options came from, as https://example.com.")]
Options = Annotated[
    Path | None, option("FILE", "The site's WebAuthn options. Default: standard input.")
]


def add(
    folder: Folder,
    name: Name,
    origin: Origin,
    options: Options = None,
    skip: Skip = None,
    json: JsonFlag = False,
) -> None:
    """Register: answer a site's JSON options for navigator.credentials.create."""
    print_json(open_vault(folder, skip).add_fido2(site_options(options), origin, name=name))


def code(
    folder: Folder,
    name: Name,
    origin: Origin,
    options: Options = None,
    skip: Skip = None,
    json: JsonFlag = False,
) -> None:
    """Log in: answer its options for navigator.credentials.get. Also called `sign`."""
    print_json(open_vault(folder, skip).fido2(site_options(options), origin, name=name))
