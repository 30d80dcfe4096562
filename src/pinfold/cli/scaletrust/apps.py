"""The paper's applications. Key encryption at rest is `encrypt` and `decrypt`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.options import Force, JsonFlag
from pinfold.cli.output import print_json, print_table, report, say
from pinfold.cli.paths import read_file
from pinfold.cli.scaletrust.options import Name, Vhsm
from pinfold.cli.serving import LOOPBACK, Host, Port, keep_serving
from pinfold.cli.values import number, option, period_of
from pinfold.common.extras import require
from pinfold.common.files import write_durably
from pinfold.common.numbers import counted

Database = Annotated[Path, typer.Argument(metavar="DATABASE", help="A file of SQLite's.")]
Table = Annotated[str, option("NAME", "It must have a primary key.")]
Column = Annotated[str, option("NAME", "Of that table.")]


def keyless(
    me: Vhsm,
    name: Name,
    certificate: Annotated[
        Path | None, option("FILE", "A chain in PEM, if not a self-signed one.")
    ] = None,
    save_certificate: Annotated[
        Path | None, option("FILE", "Write the chain, for clients to trust.")
    ] = None,
    host: Host = LOOPBACK,
    port: Port = 8475,
    batch: Annotated[int, number("COUNT", "Of handshakes, that are audited together.")] = 1,
    force: Force = False,
    json: JsonFlag = False,
) -> None:
    """Serve HTTPS with a key that stays in the HSM, until interrupted. Prints the URL."""
    require("apps", "tlslite")
    from cryptography.hazmat.primitives.serialization import Encoding

    from pinfold.scaletrust.apps.https import serving
    from pinfold.scaletrust.apps.keyless import MAX_CHAIN, KeyServer

    if save_certificate:
        me.check_writable(force, [certificate] if certificate else [], save_certificate)
    with me.use(batch) as tenant:
        keys = KeyServer(tenant, name)
        if certificate:
            chain = keys.chain_in(read_file(certificate, MAX_CHAIN))
            keys.sign(bytes(32))  # so that a service that will not sign shows now
        else:
            chain = [keys.self_signed([host, "localhost"])]
        with serving(keys, chain, host, port) as url:
            if save_certificate:
                write_durably(save_certificate, [each.public_bytes(Encoding.PEM) for each in chain])
            keep_serving(nullcontext(url), f"HTTPS with the key {name}", json)


def token(
    me: Vhsm,
    file: Annotated[Path, typer.Argument(metavar="CLAIMS", help="A file with a JSON object.")],
    name: Name,
    lifetime: Annotated[str, option("TIME", "Unless the claims have `exp`.")] = "1 h",
    json: JsonFlag = False,
) -> None:
    """Print a JSON Web Token, signed with ES256."""
    from pinfold.scaletrust.apps.tokens import MAX_CLAIMS, Issuer, read_claims

    claims, seconds = read_claims(read_file(file, MAX_CLAIMS)), period_of(lifetime)
    with me.use() as tenant:
        issued = Issuer(tenant, name).issue(claims, seconds)
    report({"token": issued}, json, issued)


def encrypt_column(
    me: Vhsm, file: Database, name: Name, table: Table, column: Column, json: JsonFlag = False
) -> None:
    """Encrypt a column in place, under a new key from the HSM. Run again, it takes new cells."""
    from pinfold.scaletrust.apps import database

    with me.use() as tenant, database.opened(file, table, column, write=True) as cells:
        count = cells.encrypt(tenant, name)
    say(f"Encrypted {counted(count, 'cell')} of {table}.{column}.")
    report({"encrypted": count}, json)


def read_column(
    me: Vhsm, file: Database, name: Name, table: Table, column: Column, json: JsonFlag = False
) -> None:
    """Print such a column in the clear, beside its table's primary key."""
    from pinfold.scaletrust.apps import database

    with me.use() as tenant, database.opened(file, table, column) as cells:
        header, found = [*cells.primary_key, column], cells.read(tenant, name)
    rows = [[each.hex() if isinstance(each, bytes) else each for each in row] for row in found]
    if json:
        print_json([dict(zip(header, row, strict=True)) for row in rows])
    else:
        print_table(header, (["NULL" if each is None else each for each in row] for row in rows))
