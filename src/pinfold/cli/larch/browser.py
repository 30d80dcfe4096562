"""`pinfold larch browser`."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.output import JsonFlag, print_json, say


def browser(
    vault: Annotated[Path, typer.Argument(metavar="VAULT", help="The vault's folder.")],
    profile: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The browser's user data folder. By default Chromium's or Chrome's."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to keep the extension. By default in the profile."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Set up the Chromium extension, with which sites register and log in through this vault."""
    from pinfold.larch.browser.installer import install

    paths = install(vault, profile=profile, out=out)
    if as_json:
        print_json({name: str(path) for name, path in paths._asdict().items()})
        return
    say(f"the browser will find the vault through {paths.manifest}")
    say("open chrome://extensions, turn on Developer mode, press Load unpacked, and choose:")
    print(paths.extension)
