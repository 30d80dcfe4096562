"""What every `serve` command does once its server is up."""

import signal
import sys
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.output import print_json, say
from pinfold.cli.safetypin.options import number

Rate = Annotated[int, number("COUNT", "For each address.")]
Port = Annotated[int, number("NUMBER", "0 takes any that is free.")]


@dataclass(frozen=True, kw_only=True)
class Listening:
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="To listen on.")] = "127.0.0.1"
    tls_certificate: Annotated[Path | None, typer.Option(help="In PEM. Serves HTTPS.")] = None
    tls_key: Annotated[Path | None, typer.Option(help="Its key, if in another file.")] = None


def stay_serving(url: str, message: str, json: bool) -> None:
    """Prints the URL, and returns on SIGINT or SIGTERM."""
    stop = threading.Event()
    for kind in (signal.SIGINT, signal.SIGTERM):
        signal.signal(kind, lambda *_: stop.set())
    print_json({"url": url}) if json else print(url)
    sys.stdout.flush()
    say(f"{message} Ctrl-C stops it.")
    while not stop.wait(0.5):
        pass
