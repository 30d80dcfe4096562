"""The commands that make a store, check it, and guard it."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.asking import confirm
from pinfold.cli.holepunch import options
from pinfold.cli.holepunch.options import Place, Scheme, Store
from pinfold.cli.options import Anchor, JsonFlag, MovedAnchor, NewAnchor, Yes
from pinfold.cli.output import print_json, printable, report, say, working
from pinfold.cli.values import number, size_option, time_option
from pinfold.common.display import amount, duration
from pinfold.common.numbers import counted
from pinfold.common.prompts import ask_new_secret, ask_secret
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.holepunch.check import Report

_CAVEATS = {
    "sim": "a simulated anchor is a file, so a deletion is only as final as that file's erasure",
    "swtpm": "swtpm's state is a file, so a deletion is only as final as that file's erasure",
    "pkcs11": "SoftHSM's token is files, so a deletion is only as final as their erasure",
}


def init(
    store: Store,
    anchor_dir: NewAnchor,
    anchor: Anchor = "sim",
    scheme: Scheme = "holepunch",
    size: Annotated[int | None, size_option("The most that it may hold. Default: 1T.")] = None,
    batch: Annotated[
        float | None, time_option("The longest that a deletion waits. Default: 5s.")
    ] = None,
    grace: Annotated[
        float | None, time_option("For how long a deleted file can be brought back. Default: 0.")
    ] = None,
    refresh_every: Annotated[
        int, number("COUNT", "Punctures between refreshes. 0 is only when needed.")
    ] = 0,
    keep_history: Annotated[
        bool,
        typer.Option("--keep-history", help="Keep every version of every block, for forensics."),
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Make a store in a new or empty folder."""
    from pinfold.hardware import lone_anchor
    from pinfold.holepunch import folder
    from pinfold.holepunch.settings import Settings
    from pinfold.holepunch.status import status_on_disk

    usual = Settings()
    settings = Settings(
        scheme=scheme,
        size=usual.size if size is None else size,
        batch_seconds=usual.batch_seconds if batch is None else batch,
        grace_seconds=usual.grace_seconds if grace is None else grace,
        refresh_every=refresh_every,
        keep_history=keep_history,
    )
    lone_anchor.read_kind(anchor)
    lone_anchor.check_vacant(store, anchor_dir, folder.HEADER)
    folder.create(store, anchor_dir, anchor, settings, ask_new_secret("password"))
    say(f"Made a store in {store}, with its anchor in {anchor_dir}.")
    if scheme == "plain":
        say("Note: the scheme `plain` only encrypts, so no deletion is ever irreversible.")
    else:
        wait = duration(settings.grace_seconds + settings.batch_seconds)
        say(f"A deletion is irreversible within {wait}.")
        say("Back up the files, not the store: a copy of it will not open after a later deletion.")
    if caveat := _CAVEATS.get(anchor.partition(":")[0]):
        say(f"Note: {caveat}.")
    report(status_on_disk(store), json)


def fsck(
    place: Place,
    repair: Annotated[
        bool, typer.Option("--repair", help="Give up what is lost, and make the rest sound.")
    ] = False,
    anchor_dir: MovedAnchor = None,
    json: JsonFlag = False,
) -> None:
    """Read and authenticate everything. Name each damaged file, and exit with 1 if there is any."""
    from pinfold.holepunch import Volume

    store, mounted = options.locate(place)
    if mounted and repair:
        raise InputError("a store is repaired only while it is not mounted")
    if mounted:
        with working("Checking"):
            found = left = mounted.check()
    else:
        password = options.ask_password(store, anchor_dir)
        with working("Checking"), Volume(store, password, anchor_dir=anchor_dir) as volume:
            found = left = volume.check()
            if repair and not found.clean:
                volume.repair()
        if repair and not found.clean:
            with (
                working("Checking again"),
                Volume(store, password, anchor_dir=anchor_dir) as volume,
            ):
                left = volume.check()
    gone = [problem for problem in found.problems if problem not in left.problems]
    lost, repaired = [p for p in gone if p.path], [p for p in gone if not p.path]
    if json:
        print_json(asdict(left) | {"clean": left.clean, "lost": lost, "repaired": repaired})
    else:
        for prefix, problems in (
            ("lost", lost),
            ("repaired", repaired),
            ("damaged", left.problems),
        ):
            for problem in problems:
                print(printable(": ".join(filter(None, (prefix, problem.path, problem.cause)))))
        print(_summary(left))
    if not left.clean:
        raise typer.Exit(1)


def _summary(report: "Report") -> str:
    verdict = "clean" if report.clean else counted(len(report.problems), "problem")
    files, folders = counted(report.files, "file"), counted(report.directories, "folder")
    return f"{verdict}: {files}, {folders}, {amount(report.data_bytes)}"


def change_password(place: Place, anchor_dir: MovedAnchor = None, json: JsonFlag = False) -> None:
    """Ask for the password and a new one. The old one then opens nothing."""
    from pinfold.holepunch import Volume

    store, mounted = options.locate(place)
    if mounted:
        current = ask_secret("password")
        mounted.change_password(ask_new_secret("new password"), current=current)
    else:
        with Volume(
            store, options.ask_password(store, anchor_dir), anchor_dir=anchor_dir
        ) as volume:
            volume.change_password(ask_new_secret("new password"))
    say("The password is changed.")
    report({"changed": True}, json)


def release(
    store: Store, yes: Yes = False, anchor_dir: MovedAnchor = None, json: JsonFlag = False
) -> None:
    """Destroy a finished store's master key in a TPM or on a token, to free its room."""
    from pinfold.holepunch import Volume
    from pinfold.holepunch.folder import read_header

    read_header(store)
    confirm(f"destroys every file in {store}, if its anchor is on tpm or pkcs11", yes)
    if released := Volume.release(store, anchor_dir=anchor_dir):
        say("Released the anchor. The folders are left for you to delete.")
    else:
        say(f"Found nothing of {store} in a TPM or on a token.")
    report({"released": released}, json)
