"""The commands about logs: enrolling with them, following them, and serving one."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.inputs import folder_or_url, period_of
from pinfold.cli.larch.options import (
    CaFile,
    Folder,
    NewFolder,
    Skip,
    open_vault,
)
from pinfold.cli.larch.upkeep import status_row
from pinfold.cli.output import JsonFlag, print_json, say, working
from pinfold.cli.safetypin.options import number
from pinfold.cli.serving import stay_serving
from pinfold.common.numbers import counted


def enroll(
    folder: NewFolder,
    log: Annotated[
        list[str],
        typer.Option(metavar="DIR|URL", help="A log; a new folder becomes one. May be repeated."),
    ],
    threshold: Annotated[
        int | None, number("T", "The logs that a login needs. Default: a majority.")
    ] = None,
    presignatures: Annotated[int, number("COUNT", "Each FIDO2 login spends one.")] = 10_000,
    objection_period: Annotated[
        str, typer.Option(metavar="TIME", help="That new presignatures or a looser policy wait.")
    ] = "7 days",
    device: Annotated[str, typer.Option(metavar="NAME", help="This device's name.")] = "first",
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
    if json:
        print_json(status_row(status))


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
    if json:
        print_json({"log": new})


def resync(folder: Folder, skip: Skip = None, json: JsonFlag = False) -> None:
    """Accept a log that has been put back from an old copy."""
    accepted = open_vault(folder, skip).resync()
    for address in accepted:
        say(f"Accepted {address}. The records and TOTP accounts that it lost do not come back.")
    if not accepted:
        say("No log that answered has been put back.")
    if json:
        print_json({"accepted": accepted})


def serve(
    directory: Annotated[
        str, typer.Argument(metavar="DIR", help="The log's folder. A new one becomes a log.")
    ],
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="To listen on.")] = "127.0.0.1",
    port: Annotated[int, number("NUMBER", "0 takes any that is free.")] = 8471,
    requests_per_minute: Annotated[int, number("COUNT", "For each device.")] = 600,
    closed: Annotated[bool, typer.Option("--closed", help="Enrol no new users.")] = False,
    tls_certificate: Annotated[Path | None, typer.Option(help="In PEM. Serves HTTPS.")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="Its key, if in another file.")] = None,
    json: JsonFlag = False,
) -> None:
    """Serve a log over HTTP or HTTPS, until interrupted. Prints its URL once it is ready."""
    from pinfold import larch

    with larch.serve(
        directory,
        host=host,
        port=port,
        requests_per_minute=requests_per_minute,
        closed=closed,
        tls_certificate=tls_certificate,
        tls_key=tls_key,
    ) as url:
        stay_serving(url, f"Serving {directory}{', closed to new users' if closed else ''}.", json)
