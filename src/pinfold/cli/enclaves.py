"""The options of commands that run an enclave, or check one."""

from pathlib import Path
from typing import Annotated

import typer

Anchor = Annotated[str, typer.Option(metavar="KIND", help="sim, swtpm or tpm.")]
Fingerprint = Annotated[
    str | None, typer.Option(metavar="HEX", help="The fingerprint that its quote must have.")
]
Enclave = Annotated[
    str | None, typer.Option(metavar="HEX", help="The measurement to trust, if not Pinfold's own.")
]
CaFile = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="For a server with TLS: the certificates to trust."),
]
