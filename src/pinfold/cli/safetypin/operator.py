"""The commands of whoever runs the deployment."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.asking import confirm
from pinfold.cli.options import JsonFlag, User, Yes
from pinfold.cli.output import report, say, working
from pinfold.cli.safetypin import options
from pinfold.cli.safetypin.options import ClientDir, Directory, Place
from pinfold.cli.safetypin.public import warn_of_renewals
from pinfold.cli.serving import Closed, Listening, Port, keep_serving, rate
from pinfold.cli.values import number, option, size_option, time_option, whole_number
from pinfold.common.numbers import counted
from pinfold.common.prompts import at_terminal
from pinfold.errors import InputError
from pinfold.service.places import is_url

if TYPE_CHECKING:
    from pinfold.safetypin.results import Status

_COLLECTIONS = 24  # monthly for two years, as in section 6.2

Authority = Annotated[Path | None, option("DIR", "The authority's key. Default: DIR/authority.")]


def _backend_option(more: str) -> object:
    text = "The kind of HSM, or a mixture such as sim:20,swtpm:4."
    return option("NAME[:COUNT][:SETTING=VALUE],...", f"{text} {more}")


def init(
    directory: Directory,
    preset: Annotated[str, option("small|paper", "128 HSMs, or the paper's 3,100.")] = "small",
    hsms: Annotated[int | None, number("N", "HSMs in the fleet.")] = None,
    cluster: Annotated[int | None, number("n", "HSMs that share one backup.")] = None,
    threshold: Annotated[int | None, number("t", "Shares that open it. Default: half.")] = None,
    guesses: Annotated[int | None, number("K", "PIN guesses for each backup.")] = None,
    guess_policy: Annotated[
        str | None, option("total|period", "K in all (default), or K after each collection.")
    ] = None,
    collections: Annotated[
        int | None,
        number("COUNT", f"For the period policy: how many, ever. Default: {_COLLECTIONS}."),
    ] = None,
    slots: Annotated[int | None, number("M", "Slots in each HSM's key: a power of two.")] = None,
    generations: Annotated[int | None, number("G", "Keys that each HSM keeps. Default: 2.")] = None,
    opaque_ids: Annotated[
        bool,
        typer.Option("--opaque-ids", help="Hide from the log's readers whose attempts it holds."),
    ] = False,
    backend: Annotated[str, _backend_option("`pinfold doctor` lists them.")] = "sim",
    json: JsonFlag = False,
) -> None:
    """Set up a fleet in a new or empty folder."""
    from pinfold.hardware.layout import Layout
    from pinfold.safetypin import Deployment, Parameters

    if guess_policy not in (None, "total", "period"):
        raise InputError(f"unknown guess policy {guess_policy!r:.40}; it is total or period")
    parameters = Parameters.preset(
        preset,
        hsms=Layout.parse(backend).size if hsms is None else hsms,
        cluster=cluster,
        threshold=threshold,
        guesses=guesses,
        collections=_COLLECTIONS
        if (guess_policy, collections) == ("period", None)
        else collections,
        slots=slots,
        generations=generations,
        opaque_ids=opaque_ids,
    )
    if guess_policy not in (None, parameters.guess_policy):
        raise InputError("guesses are in total with no collections, and by period with one or more")
    with working("Making keys"):
        state = Deployment.create(options.folder(directory), parameters, backend=backend).status()
    say(
        f"Set up {counted(state.hsms, 'HSM')} in {directory}. Any {state.threshold} of a user's "
        f"{state.cluster} open a backup, within {counted(state.guesses, 'guess', 'guesses')}"
        f"{' in each period' if state.guess_policy == 'period' else ''}."
    )
    say(f"Note: {state.caveat}.")
    report(state, json)


def rotate(directory: Directory, yes: Yes = False, json: JsonFlag = False) -> None:
    """Give every HSM a new key now, and erase its oldest.

    On a terminal, it asks before it destroys a backup that has not been renewed.
    """
    deployment = options.deployment(directory)
    backups = () if yes else deployment.status().backups
    if due := sum(backup.renew and backup.state != "expired" for backup in backups):
        harm = f"may destroy {counted(due, 'backup')} not yet renewed"
        if at_terminal():
            confirm(harm)
        else:  # or one idle user could stop a scheduled rotation for everyone
            say(f"warning: this {harm}")
    with working("Making keys"):
        state = deployment.rotate()
    away = f" {counted(state.rotating, 'HSM')} will follow on returning." if state.rotating else ""
    _report(state, f"The fleet's keys are at generation {state.key_generation}.{away}", json)


def collect(directory: Directory, json: JsonFlag = False) -> None:
    """Collect the log's garbage. This begins a new period, and gives back every guess."""
    with working("Collecting the log"):
        state = options.deployment(directory).collect()
    left = counted(state.collections_left, "more collection")
    _report(state, f"Period {state.period} has begun. The HSMs will agree to {left}.", json)


