"""`pinfold device`."""

import os
import signal
import sys
import threading
from contextlib import AbstractContextManager, ExitStack, suppress
from typing import Annotated

import typer

from pinfold.cli import device_bench, difftest
from pinfold.cli.output import JsonFlag, print_columns, print_json, say
from pinfold.cli.safetypin.options import number
from pinfold.common.numbers import check_whole
from pinfold.errors import InputError

_MAX_KEYS = 200  # each takes four descriptors, of the usual 1024

app = typer.Typer(rich_markup_mode=None)
app.command()(difftest.difftest)
app.command()(difftest.vectors)
app.command()(device_bench.bench)


@app.callback()
def _unwind_when_terminated() -> None:
    # By default SIGTERM ends Python on the spot, which leaves temporary folders behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


@app.command("list")
def list_keys(json: JsonFlag = False) -> None:
    """List the attached SoloKeys, without sending them a command."""
    from pinfold.hardware.discovery import attached

    keys = attached()
    if json:
        print_json(keys)
    elif keys:
        rows = [(k.port or "HID only", k.location, k.product, k.serial_number) for k in keys]
        header = ("port", "USB location", "product", "serial number")
        print_columns([header, *([cell or "unknown" for cell in row] for row in rows)])
    else:
        say("no SoloKey is attached; `pinfold device emulate` serves an emulated one")


@app.command()
def emulate(
    profile: Annotated[
        str,
        typer.Option(
            metavar="pinfold|published",
            help="Pinfold's HSM, or the insecure firmware that SafetyPin's authors released.",
        ),
    ] = "pinfold",
    count: Annotated[int, number("N", "Keys to serve. Each port gets a line.")] = 1,
    levels: Annotated[
        int | None, number("L", "For published: nodes on a path of the key tree. Default: 21.")
    ] = None,
    indices: Annotated[
        int | None, number("W", "For published: the range of leaf indices. Default: 2^21.")
    ] = None,
) -> None:
    """Print the serial port of an emulated key, and serve it until stopped."""
    settings = {"levels": levels, "indices": indices}
    build = {name: value for name, value in settings.items() if value is not None}
    check_whole("--count", count, 1, _MAX_KEYS)
    if os.name != "posix":
        raise InputError("an emulated key needs a pseudo-terminal, which this system lacks")
    if profile == "published":
        keys, warning = _published_keys(count, build)
    elif profile != "pinfold":
        raise InputError(f"unknown profile {profile!r}; the profiles are pinfold and published")
    elif build:
        raise InputError(f"--{next(iter(build))} is only for --profile published")
    else:
        keys, warning = _pinfold_keys(count)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        print(*map(stack.enter_context, keys), sep="\n", flush=True)
        say(f"warning: {warning}")  # after the ports, for a reader of both streams together
        threading.Event().wait()


def _pinfold_keys(count: int) -> tuple[list[AbstractContextManager[str]], str]:
    from pinfold.common import randomness
    from pinfold.engines import new_engine
    from pinfold.hardware.anchor import MemoryAnchor
    from pinfold.hardware.serial_link import serve_on_pty
    from pinfold.safetypin.hsm import Hsm
    from pinfold.safetypin.hsm.state import Device

    hsms = [Hsm(Device(MemoryAnchor(), new_engine(), randomness.system)) for _ in range(count)]
    warning = "an emulated key forgets its secrets when it stops, and backups on it are then lost"
    return [serve_on_pty(hsm) for hsm in hsms], warning


def _published_keys(
    count: int, build: dict[str, int]
) -> tuple[list[AbstractContextManager[str]], str]:
    from pinfold.safetypin.published import WARNING
    from pinfold.safetypin.published.commands import Build
    from pinfold.safetypin.published.serial_twin import SerialTwin, on_pty
    from pinfold.safetypin.published.twin import Twin

    return [on_pty(SerialTwin(Twin(Build(**build)))) for _ in range(count)], WARNING
