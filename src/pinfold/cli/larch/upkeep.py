"""How a vault stands, its presignatures, and objections."""

import time
from typing import Annotated

import typer

from pinfold.cli.larch.options import Folder, Skip, open_vault
from pinfold.cli.larch.policy import print_proposals
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_table, printable, report, say, working
from pinfold.cli.values import number
from pinfold.common.moments import moment


def status(folder: Folder, skip: Skip = None, json: JsonFlag = False) -> None:
    """Show which logs answer, the presignatures left, and what waits for an objection."""
    found = open_vault(folder, skip).status()
    if json:
        print_json(found)
        return
    print(f"Device: {printable(found.device)}")
    print(f"Logs that a login needs: {found.threshold} of {len(found.logs)}")
    ready, waiting = found.presignatures, found.presignatures_waiting
    print("Presignatures:", "unknown" if ready is None else f"{ready:,} ready, {waiting:,} waiting")
    print(f"Next TOTP code: {'prepared' if found.totp_prepared else 'not prepared'}\n")
    print_table(("Log", "State"), ((log.address, log.problem or "answers") for log in found.logs))
    print_proposals(found.proposals or ())


def replenish(
    folder: Folder,
    count: Annotated[int | None, number("COUNT", "Default: as many as at enrolment.")] = None,
    skip: Skip = None,
    json: JsonFlag = False,
) -> None:
    """Deal more presignatures, as a FIDO2 login does when few are left."""
    with working("Dealing"):
        ready_at = open_vault(folder, skip).replenish(count)
    say(f"The new presignatures can be used {from_when(ready_at)}.")
    report({"ready_at": ready_at}, json)


def object_to(
    folder: Folder,
    proposal: Annotated[str, typer.Argument(metavar="ID", help="As `status` shows it.")],
    json: JsonFlag = False,
) -> None:
    """Stop new presignatures, or a looser policy, during the objection period."""
    open_vault(folder).object(proposal)
    say(f"Stopped {proposal}. If a thief asked for it, revoke that device too.")
    report({"stopped": proposal.strip().lower()}, json)


def dismiss(folder: Folder, json: JsonFlag = False) -> None:
    """Stop the warnings that someone may have a copy of this vault, once you have acted on them."""
    alarms = open_vault(folder).dismiss()
    for alarm in alarms:
        say(f"Dismissed: {alarm}.")
    if not alarms:
        say("There is no such warning.")
    report({"dismissed": alarms}, json)


def from_when(ready_at: int) -> str:
    return f"from {moment(ready_at)}" if ready_at > time.time() else "now"
