"""The arguments by which every command reaches a service, and a tenant's vHSM in it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.options import CaFile, Enclave, Fingerprint
from pinfold.cli.paths import check_writable, folder_or_url
from pinfold.cli.values import option
from pinfold.errors import InputError

if TYPE_CHECKING:
    from pinfold.scaletrust import Service, Tenant

Name = Annotated[str, typer.Option("--name", metavar="NAME", help="Your name for the key.")]
Input = Annotated[Path, typer.Argument(metavar="INPUT", help="The file to read.")]


@dataclass(frozen=True, kw_only=True)
class Connection:
    directory: Annotated[
        str, typer.Argument(metavar="DIR|URL", help="The service's folder, or its URL.")
    ]
    fingerprint: Fingerprint = None
    enclave: Enclave = None
    ca_file: CaFile = None

    def open(self) -> "Service":
        from pinfold.scaletrust import Service

        place = folder_or_url(self.directory)
        return Service(
            place, fingerprint=self.fingerprint, enclave=self.enclave, ca_file=self.ca_file
        )


@dataclass(frozen=True, kw_only=True)
class Vhsm(Connection):
    tenant: Annotated[Path, option("FILE", "The tenant's file.")]

    @contextmanager
    def use(self, batch: int = 1) -> Iterator["Tenant"]:
        with self.open() as service:
            yield service.tenant(self.tenant, batch=batch)

    def check_writable(self, force: bool, inputs: list[Path], *outputs: Path) -> None:
        from pinfold.scaletrust import tenant_file

        check_writable(outputs, force, [self.directory, self.tenant, *inputs])
        for path in filter(Path.exists, outputs):
            if tenant_file.is_one(path):
                raise InputError(f"{path} is a tenant's file, which is never replaced")