def join(
    directory: Directory,
    count: Annotated[int | None, number("COUNT", "HSMs to add. Default: 1.")] = None,
    backend: Annotated[str | None, _backend_option("Default: that of the last HSM.")] = None,
    authority: Authority = None,
    json: JsonFlag = False,
) -> None:
    """Add new HSMs to the fleet, through the log."""
    with working("Making keys"):
        state = options.deployment(directory).join(count, backend=backend, authority=authority)
    _report(
        state, f"The fleet has {counted(state.hsms, 'HSM')}; the log needs {state.quorum:,}.", json
    )


def leave(
    directory: Directory,
    hsms: Annotated[
        list[int], typer.Argument(metavar="HSM...", help="Their numbers.", parser=whole_number)
    ],
    force: Annotated[
        bool, typer.Option("--force", help="Even if that puts backups at risk.")
    ] = False,
    forget: Annotated[
        bool,
        typer.Option("--forget", help="For HSMs that have left: stop waiting for them to erase."),
    ] = False,
    authority: Authority = None,
    json: JsonFlag = False,
) -> None:
    """Take HSMs out of the fleet, through the log. Each erases its keys."""
    if forget:
        state = options.deployment(directory).forget(hsms)
        forgotten = counted(len(set(hsms)), "HSM")
        _report(state, f"Forgot {forgotten}. One that did not answer may still hold keys.", json)
        return
    with working("Changing the roster"):
        state = options.deployment(directory).leave(hsms, authority=authority, force=force)
    _report(
        state, f"The fleet has {counted(state.hsms, 'HSM')}; the log needs {state.quorum:,}.", json
    )


def release(directory: Directory, yes: Yes = False, json: JsonFlag = False) -> None:
    """Destroy a finished deployment's HSMs in a TPM or on a token, to free their room."""
    deployment = options.deployment(directory)
    harm = f"destroys the HSMs of {directory} on tpm and pkcs11, with their share of each backup"
    confirm(harm, yes)
    if released := deployment.release():
        say(f"Released {counted(released, 'HSM')}. The folder is left for you to delete.")
    else:
        say(f"Found nothing of {directory} in a TPM or on a token.")
    report({"released": released}, json)


def serve(
    directory: Directory,
    on: Listening,
    port: Port = 8470,
    epoch_seconds: Annotated[float, time_option("Between log updates.")] = 2,
    max_backup_bytes: Annotated[int, size_option("For each user.")] = 10**11,
    requests_per_minute: Annotated[int, rate("account")] = 600,
    attempts_per_hour: Annotated[int, number("COUNT", "Logged, for each account.")] = 30,
    closed: Closed = False,
    json: JsonFlag = False,
) -> None:
    """Serve the provider, until interrupted. Prints the URL once it is ready."""
    server = options.deployment(directory).serve(
        port=port,
        epoch_seconds=epoch_seconds,
        max_backup_bytes=max_backup_bytes,
        requests_per_minute=requests_per_minute,
        attempts_per_hour=attempts_per_hour,
        closed=closed,
        **asdict(on),
    )
    keep_serving(server, f"{directory}, with a log update every {epoch_seconds:g} s", json, closed)


def token(
    place: Place,
    user: User,
    replace: Annotated[
        bool, typer.Option("--replace", help="For a folder: put an end to the user's old token.")
    ] = False,
    client_dir: ClientDir = None,
    json: JsonFlag = False,
) -> None:
    """Print a user's token. For a URL, the one that this client holds; for a folder, a new one."""
    from pinfold.safetypin import Deployment, Remote

    if is_url(place) and not replace:
        found = Remote(place, client_dir=client_dir).token(user=user)
    else:
        found = Deployment(options.folder(place)).issue_token(user=user, replace=replace)
    report({"token": found}, json, found)


def _report(state: "Status", message: str, json: bool) -> None:
    say(message)
    warn_of_renewals(state)
    report(state, json)
