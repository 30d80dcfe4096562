"""What every command that runs a server shares."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli import interrupts, streams
from pinfold.cli.output import report, say
from pinfold.cli.values import number, option

LOOPBACK = "127.0.0.1"

Host = Annotated[str, option("ADDRESS", "To listen on.")]
Port = Annotated[int, number("NUMBER", "0 takes any that is free.")]
Closed = Annotated[bool, typer.Option("--closed", help="Let nobody new join over the network.")]


def rate(counted_by: str) -> object:
    return number("COUNT", f"For each {counted_by}.")


@dataclass(frozen=True, kw_only=True)
class Listening:
    host: Host = LOOPBACK
    tls_certificate: Annotated[Path | None, option("FILE", "In PEM. Serves HTTPS.")] = None
    tls_key: Annotated[Path | None, option("FILE", "Its key, if in another file.")] = None


def keep_serving(
    server: AbstractContextManager[str], what: str, json: bool, closed: bool = False
) -> None:
    """Starts it and prints its URL. A signal then stops it."""
    with server as url, interrupts.awaited():
        report({"url": url}, json, url)
        streams.deliver()
        say(f"Serving {what}{', closed to newcomers' if closed else ''}. Ctrl-C stops it.")
