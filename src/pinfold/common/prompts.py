"""Asking for a secret, which is never an argument."""

import getpass
import sys
from collections.abc import Callable
from functools import partial

from pinfold.common.pins import canonical_new_pin
from pinfold.errors import InputError

_MAX_LINE = 2**16


def at_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def ask_new_secret(name: str) -> str:
    """A PIN or password that is being set. One that cannot be used is refused at once."""
    spell = partial(canonical_new_pin, what=name)
    spell(typed := ask_secret(name, confirm_as=spell))
    return typed


def ask_secret(name: str, *, confirm_as: Callable[[str], bytes] | None = None) -> str:
    """Prompts on a terminal, and otherwise reads one line of standard input.

    With `confirm_as`, a terminal is asked twice, and both answers must map to the same bytes.
    """
    if not at_terminal():
        return _read_line(name)
    try:
        secret = getpass.getpass(f"{name}: ")
        if confirm_as and confirm_as(secret) != confirm_as(getpass.getpass(f"{name} again: ")):
            raise InputError(f"the two {name}s differ")
    except EOFError:
        print(file=sys.stderr)
        raise InputError(f"no {name} was typed") from None
    except UnicodeError:
        raise InputError(f"the {name} is not in this terminal's encoding") from None
    return secret


def _read_line(name: str) -> str:
    line = sys.stdin.buffer.readline(_MAX_LINE) if sys.stdin else b""
    if not line:
        raise InputError(f"no {name} on standard input")
    if len(line) == _MAX_LINE:
        raise InputError(f"the {name} is over the limit of {_MAX_LINE} bytes")
    try:
        if b"\0" not in line:
            return line.decode()
    except UnicodeDecodeError:
        pass
    raise InputError(f"the {name} on standard input is not UTF-8 text")
