"""`pinfold safetypin`. Each command imports what it needs, so that --help stays quick."""

import typer

from pinfold.cli.safetypin import lab, operator, public, sizing, user

app = typer.Typer(rich_markup_mode=None)

for command in (
    operator.init,
    user.backup,
    user.recover,
    user.change_pin,
    user.delete,
    public.status,
    public.audit,
    public.auditor_key,
    operator.rotate,
    operator.collect,
    operator.join,
    operator.leave,
    operator.release,
    operator.serve,
    operator.token,
    lab.attack,
    sizing.plan,
    sizing.simulate,
):
    app.command()(command)
