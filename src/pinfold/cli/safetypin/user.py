"""The commands that take a PIN."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.options import JsonFlag, User
from pinfold.cli.output import report, say, working
from pinfold.cli.safetypin.options import Client, Place
from pinfold.cli.values import number, option
from pinfold.common.numbers import counted
from pinfold.common.prompts import ask_new_secret, ask_secret

if TYPE_CHECKING:
    from pinfold.safetypin.results import DeletionResult, PinChangeResult, RecoveryResult


def backup(
    place: Place,
    client: Client,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The file or folder to back up.")],
    user: User,
    incremental: Annotated[
        bool,
        typer.Option("--incremental", help="Send only changes. The client keeps the data key."),
    ] = False,
    guesses: Annotated[
        int | None, number("K", "Allow fewer guesses than the deployment does.")
    ] = None,
    auditor: Annotated[
        list[str] | None, option("KEY", "An external auditor who must sign first; or 'none'.")
    ] = None,
    protect_salt: Annotated[
        bool | None,
        typer.Option(
            "--protect-salt/--public-salt", help="Hide the PIN from whoever watches a recovery."
        ),
    ] = None,
    abandon_recovery: Annotated[
        bool, typer.Option("--abandon-recovery", help="Give up an interrupted recovery.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Back up a file or folder under a PIN, in place of the user's last backup.

    The PIN is prompted for, or is one line of standard input. The guesses, the auditors and the
    salt's protection stay as this client last had them, unless given.
    """
    from pinfold.common.packer import check_source

    backups = client.connect(place)
    check_source(path)  # before the PIN is typed twice
    pin = ask_new_secret("PIN")
    with working("Backing up"):
        result = backups.backup(
            path,
            user=user,
            pin=pin,
            incremental=incremental,
            guesses=guesses,
            auditors=[] if auditor == ["none"] else auditor or None,
            protect_salt=protect_salt,
            abandon_recovery=abandon_recovery,
        )
    for skipped in result.skipped:
        say(f"warning: skipped {skipped}, which is not a file, a folder or a link")
    if result.pin_changed:
        say(
            "warning: this is not the last backup's PIN; it is the PIN from now on, and earlier "
            "backups are not revoked, as change-pin would have had them"
        )
    if result.new_attempts:
        say(
            f"warning: {counted(result.new_attempts, 'attempt')} logged since this client's last "
            "backup; unless you made them and mistyped, change the PIN"
        )
    files = counted(result.files, "changed file" if result.parts > 1 else "file")
    say(
        f"Backed up {files} ({counted(result.size, 'byte')}) for {result.user}, with "
        f"{counted(result.guesses_left, 'guess', 'guesses')} left."
    )
    recoveries = counted(result.recoveries_left, "more recovery", "more recoveries")
    say(
        f"Back up again before the fleet has served about {recoveries}: "
        f"this backup outlasts {counted(max(0, result.rotations_left), 'rotation')} of its keys."
    )
    report(result, json)


def recover(
    place: Place,
    client: Client,
    user: User,
    out: Annotated[Path, option("PATH", "The file or folder to create.")],
    escrow: Annotated[
        bool, typer.Option("--escrow", help="Let another device finish if this one dies.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Restore a backup. This spends it: it cannot be recovered twice.

    The PIN is prompted for, or is one line of standard input. If a recovery is interrupted,
    run it again; that costs no guess.
    """
    backups = client.connect(place)
    pin = ask_secret("PIN")
    with working("Recovering"):
        result = backups.recover(out, user=user, pin=pin, escrow=escrow)
    say(
        f"Restored {counted(result.files, 'file')} ({counted(result.size, 'byte')}) to {out}. "
        "Back it up again to stay protected."
    )
    _say_revocation(result)
    if result.pin_risk:
        say(f"Choose a new PIN: {result.pin_risk}.")
    else:
        say("The PIN is safe to use again: the salt is destroyed, and nobody else fetched it.")
    report(result, json)


def change_pin(place: Place, client: Client, user: User, json: JsonFlag = False) -> None:
    """Revoke the backup, and store its data under a new PIN. This takes one guess.

    The old PIN and then the new are prompted for, or are two lines of standard input.
    """
    backups = client.connect(place)
    pin, new_pin = ask_secret("PIN"), ask_new_secret("new PIN")
    with working("Changing the PIN"):
        result = backups.change_pin(user=user, pin=pin, new_pin=new_pin)
    left = counted(result.guesses_left, "guess", "guesses")
    say(f"Changed the PIN of {result.user}, with {left} left.")
    _say_revocation(result)
    report(result, json)


def delete(
    place: Place,
    client: Client,
    user: User,
    without_pin: Annotated[
        bool, typer.Option("--without-pin", help="Only remove the data, and revoke nothing.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Revoke the backup, and remove it. This takes one guess.

    The PIN is prompted for, or is one line of standard input.
    """
    backups = client.connect(place)
    pin = None if without_pin else ask_secret("PIN")
    with working("Deleting"):
        result = backups.delete(user=user, pin=pin, without_pin=without_pin)
    say(f"Deleted the backup of {result.user}.")
    if without_pin:
        say("No HSM was asked to destroy its keys, so any copy of it is as it was.")
    else:
        _say_revocation(result)
    report(result, json)


def _say_revocation(result: "RecoveryResult | PinChangeResult | DeletionResult") -> None:
    punctured = result.punctured
    if result.revoked:
        say(f"The old backup is revoked: {counted(punctured, 'HSM')} destroyed their keys to it.")
    else:
        say(
            f"warning: the old backup is not yet known to be revoked. {punctured} HSMs destroyed "
            "their keys to it; any that are away will when they return, and any escrow must be "
            "punctured too. status shows how it stands"
        )
    if result.other_series:
        say(
            f"warning: backups under {counted(result.other_series, 'other salt')} may not be "
            "revoked by this; their keys last until they are rotated away"
        )
