"""The commands that show deletions, finish them, and undo them."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.holepunch import options
from pinfold.cli.holepunch.options import Place
from pinfold.cli.options import JsonFlag, MovedAnchor
from pinfold.cli.output import print_columns, print_json, print_table, report, say
from pinfold.cli.values import option
from pinfold.common.display import amount, duration
from pinfold.common.moments import moment
from pinfold.common.numbers import counted
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.holepunch.status import Status
    from pinfold.holepunch.undelete import Deleted

_STATES = {
    "closed": "closed",
    "interrupted": "interrupted; opening it recovers it",
    "open": "open in a program, which alone knows what has changed since its last commit",
}


def status(place: Place, json: JsonFlag = False) -> None:
    """Show how a store stands, and which deletions are still waiting. Needs no password."""
    from pinfold.holepunch.fuse import mounts
    from pinfold.holepunch.status import status_on_disk

    store, mounted = options.locate(place)
    state = mounted.status() if mounted else status_on_disk(store)
    mount = mounts.find(place) if mounted else None
    if json:
        print_json(asdict(state) | {"mountpoint": mount and mount.point})
    else:
        print_columns(_rows(state, mount.point if mount else None))


def _rows(state: "Status", mountpoint: Path | None) -> Iterator[tuple[str, str]]:
    yield "State", f"mounted at {mountpoint}" if mountpoint else _STATES[state.state]
    yield "Scheme", state.scheme
    yield "Files", f"{state.files:,}, in {amount(state.used_bytes)} of {amount(state.size_bytes)}"
    waiting = "unknown" if state.pending_deletions is None else f"{state.pending_deletions:,}"
    if state.pending_deletions and state.seconds_to_commit is not None:
        waiting += f", for {state.seconds_to_commit:.1f} s more at most"
    elif state.pending_deletions:
        waiting += ", until the store is next opened"
    yield "Deletions waiting", waiting
    yield "Longest wait", f"{duration(state.batch_seconds)}, and then one commit"
    if state.open_after_unlink:
        yield "Unlinked but open", f"{state.open_after_unlink:,}, each deleted when it is closed"
    if state.grace_seconds:
        yield "In grace", f"{state.in_grace:,}, for {duration(state.grace_seconds)} each"
    yield "Master keys erased", f"{state.master_generation:,}"
    if state.key_bytes is not None:
        yield "Keys in memory", amount(state.key_bytes)
    if state.punctures is not None and state.scheme == "holepunch":
        yield "Punctures", f"{state.punctures:,} since refresh {state.refreshes}"


def sync(
    place: Place,
    end_grace: Annotated[
        bool, typer.Option("--end-grace", help="Also delete all that is in its grace period.")
    ] = False,
    anchor_dir: MovedAnchor = None,
    json: JsonFlag = False,
) -> None:
    """Return only once every waiting deletion is irreversible."""
    with options.reach(place, anchor_dir) as volume:
        volume.sync(end_grace=end_grace)
        state = volume.status()
    if state.scheme == "plain":
        say("Synced. With the scheme `plain`, no deletion is ever irreversible.")
    else:
        say("Synced. No deletion is waiting.")
    if state.in_grace:
        say(f"{counted(state.in_grace, 'file')} can still be undeleted; --end-grace ends that.")
    if state.open_after_unlink:
        say(f"{counted(state.open_after_unlink, 'unlinked file')} will go only once closed.")
    report(state, json)


def undelete(
    place: Place,
    path: Annotated[
        str | None,
        typer.Argument(metavar="[PATH]", help="From the store's root. Without it, list them."),
    ] = None,
    to: Annotated[str | None, option("PATH", "Where to put it.")] = None,
    anchor_dir: MovedAnchor = None,
    json: JsonFlag = False,
) -> None:
    """Bring back a file or folder that is in its grace period."""
    from pinfold.holepunch.folder import read_header

    if path is None and to is not None:
        raise InputError("--to needs the PATH of what to bring back")
    if not read_header(options.locate(place)[0]).settings.grace_seconds:
        raise InputError("this store has no grace period; one is chosen by `init --grace`")
    with options.reach(place, anchor_dir) as volume:
        if path is None:
            _list(volume.deleted(), json=json)
            return
        count = volume.undelete(_inside(place, path), to and _inside(place, to))
    say(f"Brought back {counted(count, 'file')}.")
    report({"restored": count}, json)


def _inside(place: Path, path: str) -> str:
    """A path that starts with the mountpoint is taken from there."""
    from pinfold.holepunch.fuse import mounts

    mount = mounts.find(place)
    if mount and Path(path).is_relative_to(mount.point):
        path = str(Path(path).relative_to(mount.point))
    if ".." in Path(path).parts:
        raise InputError(f"{path}: a path starts at the store's root, and has no `..`")
    return path


def _list(files: "list[Deleted]", *, json: bool) -> None:
    if json:
        print_json(files)
    else:
        rows = ((moment(f.deleted_at), moment(f.ends_at), f.path) for f in files)
        print_table(("Deleted", "Gone for good", "Path"), rows, "Nothing is in its grace period.")
