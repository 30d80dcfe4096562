"""Users, their passwords and their second factor."""

import base64
import sys
from typing import Annotated
from urllib.parse import quote

import typer

from pinfold.cli.cks.connection import Login
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_table, report, say
from pinfold.cli.values import option, period_of
from pinfold.common import randomness
from pinfold.common.moments import moment
from pinfold.common.prompts import ask_new_secret, ask_secret
from pinfold.errors import InputError

Name = Annotated[str, typer.Argument(metavar="NAME", help="The password's name, as in the log.")]


def create_user(
    me: Login,
    backoff: Annotated[str, option("TIME", "After a wrong password. It then doubles.")] = "1 s",
    json: JsonFlag = False,
) -> None:
    """Make an account. Asks for its password, and then its reset password."""
    seconds = period_of(backoff)
    with me.patient() as store:
        passwords = ask_new_secret("password"), ask_new_secret("reset password")
        user = store.create_user(me.user, *passwords, backoff=seconds).user
    say(f"Made the user {user}. Keep the reset password apart: it can replace the password.")
    report({"user": user}, json)


def status(me: Login, json: JsonFlag = False) -> None:
    """Show your passwords' names, your second factor and your groups."""
    with me.account() as account:
        found = account.overview()
    if json:
        return report(found, json)
    rows = [
        ("Store's time", moment(found.time)),
        ("Passwords", ", ".join(found.passwords)),
        ("Second factor", "on" if found.second_factor else "off"),
        ("Keys", str(len(found.keys))),
    ]
    for group in found.groups:
        for name, policy in group.members.items():
            role = "admin" if name in group.admins else "member"
            rows.append((f"Group {group.name}", f"{name}: {role}, {policy}"))
    return print_table(("User", found.user), rows)


def reset_password(
    me: Login,
    both: Annotated[
        bool, typer.Option("--both", help="Then ask for a new reset password too.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Replace your password. Asks for the reset password, and then the new one."""
    with me.patient() as store:
        reset, new = ask_secret("reset password"), ask_new_secret("new password")
        new_reset = ask_new_secret("new reset password") if both else None
        user = store.reset_password(me.user, reset, new, new_reset_password=new_reset).user
    say("The password is replaced. Any other password, and any second factor, is gone.")
    report({"user": user}, json)


def add_password(me: Login, name: Name, json: JsonFlag = False) -> None:
    """Add a password, as for one device. Asks for a present one, and then the new one."""
    me.patient()
    password, new = ask_secret("password"), ask_new_secret("new password")
    with me.account(password) as account:
        account.add_password(name, new)
    say(f"Added the password {name}.")
    report({"added": name}, json)


def remove_password(me: Login, name: Name, json: JsonFlag = False) -> None:
    """Remove a password, as of a lost device. Asks for another."""
    with me.account() as account:
        account.remove_password(name)
    say(f"Removed the password {name}.")
    report({"removed": name}, json)


def second_factor(
    me: Login,
    off: Annotated[bool, typer.Option("--off", help="Stop asking for codes.")] = False,
    own_secret: Annotated[
        bool, typer.Option("--own-secret", help="Ask for a secret in base32, and make none.")
    ] = False,
    json: JsonFlag = False,
) -> None:
    """Need a one-time code too. Prints a secret for an authenticator app, and asks for its code."""
    with me.account() as account:
        if off:
            account.disable_second_factor()
        else:
            account.overview()
            secret = _typed_secret() if own_secret else _new_secret(account.user)
            account.enable_second_factor(secret, ask_secret("code from the app"))
    say(
        "The second factor is off." if off else "It is on. Each code works once: wait for the next."
    )
    report({"second_factor": not off}, json)


def _new_secret(user: str) -> bytes:
    """It is shown as a prompt is, so that no pipe or file gets it."""
    text = base64.b32encode(secret := randomness.system(20)).decode()
    say(f"Give an authenticator app the secret {text}, or this link:")
    print(
        f"otpauth://totp/Pinfold:{quote(user, safe='')}?secret={text}&issuer=Pinfold",
        file=sys.stderr,
    )
    return secret


def _typed_secret() -> bytes:
    text = "".join(ask_secret("TOTP secret").split()).upper().rstrip("=")
    try:
        return base64.b32decode(text + "=" * (-len(text) % 8))
    except ValueError:
        raise InputError("the TOTP secret is not base32") from None
