"""`pinfold larch password`."""

import sys
from typing import Annotated

import typer

from pinfold.cli.larch import reading
from pinfold.cli.larch.options import Folder, Name, Skip, open_vault
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, report, say
from pinfold.cli.values import number, option
from pinfold.errors import InputError

_LENGTH = 20


def add(
    folder: Folder,
    name: Name,
    importing: Annotated[
        bool | None,
        typer.Option(
            "--import/--generate",
            help="Ask for a password that you have; or generate one, and leave standard input be.",
        ),
    ] = None,
    length: Annotated[int | None, number("COUNT", f"To generate. Default: {_LENGTH}.")] = None,
    no_symbols: Annotated[
        bool, typer.Option("--no-symbols", help="Generate only letters and digits.")
    ] = False,
    site: Annotated[str, option("TEXT", "To show in audits.")] = "",
    user: Annotated[str, option("TEXT", "Your name at the site.")] = "",
    json: JsonFlag = False,
) -> None:
    """Generate a password and print it. One that is piped in is imported instead."""
    vault, given = open_vault(folder), None
    if importing:
        given = reading.secret("password", twice=True)
    elif importing is None and reading.is_piped():
        text = reading.piped("a password (--generate does not wait)")
        given = reading.sole_line(text, "password") if text else None
    if given is not None and (length is not None or no_symbols):
        raise InputError("--length and --no-symbols are for generating, but a password was given")
    length = _LENGTH if length is None else length
    password = vault.add_password(
        name, given, site=site, user=user, length=length, symbols=not no_symbols
    )
    if given is None:
        say(f"Generated a password for {name!r}. Set it at the site.")
        print_json({"generated": True, "password": password}) if json else _print(password)
        return
    if given != given.strip() or not given.isprintable():
        say("warning: the password has a space at one end, or an unseen character; it is kept so")
    say(f"Imported the password for {name!r}. Any other copy of it logs in without a record.")
    report({"generated": False}, json)


def code(folder: Folder, name: Name, skip: Skip = None, json: JsonFlag = False) -> None:
    """Print the account's password. The log records it. Also called `get`."""
    password = open_vault(folder, skip).password(name)
    print_json({"password": password}) if json else _print(password)


def _print(password: str) -> None:
    """In UTF-8, as it was read. Another encoding might change it."""
    sys.stdout.buffer.write(f"{password}\n".encode())
