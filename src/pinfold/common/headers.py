"""The versioned JSON file by which a folder is known."""

from pathlib import Path
from typing import TypeVar

import msgspec

from pinfold.common.encoding import check_version
from pinfold.common.files import write_durably
from pinfold.common.refusals import one_line
from pinfold.common.user_files import read_text
from pinfold.errors import InputError, StoreDamaged

_MAX_SIZE = 2**22

H = TypeVar("H", bound=msgspec.Struct)


def read_header(path: Path, kind: type[H], version: int, what: str) -> H:
    """`what` the folder would be, as in "a key store"."""
    if not path.is_file():
        raise InputError(f"{path.parent} is not {what}: it has no {path.name}")
    try:
        fields = msgspec.json.decode(read_text(path, _MAX_SIZE))
        if isinstance(fields, dict) and type(fields.get("version")) is int:
            check_version(f"store {path.parent}", found=fields["version"], known=version)
        return msgspec.convert(fields, kind)
    except (msgspec.MsgspecError, RecursionError, UnicodeError) as error:
        raise StoreDamaged(f"the store is damaged: {path}: {one_line(error)}") from None


def write_header(path: Path, header: msgspec.Struct) -> None:
    write_durably(path, [msgspec.json.format(msgspec.json.encode(header)), b"\n"])
