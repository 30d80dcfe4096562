"""`pinfold safetypin`. Each command imports what it needs, so that --help stays quick."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.output import JsonFlag, print_columns, print_json, say, working
from pinfold.common.numbers import counted, read_number
from pinfold.common.pins import canonical_new_pin
from pinfold.common.prompts import ask_secret

app = typer.Typer(
    help="Backups under a PIN, protected by a fleet of HSMs.",
    rich_markup_mode=None,
)

Directory = Annotated[Path, typer.Argument(metavar="DIR", help="The deployment's folder.")]
User = Annotated[str, typer.Option(metavar="U", help="The user's name.")]
ClientDir = Annotated[
    Path | None, typer.Option(help="Where the client keeps its secrets. Default: DIR/client.")
]


def _whole_number(text: str) -> int:
    number = read_number(text)
    if number is None or not number.is_integer():
        raise typer.BadParameter(f"{text!r:.40} is not a whole number")
    return int(number)


def _number(metavar: str, text: str) -> object:
    return typer.Option(metavar=metavar, help=text, parser=_whole_number)


@app.command()
def init(
    directory: Directory,
    preset: Annotated[
        str, typer.Option(metavar="small|paper", help="128 HSMs, or the paper's 3,100.")
    ] = "small",
    hsms: Annotated[int | None, _number("N", "HSMs in the fleet.")] = None,
    cluster: Annotated[int | None, _number("n", "HSMs that share one backup.")] = None,
    threshold: Annotated[int | None, _number("t", "Shares that open it. Default: half.")] = None,
    guesses: Annotated[int | None, _number("K", "PIN guesses for each user.")] = None,
    slots: Annotated[int | None, _number("M", "Slots in each HSM's key: a power of two.")] = None,
    backend: Annotated[str, typer.Option(metavar="NAME", help="The kind of HSM.")] = "sim",
    json: JsonFlag = False,
) -> None:
    """Set up a fleet in a new or empty folder."""
    from pinfold.safetypin import Deployment, Parameters

    parameters = Parameters.preset(
        preset, hsms=hsms, cluster=cluster, threshold=threshold, guesses=guesses, slots=slots
    )
    with working("Making keys"):
        state = Deployment.create(directory, parameters, backend=backend).status()
    say(
        f"Set up {counted(state.hsms, 'HSM')} in {directory}. Any {state.threshold} of a user's "
        f"{state.cluster} open a backup, within {counted(state.guesses, 'guess', 'guesses')}."
    )
    say(f"Note: {state.caveat}.")
    if json:
        print_json(state)


@app.command()
def backup(
    directory: Directory,
    path: Annotated[Path, typer.Argument(metavar="PATH", help="The file or folder to back up.")],
    user: User,
    abandon_recovery: Annotated[
        bool, typer.Option("--abandon-recovery", help="Give up an interrupted recovery.")
    ] = False,
    client_dir: ClientDir = None,
    json: JsonFlag = False,
) -> None:
    """Back up a file or folder under a PIN, in place of the user's last backup.

    The PIN is prompted for, or is one line of standard input.
    """
    from pinfold.common.archive import check_source
    from pinfold.safetypin import Deployment

    deployment = Deployment(directory, client_dir=client_dir)
    check_source(path)  # before the PIN is typed twice
    pin = ask_secret("PIN", confirm_as=canonical_new_pin)
    with working("Backing up"):
        result = deployment.backup(path, user=user, pin=pin, abandon_recovery=abandon_recovery)
    for skipped in result.skipped:
        say(f"warning: skipped {skipped}, which is not a file, a folder or a link")
    say(
        f"Backed up {counted(result.files, 'file')} ({counted(result.size, 'byte')}) for "
        f"{result.user}, with {counted(result.guesses_left, 'guess', 'guesses')} left."
    )
    if json:
        print_json(result)


@app.command()
def recover(
    directory: Directory,
    user: User,
    out: Annotated[Path, typer.Option(metavar="PATH", help="The file or folder to create.")],
    client_dir: ClientDir = None,
    json: JsonFlag = False,
) -> None:
    """Restore a backup. This spends it: it cannot be recovered twice.

    The PIN is prompted for, or is one line of standard input. If a recovery is interrupted,
    run it again; that costs no guess.
    """
    from pinfold.safetypin import Deployment

    deployment = Deployment(directory, client_dir=client_dir)
    pin = ask_secret("PIN")
    with working("Recovering"):
        result = deployment.recover(out, user=user, pin=pin)
    say(
        f"Restored {counted(result.files, 'file')} ({counted(result.size, 'byte')}) to {out}. "
        "Back it up again to stay protected."
    )
    if not result.revoked:
        say(
            f"warning: only {result.punctured} HSMs destroyed their keys; "
            "whoever steals the others may yet open the old backup"
        )
    if json:
        print_json(result)


@app.command()
def status(
    directory: Directory,
    user: Annotated[str | None, typer.Option(metavar="U", help="List only this user.")] = None,
    client_dir: ClientDir = None,
    json: JsonFlag = False,
) -> None:
    """Show the fleet, the log and the backups."""
    from pinfold.safetypin import Deployment

    state = Deployment(directory, client_dir=client_dir).status(user=user)
    if state.key_fill > 0.5:
        say("warning: keys are over half deleted; further recoveries will start to destroy backups")
    if json:
        print_json(state)
        return
    made = "derived on demand" if state.lazy else "made at setup"
    print_columns(
        [
            ("Backend", f"{state.backend}: {state.caveat}"),
            ("HSMs", f"{state.online:,} of {state.hsms:,} online; the log needs {state.quorum:,}"),
            ("Cluster", f"any {state.threshold} of {state.cluster}"),
            ("Guesses", f"{state.guesses} for each user"),
            ("Keys", f"generation {state.key_generation}, {state.slots:,} slots each, {made}"),
            ("Key fill", f"{state.key_fill:.1%} on the fullest HSM"),
            ("Log", f"epoch {state.log_epoch}, {counted(state.log_entries, 'attempt')}"),
            ("Backups", len(state.backups)),
        ]
    )
    if state.backups:
        print()
        rows = [(b.user, f"{b.stored_size:,}", b.guesses_left, b.state) for b in state.backups]
        print_columns([("User", "Stored bytes", "Guesses left", "State"), *rows])
