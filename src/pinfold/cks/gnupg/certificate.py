"""Having gpg make an OpenPGP certificate for the card's keys."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote_to_bytes

from pinfold.cks.gnupg import failures
from pinfold.cks.gnupg.assuan import MAX_LINE
from pinfold.cks.gnupg.card import CardKey
from pinfold.cks.gnupg.commands import LEND
from pinfold.cks.gnupg.logins import Login
from pinfold.cks.gnupg.programs import GnuPG
from pinfold.common.text import canonical_text
from pinfold.errors import Refused

MAX_UID = 200  # characters
_SECONDS = 30


def user_id(text: str) -> str:
    return canonical_text(text, "a user id", 1, MAX_UID)


def certificates(gnupg: GnuPG) -> dict[str, list[str]]:
    """The keygrips in each certificate of the keyring, by its fingerprint. The primary is first."""
    found, grips, is_new = dict[str, list[str]](), list[str](), False
    if not gnupg.home.is_dir():
        return found
    for line in gnupg.gpg("--with-colons", "--with-keygrip", "--list-keys").split("\n"):
        match line.split(":"):
            case ["pub", *_]:
                grips, is_new = [], True
            case ["fpr", *fields] if is_new:
                found[fields[8]], is_new = grips, False
            case ["grp", *fields]:
                grips.append(fields[8])
    return found


def holding(gnupg: GnuPG, key: CardKey) -> str | None:
    """The fingerprint of a certificate that has the key."""
    return next((name for name, grips in certificates(gnupg).items() if key.grip in grips), None)


def has_subkey(gnupg: GnuPG, primary: CardKey) -> bool:
    return any(primary.grip in grips and len(grips) > 1 for grips in certificates(gnupg).values())


def make(
    gnupg: GnuPG, folder: Path, login: Login, uid: str, primary: CardKey, subkey: CardKey | None
) -> None:
    """Makes whichever part is missing. A subkey of another owner's is left out.

    Each key has its own time, so every device makes a certificate with the same fingerprints.
    """
    earlier = failures.logged(folder)
    try:
        with _lent(gnupg, login):
            if not holding(gnupg, primary):
                gnupg.gpg("--gen-key", typed=_parameters(uid, primary))
            fingerprint = primary.fingerprint("sign")
            is_bare = certificates(gnupg).get(fingerprint) == [primary.grip]
            if is_bare and subkey and subkey.owner == primary.owner and subkey != primary:
                when = "--faked-system-time", f"{max(primary.created, subkey.created)}!"
                gnupg.gpg(*when, "--quick-add-key", fingerprint, "card", "encr", "never")
    except Refused as error:
        lines = failures.logged(folder)
        cause = lines[-1].partition(": ")[2] if lines and lines != earlier else str(error)
        raise Refused(f"the card is set up, but its certificate is not: {cause}") from None


def _parameters(uid: str, key: CardKey) -> str:
    fields = {
        "Key-Type": "RSA" if key.type == "rsa3072" else "ECDSA",
        "Key-Grip": key.grip,
        "Key-Usage": "sign",
        "Name-Real": uid,
        "Creation-Date": f"seconds={key.created}",
        "Expire-Date": "0",
    }
    return "".join(f"{name}: {value}\n" for name, value in fields.items())


@contextmanager
def _lent(gnupg: GnuPG, login: Login) -> Iterator[None]:
    """The daemon has the login meanwhile. It bypasses the agent, which may keep a log."""
    path = unquote_to_bytes(gnupg.agent("SCD GETINFO socket_name")[0].removeprefix(b"D "))
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(_SECONDS)
        connection.connect(path)
        with connection.makefile("rb") as answers:

            def tell(command: str) -> None:
                connection.sendall(f"{command}\n".encode())
                if not answers.readline(MAX_LINE + 1).startswith(b"OK"):
                    raise Refused(f"the daemon at {os.fsdecode(path)} is not Pinfold's")

            answers.readline(MAX_LINE + 1)
            tell(f"{LEND} {login.password.hex()} {login.session.hex()}")
            try:
                yield
            finally:
                tell("RESET")
