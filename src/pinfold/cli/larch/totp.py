"""`pinfold larch totp`."""

from typing import Annotated

from pinfold.cli.larch import reading
from pinfold.cli.larch.options import Folder, Name, Skip, open_vault
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import report, say, working
from pinfold.cli.values import number, option


def add(
    folder: Folder,
    name: Name,
    algorithm: Annotated[str | None, option("NAME", "SHA1, the default, or SHA256.")] = None,
    digits: Annotated[int | None, number("COUNT", "From 6, the default, to 8.")] = None,
    period: Annotated[int | None, number("SECONDS", "For each code. Default: 30.")] = None,
    json: JsonFlag = False,
) -> None:
    """Add an account, from the site's base32 secret or its otpauth:// URI.

    That is prompted for, or is one line of standard input. A URI brings its own options.
    """
    vault = open_vault(folder)
    secret = reading.secret("TOTP secret or URI")
    account = vault.add_totp(name, secret, algorithm=algorithm, digits=digits, period=period)
    say(f"Added {account.name!r}. Any other copy of its secret gives codes that leave no record.")
    report(account, json)


def code(folder: Folder, name: Name, skip: Skip = None, json: JsonFlag = False) -> None:
    """Print the account's code. The log records it."""
    with working("Computing the code"):
        result = open_vault(folder, skip).totp(name)
    report(result, json, result.code)


def prepare(folder: Folder, skip: Skip = None, json: JsonFlag = False) -> None:
    """Do now the slow part of the next code, whichever account that is for."""
    with working("Garbling"):
        open_vault(folder, skip).prepare_totp()
    say("The next code is prepared.")
    report({"totp_prepared": True}, json)
