"""The commands about logs: enrolling with them, following them, and serving one."""

from dataclasses import asdict
from typing import Annotated

import typer

from pinfold.cli.larch.options import Folder, NewFolder, Skip, open_vault
from pinfold.cli.options import CaFile, JsonFlag
from pinfold.cli.output import report, say, working
from pinfold.cli.paths import folder_or_url
from pinfold.cli.serving import Closed, Listening, Port, keep_serving, rate
from pinfold.cli.values import number, option, period_of
from pinfold.common.numbers import counted


def enroll(
    folder: NewFolder,
    log: Annotated[
        list[str], option("DIR|URL", "A log; a new folder becomes one. May be repeated.")
    ],
    threshold: Annotated[
        int | None, number("T", "The logs that a login needs. Default: a majority.")
    ] = None,
    presignatures: Annotated[int, number("COUNT", "Each FIDO2 login spends one.")] = 10_000,
    objection_period: Annotated[
        str, option("TIME", "That new presignatures or a looser policy wait.")
    ] = "7 days",
    device: Annotated[str, option("NAME", "This device's name.")] = "first",
    ca_file: CaFile = None,
    json: JsonFlag = False,
) -> None:
    """Make a vault, and an account at each log."""
    from pinfold.larch import Policy, Vault

    with working("Enrolling"):
        status = Vault.enroll(
            folder,
            list(map(folder_or_url, log)),
            threshold=threshold,
            presignatures=presignatures,
            policy=Policy(objection_seconds=period_of(objection_period)),
            device=device,
            ca_file=ca_file,
        ).status()
    needs = f", of which a login needs {status.threshold}" if len(log) > 1 else ""
    say(f"Enrolled {folder} with {counted(len(log), 'log')}{needs}.")
    say("Never copy the vault's folder: `device add` and `backup` make safe copies.")
    report(status, json)


def relocate(
    folder: Folder,
    log: Annotated[str, typer.Argument(metavar="LOG", help="Where it was, as `status` shows.")],
    new: Annotated[str, typer.Argument(metavar="DIR|URL", help="Where the same log is now.")],
    ca_file: CaFile = None,
    json: JsonFlag = False,
) -> None:
    """Reach one of the logs somewhere else, as when its folder is served. For this device only."""
    open_vault(folder).relocate(log, folder_or_url(new), ca_file=ca_file)
    say(f"This device now finds that log at {new}.")
    report({"log": new}, json)


def resync(folder: Folder, skip: Skip = None, json: JsonFlag = False) -> None:
    """Accept a log that has been put back from an old copy."""
    accepted = open_vault(folder, skip).resync()
    for address in accepted:
        say(f"Accepted {address}. The records and TOTP accounts that it lost do not come back.")
    if not accepted:
        say("No log that answered has been put back.")
    report({"accepted": accepted}, json)


def serve(
    directory: Annotated[
        str, typer.Argument(metavar="DIR", help="The log's folder. A new one becomes a log.")
    ],
    on: Listening,
    port: Port = 8471,
    requests_per_minute: Annotated[int, rate("device")] = 600,
    closed: Closed = False,
    json: JsonFlag = False,
) -> None:
    """Serve a log, until interrupted. Prints the URL once it is ready."""
    from pinfold import larch

    server = larch.serve(
        folder_or_url(directory),
        port=port,
        requests_per_minute=requests_per_minute,
        closed=closed,
        **asdict(on),
    )
    keep_serving(server, directory, json, closed)
