"""What a service's operator does."""

from collections import deque
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.options import Anchor, Enclave, JsonFlag
from pinfold.cli.output import print_columns, print_json, print_table, report, say
from pinfold.cli.paths import folder_or_url
from pinfold.cli.scaletrust.options import Connection
from pinfold.cli.serving import Closed, Listening, Port, keep_serving, rate
from pinfold.cli.values import number, option
from pinfold.common.numbers import check_whole

Folder = Annotated[str, typer.Argument(metavar="DIR", help="The service's folder.")]


def init(
    directory: Folder,
    anchor: Anchor = "sim",
    capacity: Annotated[int, number("KEYS", "For which the token has room.")] = 25_000,
    log_format: Annotated[
        str, option("NAME", "digests, or luna, which has only handles.")
    ] = "digests",
    module: Annotated[
        Path | None, option("FILE", "A PKCS#11 module, if not a new SoftHSM.")
    ] = None,
    token: Annotated[str | None, option("LABEL", "Its token. Set PINFOLD_PKCS11_PIN.")] = None,
    json: JsonFlag = False,
) -> None:
    """Make a service in a new or empty folder, with a token of its own."""
    from pinfold.scaletrust import Service

    with Service.create(
        folder_or_url(directory),
        anchor=anchor,
        capacity=capacity,
        log_format=log_format,
        module=module,
        token=token,
    ) as service:
        found = service.identity()
    say(f"Made a service in {directory}. Its tenants check it by this fingerprint.")
    report(found, json, found.fingerprint)
    say("Note: the enclave and the HSM's log are only processes, which hide nothing from you.")


def identity(to: Connection, json: JsonFlag = False) -> None:
    """Check a service's quote and its vHSM key's certificate, and show what they say."""
    with to.open() as service:
        found = service.identity()
    names = "Fingerprint", "Enclave", "Log format"
    print_json(found) if json else print_columns(zip(names, asdict(found).values(), strict=True))


def serve(
    directory: Folder,
    on: Listening,
    port: Port = 8474,
    requests_per_minute: Annotated[int, rate("address")] = 120_000,
    closed: Closed = False,
    enclave: Enclave = None,
    json: JsonFlag = False,
) -> None:
    """Serve a folder, until interrupted. Prints the URL once it is ready."""
    from pinfold import scaletrust

    server = scaletrust.serve(
        directory,
        port=port,
        requests_per_minute=requests_per_minute,
        closed=closed,
        enclave=enclave,
        **asdict(on),
    )
    keep_serving(server, directory, json, closed)


def log(
    directory: Folder,
    last: Annotated[int, number("COUNT", "Only the newest entries.")] = 40,
    json: JsonFlag = False,
) -> None:
    """Show the HSM's log, unchecked. A tenant's `audit` says what the auditor made of it."""
    from pinfold.scaletrust import folder
    from pinfold.scaletrust.hsm.cryptoki import code_name
    from pinfold.service.places import folder_of

    check_whole("--last", last, 1, 10**9)
    entries = deque(folder.log_entries(folder_of(directory, "what `log` takes")), last)
    rows = [(*each[:3], code_name(each.code), each.used, each.made) for each in entries]
    if json:
        names = "entry", "session", "function", "result", "used", "made"
        print_json([dict(zip(names, row, strict=True)) for row in rows])
    else:
        shown = [
            (*row[:4], *(" ".join(map(str, handles[:8])) for handles in row[4:])) for row in rows
        ]
        print_table(("Entry", "Session", "Function", "Result", "Used", "Made"), shown)
