"""`pinfold larch browser`."""

from pathlib import Path
from typing import Annotated

from pinfold.cli.larch.options import Folder
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_path, say
from pinfold.cli.values import option


def browser(
    vault: Folder,
    profile: Annotated[
        Path | None,
        option("DIR", "The browser's user data folder. By default Chromium's or Chrome's."),
    ] = None,
    out: Annotated[
        Path | None, option("DIR", "Where to keep the extension. By default in the profile.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Set up the Chromium extension, with which sites register and log in through this vault."""
    from pinfold.larch.browser.installer import install

    paths = install(vault, profile=profile, out=out)
    if json:
        print_json(paths._asdict())
        return
    say(f"the browser will find the vault through {paths.manifest}")
    say("open chrome://extensions, turn on Developer mode, press Load unpacked, and choose:")
    print_path(paths.extension)
