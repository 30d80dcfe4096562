"""The native-messaging host: a process that the browser starts, to reach one vault.

A message is JSON after its length in four bytes. A reply is a result, or an `error` that the
page may see, or a `problem` that only the user may. Any `warnings` are for the user too.
"""

import json
import sys
import warnings
from pathlib import Path
from typing import Any, BinaryIO, Literal

import msgspec

from pinfold import larch
from pinfold.errors import InputError, PinfoldError
from pinfold.larch import webauthn

VERSION = 1
MAX_MESSAGE_BYTES = 2**20

Reply = dict[str, Any]


class _Versioned(msgspec.Struct):
    version: int


class _Request(_Versioned):
    step: Literal["check", "accounts", "approve"]
    ceremony: Literal["create", "get"]
    origin: str
    options: dict[str, Any]
    name: str | None = None  # of the account that the user chose


def serve(vault: Path, incoming: BinaryIO, outgoing: BinaryIO) -> None:
    """Answers until the browser hangs up."""
    while len(header := incoming.read(4)) == 4:
        size = int.from_bytes(header, sys.byteorder)
        if size > MAX_MESSAGE_BYTES:
            raise InputError(f"a message is over the limit of {MAX_MESSAGE_BYTES:,} bytes")
        reply = json.dumps(answer(vault, incoming.read(size))).encode()
        outgoing.write(len(reply).to_bytes(4, sys.byteorder) + reply)
        outgoing.flush()


def answer(vault: Path, message: bytes) -> Reply:
    """The vault is opened afresh each time, so that commands can use it in between."""
    try:
        if msgspec.json.decode(message, type=_Versioned).version != VERSION:
            return {"problem": "this extension is from another version of Pinfold; reinstall it"}
        request = msgspec.json.decode(message, type=_Request)
    except (msgspec.DecodeError, RecursionError, UnicodeError):
        return {"error": "TypeError"}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", larch.LogWarning)
        reply = _take_step(vault, request)
    said = [str(each.message) for each in caught if each.category is larch.LogWarning]
    return reply | {"warnings": said} if said else reply


def _take_step(vault: Path, request: _Request) -> Reply:
    try:
        match request.step:
            case "check":
                return _check(request)
            case "accounts":
                return {"accounts": _accounts(larch.Vault(vault), request)}
            case "approve":
                return _approve(larch.Vault(vault), request)
    except (PinfoldError, OSError) as error:
        return {"problem": str(error)}


def _check(request: _Request) -> Reply:
    """Depends on the request alone, so its errors tell a page nothing about the vault."""
    try:
        if request.ceremony == "get":
            return {"site": webauthn.read_login(request.options, request.origin).caller.rp_id}
        registration = webauthn.read_registration(request.options, request.origin)
    except webauthn.WrongOrigin:
        return {"error": "SecurityError"}
    except InputError:
        return {"error": "TypeError"}
    return {"site": registration.caller.rp_id, "user": registration.user_name}


def _accounts(vault: "larch.Vault", request: _Request) -> list[dict[str, str]]:
    """Those that the user may choose from, newest first."""
    accounts = vault.accounts()  # for a registration too, so that any warning is heard
    if request.ceremony == "create":
        return []
    login = webauthn.read_login(request.options, request.origin)
    return [
        {"name": account.name, "user": account.user}
        for account in reversed(accounts)
        if account.method == "fido2"
        and account.site == login.caller.rp_id
        and login.allows(account.id)
    ]


def _approve(vault: "larch.Vault", request: _Request) -> Reply:
    if request.ceremony == "get":
        return {"credential": vault.fido2(request.options, request.origin, name=request.name)}
    try:
        return {"credential": vault.add_fido2(request.options, request.origin)}
    except webauthn.AlreadyRegistered:
        return {"error": "InvalidStateError"}


if __name__ == "__main__":
    browser, sys.stdout = sys.stdout, sys.stderr  # a stray print would break the framing
    serve(Path(sys.argv[1]), sys.stdin.buffer, browser.buffer)
