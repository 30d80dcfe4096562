"""`pinfold larch`. Each command imports what it needs, so that --help stays quick."""

from pinfold.cli.groups import group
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

app = group(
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
    object=upkeep.object_to,
)
app.add_typer(
    group(totp.add, totp.code, totp.prepare, accounts.remover("totp")),
    name="totp",
    help="One-time codes, as an authenticator app gives them.",
)
app.add_typer(
    group(passwords.add, passwords.code, accounts.remover("password"), get=passwords.code),
    name="password",
    help="Passwords, generated or imported.",
)
app.add_typer(
    group(fido2.add, fido2.code, accounts.remover("fido2"), sign=fido2.code),
    name="fido2",
    help="Passkeys, from a site's WebAuthn options.",
)
app.add_typer(
    group(devices.add, devices.revoke, list=devices.list_devices),
    name="device",
    help="The devices that share these accounts.",
)
