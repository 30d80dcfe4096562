"""`pinfold holepunch`. Each command imports what it needs, so that --help stays quick."""

import typer

from pinfold.cli.holepunch import deletion, evidence, mounting, upkeep

app = typer.Typer(rich_markup_mode=None)

for command in (
    upkeep.init,
    mounting.mount,
    mounting.unmount,
    deletion.status,
    deletion.sync,
    deletion.undelete,
    upkeep.fsck,
    upkeep.change_password,
    upkeep.release,
    evidence.forensics,
    evidence.crash_test,
):
    app.command()(command)
