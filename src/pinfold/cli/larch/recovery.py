"""Keeping a spare device in SafetyPin, and getting it back."""

import warnings
from dataclasses import asdict
from typing import Annotated

import typer

from pinfold.cli.larch.options import Folder, NewFolder, open_vault
from pinfold.cli.larch.upkeep import from_when
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import report, say, working
from pinfold.cli.safetypin.options import Client
from pinfold.cli.values import option
from pinfold.common.prompts import ask_new_secret, ask_secret
from pinfold.larch.errors import LogWarning

SafetyPin = Annotated[str, option("DIR|URL", "A SafetyPin deployment's folder, or its service.")]
VaultUser = Annotated[
    str, option("USER", "A SafetyPin user for the vault alone: each has one backup.")
]


def backup(
    folder: Folder,
    safetypin: SafetyPin,
    client: Client,
    user: VaultUser,
    replace: Annotated[
        bool, typer.Option("--replace", help="Even if that user's backup is of something else.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Keep a spare device in SafetyPin under a PIN, in place of that user's last backup.

    The PIN is prompted for, or is one line of standard input.
    """
    vault = open_vault(folder)
    backups = client.connect(safetypin)
    pin = ask_new_secret("PIN")
    with working("Backing up"):
        vault.backup(backups, user=user, pin=pin, replace=replace)
    say(f"Backed up {folder} for {user}. The backup also covers accounts that you add later.")
    say("SafetyPin's keys rotate: back up again when `pinfold safetypin status` says to renew.")
    report({"user": user}, json)


def restore(
    folder: NewFolder, safetypin: SafetyPin, client: Client, user: VaultUser, json: JsonFlag = False
) -> None:
    """Make a vault from its backup in SafetyPin. This spends the backup.

    The PIN is prompted for, or is one line of standard input.
    """
    from pinfold.larch import Vault

    backups = client.connect(safetypin)
    pin = ask_secret("PIN")
    warnings.simplefilter("once", LogWarning)
    with working("Restoring"):
        status = Vault.restore(folder, backups, user=user, pin=pin).status()
    waiting = status.proposals or ()
    own = [p.ready_at for p in waiting if p.device == status.device and not p.policy]
    resumes_at = None if status.presignatures else min(own, default=None)
    say(f"Restored {folder}, as the device {status.device!r}. What to do next:")
    say("1. Revoke each device that is lost: see `pinfold larch device list` and `device revoke`.")
    say("2. Run `pinfold larch backup` again, as this backup is spent.")
    if status.presignatures or resumes_at:
        say(f"TOTP and passwords work now. FIDO2 logins work {from_when(resumes_at or 0)}.")
    else:
        say("3. When the logs answer, run `pinfold larch replenish`. FIDO2 logins wait for that.")
    report(asdict(status) | {"fido2_resumes_at": resumes_at}, json)
