"""`pinfold larch`. Each command imports what it needs, so that --help stays quick."""

from collections.abc import Callable

import typer

from pinfold.cli.larch import (
    accounts,
    browser,
    devices,
    fido2,
    logs,
    passwords,
    policy,
    recovery,
    totp,
    upkeep,
)

app = typer.Typer(rich_markup_mode=None)

for command in (
    logs.enroll,
    accounts.accounts,
    accounts.audit,
    upkeep.status,
    upkeep.replenish,
    upkeep.dismiss,
    policy.policy,
    devices.migrate,
    devices.refresh,
    recovery.backup,
    recovery.restore,
    logs.relocate,
    logs.resync,
    logs.serve,
    browser.browser,
):
    app.command()(command)
app.command("object")(upkeep.object_to)


def _group(name: str, about: str, **commands: Callable[..., None]) -> None:
    """A command's second name works, but is not listed."""
    group, seen = typer.Typer(help=about, rich_markup_mode=None), set()
    for each, function in commands.items():
        group.command(each, hidden=function in seen)(function)
        seen.add(function)
    app.add_typer(group, name=name)


_group(
    "totp",
    "One-time codes, as an authenticator app gives them.",
    add=totp.add,
    code=totp.code,
    prepare=totp.prepare,
    remove=accounts.remover("totp"),
)
_group(
    "password",
    "Passwords, generated or imported.",
    add=passwords.add,
    code=passwords.code,
    get=passwords.code,
    remove=accounts.remover("password"),
)
_group(
    "fido2",
    "Passkeys, from a site's WebAuthn options.",
    add=fido2.add,
    code=fido2.code,
    sign=fido2.code,
    remove=accounts.remover("fido2"),
)
_group(
    "device",
    "The devices that share these accounts.",
    list=devices.list_devices,
    add=devices.add,
    revoke=devices.revoke,
)
