"""What every `serve` command does once its server is up."""

import signal
import sys
import threading

from pinfold.cli.output import print_json, say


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
