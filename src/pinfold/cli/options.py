"""The options that mean the same in every group."""

from pathlib import Path
from typing import Annotated

import typer

from pinfold.cli.values import number, option, time_option

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON value.")]
Force = Annotated[bool, typer.Option("--force", help="Replace files that exist.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask first.")]
Out = Annotated[Path, option("FILE", "The file to write.")]
User = Annotated[str, option("USER", "The user's name.")]
Seed = Annotated[int, number("NUMBER", "The same seed gives the same result.")]
Timeout = Annotated[float, time_option("The longest wait for a reply.")]

Anchor = Annotated[
    str, option("KIND", "The trust anchor: sim, swtpm or tpm, or for Holepunch pkcs11.")
]
NewAnchor = Annotated[Path, option("DIR", "The anchor's folder, apart from the store.")]
MovedAnchor = Annotated[Path | None, option("DIR", "The anchor's folder, if it has moved.")]

Fingerprint = Annotated[str | None, option("HEX", "The fingerprint that the service must have.")]
Enclave = Annotated[str | None, option("HEX", "The measurement to trust, if not Pinfold's own.")]
CaFile = Annotated[Path | None, option("FILE", "For a URL: the TLS certificates to trust, in PEM.")]
