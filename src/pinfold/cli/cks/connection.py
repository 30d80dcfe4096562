"""The arguments by which every command reaches a store, and logs in."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pinfold.cli.inputs import folder_or_url, period_of
from pinfold.common.prompts import ask_secret

if TYPE_CHECKING:
    from pinfold.cks import Account, Store

Enclave = Annotated[
    str | None, typer.Option(metavar="HEX", help="The measurement to trust, if not Pinfold's own.")
]
MovedAnchor = Annotated[
    Path | None, typer.Option(metavar="DIR", help="For a folder: its anchor, if that has moved.")
]
CaFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="For a URL: the TLS certificates to trust.")
]


@dataclass(frozen=True, kw_only=True)
class Connection:
    store: Annotated[str, typer.Argument(metavar="STORE", help="The store's folder or URL.")]
    fingerprint: Annotated[
        str | None, typer.Option(metavar="HEX", help="The fingerprint that the store must have.")
    ] = None
    enclave: Enclave = None
    ca_file: CaFile = None
    client_dir: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="For a URL: where its fingerprint is remembered."),
    ] = None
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


@dataclass(frozen=True, kw_only=True)
class Login(Connection):
    user: Annotated[str, typer.Option(metavar="U", help="Your name in the store.")]
    wait: Annotated[
        str, typer.Option(metavar="PERIOD", help="The longest back-off to wait out.")
    ] = "2 s"

    def patient(self) -> "Store":
        return self.open(period_of(self.wait))

    @contextmanager
    def account(self, password: str | None = None) -> Iterator["Account"]:
        """A folder is not held while a password is typed."""
        with self.patient() as store:
            typed = ask_secret("password") if password is None else password
            yield store.account(self.user, typed, code=partial(ask_secret, "one-time code"))


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """Where a command's parameter is a dataclass, its fields become arguments and options."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: inspect.signature(kind).parameters for name, kind in groups.items()}

    @wraps(command)
    def run(**given: Any) -> None:
        for name, kind in groups.items():
            given[name] = kind(**{field: given.pop(field) for field in fields[name]})
        command(**given)

    flat = [each for name in own for each in fields.get(name, {name: own[name]}).values()]
    flat.sort(key=lambda each: each.name in _LAST)
    signature = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])
    vars(run)["__signature__"] = signature
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


_LAST = {*inspect.signature(Login).parameters} - {"store", "user"}  # in a command's help
