"""A tenant's file: its credentials, and for each key the KEK without which that key is lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from pinfold.common.encoding import Bytes32, check_version
from pinfold.common.files import create_private, write_durably
from pinfold.common.locking import exclusive
from pinfold.common.refusals import one_line
from pinfold.common.user_files import read_text
from pinfold.errors import InputError, NewerFormat
from pinfold.scaletrust import messages as m

VERSION = 1
_MAX_SIZE = 2**22
_LOCK_NAME = 60  # characters of the file's own name, so that the lock's fits in 255 bytes


class OwnKey(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: m.Id
    lineage: m.Id
    type: m.KeyType
    public: bytes
    kek: Bytes32
    pending: bool = False  # until the service is known to have stored the key
    destroying: bool = False  # so that a deletion that was cut short can be repeated

    @property
    def info(self) -> m.KeyInfo:
        return m.KeyInfo(self.id, self.lineage, self.type, self.public)


class Contents(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    service: str  # its fingerprint
    tenant: m.Id
    token: Bytes32
    keys: dict[str, OwnKey]


def create(path: Path, contents: Contents) -> None:
    """It replaces nothing, and a failure leaves nothing."""
    create_private(path).close()
    try:
        write(path, contents)
    except BaseException:
        path.unlink()
        raise


def read(path: Path) -> Contents:
    if not path.exists():
        raise InputError(
            f"the tenant file {path} is missing. The service cannot use its keys without it: "
            "put back a copy, or make a new vHSM"
        )
    try:
        fields = msgspec.json.decode(text := read_text(path, _MAX_SIZE))
        if isinstance(fields, dict) and type(fields.get("version")) is int:
            check_version(f"tenant file {path}", found=fields["version"], known=VERSION)
        return msgspec.json.decode(text, type=Contents)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a tenant file: {one_line(error)}") from None


def is_one(path: Path) -> bool:
    try:
        return bool(read(path))
    except InputError as error:
        return isinstance(error, NewerFormat)


def stamp(path: Path) -> object:
    """It differs once the file has been written."""
    found = path.stat() if path.exists() else None
    return (found.st_ino, found.st_mtime_ns, found.st_size) if found else object()


@contextmanager
def changing(path: Path) -> Iterator[Contents]:
    """Other writers wait."""
    read(path)
    with exclusive(path.with_name(f".{path.name:.{_LOCK_NAME}}.lock")):
        yield read(path)


def write(path: Path, contents: Contents) -> None:
    write_durably(path, [_text(contents)])


def _text(contents: Contents) -> bytes:
    return msgspec.json.format(msgspec.json.encode(contents)) + b"\n"
