"""The arguments by which every command reaches a store, and logs in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from pinfold.cli.options import CaFile, Enclave, Fingerprint, MovedAnchor, User
from pinfold.cli.paths import check_writable, folder_or_url
from pinfold.cli.values import option, period_of
from pinfold.common.prompts import ask_secret

if TYPE_CHECKING:
    from pinfold.cks import Account, Store


ClientDir = Annotated[Path | None, option("DIR", "For a URL: where its fingerprint is remembered.")]


@dataclass(frozen=True, kw_only=True)
class Connection:
    store: Annotated[
        str, typer.Argument(metavar="STORE|URL", help="The store's folder, or its service.")
    ]
    fingerprint: Fingerprint = None
    enclave: Enclave = None
    ca_file: CaFile = None
    client_dir: ClientDir = None
    anchor_dir: MovedAnchor = None

    def open(self, patience: float = 0) -> "Store":
        from pinfold.cks import Store

        return Store(
            folder_or_url(self.store),
            fingerprint=self.fingerprint,
            enclave=self.enclave,
            ca_file=self.ca_file,
            client_dir=self.client_dir,
            anchor_dir=self.anchor_dir,
            patience=patience,
        )

    def check_writable(self, out: Path, force: bool, *inputs: Path) -> None:
        from pinfold.cks import folder

        own = [self.store, self.anchor_dir]
        if Path(self.store, folder.HEADER).is_file():
            own.append(folder.read_header(Path(self.store)).anchor_dir)
        check_writable([out], force, [*own, *inputs])


@dataclass(frozen=True, kw_only=True)
class Login(Connection):
    user: User
    wait: Annotated[str, option("TIME", "The longest back-off to wait out.")] = "2 s"

    def patient(self) -> "Store":
        return self.open(period_of(self.wait))

    @contextmanager
    def account(self, password: str | None = None) -> Iterator["Account"]:
        """A folder is not held while a password is typed."""
        with self.patient() as store:
            typed = ask_secret("password") if password is None else password
            yield store.account(self.user, typed, code=partial(ask_secret, "one-time code"))
