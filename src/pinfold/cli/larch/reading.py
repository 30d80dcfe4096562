"""What the commands take from a prompt, from standard input or from a file."""

import json
import sys
import threading
from pathlib import Path
from typing import Any

from pinfold.cli.output import say
from pinfold.common.prompts import ask_secret, at_terminal
from pinfold.common.user_files import decoded, read_text
from pinfold.errors import InputError

MAX_BYTES = 2**20
_STDIN = "standard input"
_QUIET_SECONDS = 2


def is_piped() -> bool:
    return sys.stdin is not None and not at_terminal()


def piped(what: str) -> str:
    """All of standard input. If that is slow to end, the user is told what is waited for."""
    hint = threading.Timer(_QUIET_SECONDS, say, [f"waiting for {what} on {_STDIN}"])
    hint.start()
    try:
        return decoded(sys.stdin.buffer.read(MAX_BYTES + 1), MAX_BYTES, _STDIN)
    finally:
        hint.cancel()


def sole_line(text: str, name: str) -> str:
    """Of several, none can be taken for the secret: a wrong one would show only at a login."""
    lines = [line for line in text.split("\n") if line.strip()]
    if not lines:
        raise InputError(f"no {name} on {_STDIN}")
    if len(lines) > 1:
        raise InputError(f"{_STDIN} has {len(lines):,} lines; give the {name} alone, on one")
    return lines[0]


def secret(name: str, *, twice: bool = False) -> str:
    if is_piped():
        return sole_line(piped(f"the {name}"), name)
    return ask_secret(name, confirm_as=_as_typed if twice else None)


def site_options(file: Path | None) -> dict[str, Any]:
    if file and str(file) != "-":
        source, text = str(file), read_text(file, MAX_BYTES)
    else:
        source, text = _STDIN, piped("the site's options") if is_piped() else ""
    if not text.strip():
        raise InputError(f"no options in {source}; give the site's JSON there, or with --options")
    try:
        options = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not JSON: {error}") from None
    if not isinstance(options, dict):
        raise InputError(f"{source} is not a JSON object")
    return options


def _as_typed(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
