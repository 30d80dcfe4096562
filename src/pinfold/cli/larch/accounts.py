"""The commands that are the same for every method: listing, removing and auditing."""

from collections.abc import Callable
from typing import Annotated

import typer

from pinfold.cli.asking import confirm
from pinfold.cli.larch.options import Folder, Name, Skip, open_vault
from pinfold.cli.options import JsonFlag, Yes
from pinfold.cli.output import print_json, print_table, report, say
from pinfold.common.moments import moment


def accounts(folder: Folder, skip: Skip = None, json: JsonFlag = False) -> None:
    """List the accounts. This shows no secret, and leaves no record."""
    found = open_vault(folder, skip).accounts()
    if json:
        print_json(found)
    else:
        rows = ((each.method, each.name, each.site, each.user) for each in found)
        print_table(("Method", "Account", "Site", "User"), rows, "The vault has no accounts.")


def audit(
    folder: Folder,
    changes: Annotated[
        bool, typer.Option("--changes", help="Also show changes of devices, shares and policy.")
    ] = False,
    skip: Skip = None,
    json: JsonFlag = False,
) -> None:
    """List every login, by any of your devices, oldest first."""
    records = open_vault(folder, skip).audit(changes=changes)
    if json:
        print_json(records)
    else:
        # The names that a site can choose come last, where they can pass for no other column.
        print_table(
            ("Time", "Method", "Device", "From", "Site", "Account"),
            (
                (moment(r.time), r.method, r.device, r.address or "-", r.site or "-", r.name)
                for r in records
            ),
            "No login is on record.",
        )


def remover(method: str) -> Callable[..., None]:
    def remove(folder: Folder, name: Name, yes: Yes = False, json: JsonFlag = False) -> None:
        """Remove an account for good, from every device. Its records stay."""
        vault = open_vault(folder)
        confirm(f"destroys the secret of the {method} account {name!r}, on every device", yes)
        vault.remove(method, name)
        say(f"Removed {name!r}.")
        report({"removed": name}, json)

    return remove
