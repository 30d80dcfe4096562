"""`pinfold device`."""

import os
from contextlib import AbstractContextManager, ExitStack
from typing import Annotated

from pinfold.cli import device_bench, difftest, interrupts, streams
from pinfold.cli.groups import group
from pinfold.cli.options import JsonFlag
from pinfold.cli.output import print_json, print_table, report, say
from pinfold.cli.values import number, option
from pinfold.common.numbers import check_whole
from pinfold.errors import InputError

_MAX_KEYS = 200  # each takes four descriptors, of the usual 1024


def list_keys(json: JsonFlag = False) -> None:
    """List the attached SoloKeys, without sending them a command."""
    from pinfold.hardware.discovery import attached

    keys = attached()
    if json:
        print_json(keys)
        return
    rows = [(k.port or "HID only", k.location, k.product, k.serial_number) for k in keys]
    print_table(
        ("Port", "USB location", "Product", "Serial number"),
        ([cell or "unknown" for cell in row] for row in rows),
        "no SoloKey is attached; `pinfold device emulate` serves an emulated one.",
    )


def emulate(
    profile: Annotated[
        str,
        option(
            "pinfold|published",
            "Pinfold's HSM, or the insecure firmware that SafetyPin's authors released.",
        ),
    ] = "pinfold",
    count: Annotated[int, number("COUNT", "Keys to serve. Each port gets a line.")] = 1,
    levels: Annotated[
        int | None, number("L", "For published: nodes on a path of the key tree. Default: 21.")
    ] = None,
    indices: Annotated[
        int | None, number("W", "For published: the range of leaf indices. Default: 2^21.")
    ] = None,
    json: JsonFlag = False,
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
    with ExitStack() as stack:
        ports = list(map(stack.enter_context, keys))
        with interrupts.awaited():
            report({"ports": ports}, json, "\n".join(ports))
            streams.deliver()
            say(f"warning: {warning}")


def _pinfold_keys(count: int) -> tuple[list[AbstractContextManager[str]], str]:
    from pinfold.common import randomness
    from pinfold.engines import new_engine
    from pinfold.hardware.anchor import MemoryAnchor
    from pinfold.hardware.pseudo_terminal import serve_on_pty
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


app = group(difftest.difftest, difftest.vectors, device_bench.bench, emulate, list=list_keys)
