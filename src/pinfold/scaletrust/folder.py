"""How a service lies in a folder, and how it is run from there."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

import msgspec

from pinfold.common import headers
from pinfold.errors import InputError, StoreDamaged
from pinfold.hardware import lone_anchor, softhsm
from pinfold.hardware.enclave import home
from pinfold.scaletrust.enclave.outside import OCALLS
from pinfold.scaletrust.host import Host, Services
from pinfold.scaletrust.hsm import chain, factory
from pinfold.scaletrust.hsm.log_formats import FORMATS, Entry
from pinfold.scaletrust.line import Line
from pinfold.scaletrust.session import PROGRAM

VERSION = 1
HEADER, ANCHOR, HSM, VERIFIER = "scaletrust.json", "anchor", "hsm", "verifier"
PIN = "PINFOLD_PKCS11_PIN"


class Header(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    version: int
    anchor: str  # its backend, with any settings


def read_header(folder: Path) -> Header:
    return headers.read_header(folder / HEADER, Header, VERSION, "a ScaleTrust service")


def create(folder: Path, anchor: str, token: factory.Token, log_format: str) -> None:
    """The header is written last."""
    if (folder / HEADER).exists():
        raise InputError(f"{folder} already holds a service")
    lone_anchor.check_empty(folder, folder / ANCHOR)
    _check_token(folder, token)
    with home.founded(folder, folder / ANCHOR, anchor, PROGRAM) as own:
        vendor = install(folder, token, log_format)
        with (
            closing(switched_on(folder)) as line,
            closing(own.launch(PROGRAM, None, Services(own.disk, line), OCALLS)) as enclave,
        ):
            enclave.call("create", vendor)
        headers.write_header(folder / HEADER, Header(VERSION, anchor))


@contextmanager
def opened(
    folder: Path, enclave: str | None = None, wait: float = home.WAIT_SECONDS
) -> Iterator[Host]:
    """Holds the folder against all others. `enclave` is the measurement to trust."""
    header = read_header(folder)
    with (
        home.opened(folder, folder / ANCHOR, header.anchor, wait) as own,
        closing(switched_on(folder)) as line,
    ):
        launch = partial(own.launch, PROGRAM, enclave, Services(own.disk, line), OCALLS)
        with closing(Host(launch, line)) as host:
            host.attest()
            yield host


def install(folder: Path, token: factory.Token, log_format: str) -> bytes:
    """The two HSMs. Returns their vendor's root key."""
    vendor = factory.manufacture(folder / HSM, folder / VERIFIER, token, log_format)
    if not token.module:
        _softhsm(folder).complete(_softhsm(folder).begin())
    return vendor


def switched_on(folder: Path) -> Line:
    token = factory.memory_in(folder / HSM).token
    assert token
    _check_token(folder, token)
    pin = os.environ[PIN] if token.module else _softhsm(folder).pin()
    return Line(folder / HSM, folder / VERIFIER, pin)


def log_entries(folder: Path) -> Iterator[Entry]:
    """As the operator reads them, unchecked."""
    read_header(folder)
    return entries_in(folder)


def entries_in(folder: Path) -> Iterator[Entry]:
    """Of any folder that `install` was given."""
    form, path = FORMATS[factory.memory_in(folder / HSM).log_format], folder / HSM / factory.LOG
    with path.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                yield from (
                    [form.read(chain.split(line)[0].decode())] if line.endswith(b"\n") else []
                )
            except ValueError:
                raise StoreDamaged(f"line {number:,} of {path} is damaged") from None


def _check_token(folder: Path, token: factory.Token) -> None:
    if os.name != "posix":
        raise InputError("a ScaleTrust service runs only on Linux and macOS")
    if not token.module:
        _softhsm(folder)  # which refuses a path that SoftHSM cannot use
        if not softhsm.find_module():
            raise InputError(softhsm.HINT)
    elif not Path(token.module).is_file():
        raise InputError(f"the PKCS#11 module {token.module} is not a file")
    elif not os.environ.get(PIN):
        raise InputError(f"set {PIN} to the user's PIN for the token {token.label!r}")


def _softhsm(folder: Path) -> softhsm.Home:
    return softhsm.Home(folder / HSM / factory.SOFTHSM)
