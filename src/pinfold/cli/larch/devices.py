"""`pinfold larch device`, and the other commands that share the secrets anew."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.larch.options import Folder, Skip, open_vault
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_table, report, say
from pinfold.common.numbers import counted

if TYPE_CHECKING:
    from pinfold.larch.results import Device

Target = Annotated[Path, typer.Argument(metavar="NEW", help="The new vault's folder.")]
DeviceName = Annotated[
    str | None, typer.Option("--name", metavar="NAME", help="The new device's name.")
]


def list_devices(folder: Folder, skip: Skip = None, json: JsonFlag = False) -> None:
    """List the devices that can log in."""
    devices = open_vault(folder, skip).devices()
    if json:
        print_json(devices)
    else:
        print_table(("Id", "Kind", "Name"), ((d.id, _kind(d), d.name) for d in devices))


def add(folder: Folder, new: Target, name: DeviceName = None, json: JsonFlag = False) -> None:
    """Make a vault for another device, with about half of this one's presignatures."""
    status = open_vault(folder).add_device(new, name=name).status()
    stock = counted(status.presignatures or 0, "presignature")
    say(f"Made {new} for {status.device!r}, with {stock}. Move it there, and keep no copy.")
    report(status, json)


def revoke(
    folder: Folder,
    device: Annotated[str, typer.Argument(metavar="DEVICE", help="Its name or id.")],
    skip: Skip = None,
    json: JsonFlag = False,
) -> None:
    """Shut out another device, and make its shares useless."""
    open_vault(folder, skip).revoke(device)
    say(f"Revoked {device!r}. If it was stolen, read `audit --changes`.")
    say("Then change each password that it fetched, and revoke any device that it added.")
    report({"revoked": device}, json)


def migrate(folder: Folder, new: Target, name: DeviceName = None, json: JsonFlag = False) -> None:
    """Move to a new vault. This one is revoked and erased, and any copy of it is void."""
    status = open_vault(folder).migrate(new, name=name).status()
    say(f"Moved to {new}, as {status.device!r}. {folder} is no longer a vault.")
    report(status, json)


def refresh(folder: Folder, skip: Skip = None, json: JsonFlag = False) -> None:
    """Share every secret anew between the logs and your devices. No device is shut out."""
    open_vault(folder, skip).refresh()
    say("Refreshed the shares. Your other devices follow by themselves.")
    report({"refreshed": True}, json)


def _kind(device: "Device") -> str:
    return "this device" if device.is_this else "backup" if device.is_backup else "other"
