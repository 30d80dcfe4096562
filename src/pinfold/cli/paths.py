"""The files and folders that are named on the command line."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from pinfold.cli.output import report, say
from pinfold.common.files import check_room, write_durably
from pinfold.common.numbers import counted
from pinfold.errors import InputError


def check_writable(paths: Iterable[Path | None], force: bool, inputs: Iterable[object]) -> None:
    """Before the work, so that none is lost. Any of the `inputs` may name a file or a folder."""
    read = {os.path.realpath(name) for name in inputs if isinstance(name, str | Path)}
    wanted = [path for path in paths if path]
    if len({os.path.realpath(path) for path in wanted}) < len(wanted):
        raise InputError("two results would go to one file")
    for path in wanted:
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path} is not a file's name in a folder that exists")
        if os.path.realpath(path) in read:
            raise InputError(f"{path} is one of the inputs; choose another name")
        if str(path) == "-" or path.is_symlink() or (path.exists() and not path.is_file()):
            raise InputError(f"{path} is a link, a device or a stream; name a plain file")
        if path.exists() and read & set(map(str, path.resolve().parents)):
            raise InputError(f"{path} is a part of one of the inputs; choose another name")
        if path.exists() and not force:
            raise InputError(f"{path} exists; choose another name, or pass --force")
        check_room(path)


def folder_or_url(text: str) -> str:
    """A URL without its scheme must not become a new folder."""
    if re.fullmatch(r"([\w.-]+:\d+|(?i:https?):/?[^/].*)/?", text) and not os.path.exists(text):
        raise InputError(f"{text} is no folder; a URL starts with http:// or https://")
    return text


def read_file(path: Path, limit: int) -> bytes:
    with path.open("rb") as file:
        if len(data := file.read(limit + 1)) > limit:
            raise InputError(f"{path} is over the limit of {limit:,} bytes")
    return data


def write_result(out: Path, data: bytes, json: bool, **more: object) -> None:
    """To a file that only its owner can read."""
    write_durably(out, [data])
    say(f"Wrote {counted(len(data), 'byte')} to {out}.")
    report({"out": out, "bytes": len(data), **more}, json)
