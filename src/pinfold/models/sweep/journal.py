"""The points of a sweep that are done: a line of JSON for each, after one for the version."""

import json
from collections.abc import Mapping
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

from pinfold.common.display import Row
from pinfold.common.encoding import check_version
from pinfold.common.files import sync, write_durably
from pinfold.common.limited import read_limited
from pinfold.errors import InputError

FORMAT, VERSION = "pinfold sweep", 1
MAX_SIZE = 2**31  # bytes
RELEASE = version("pinfold")


def key_of(model: str, settings: Row) -> str:
    """A result is used again only for the same model, inputs and release."""
    return sha256(repr((RELEASE, model, sorted(settings.items()))).encode()).hexdigest()[:32]


class Journal:
    """With no path, it is kept only in memory."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        self.done: dict[str, list[Row]] = {}
        if path and path.exists():
            self._load(path)
        elif path:
            write_durably(path, [json.dumps({"format": FORMAT, "version": VERSION}).encode()])

    def add(self, results: Mapping[str, list[Row]]) -> None:
        """Each line begins with its break, so one that a crash cut short harms no other."""
        self.done |= results
        if self._path:
            with self._path.open("ab") as file:
                file.writelines(f"\n{json.dumps(entry)}".encode() for entry in results.items())
                sync(file)

    def _load(self, path: Path) -> None:
        header, *entries = map(_parsed, read_limited(path, MAX_SIZE).split(b"\n"))
        match header:
            case {"format": kind, "version": int(found)} if kind == FORMAT:
                check_version(f"journal {path}", found=found, known=VERSION)
            case _:
                raise InputError(f"{path} is not the journal of a sweep; choose another --out")
        for entry in entries:
            match entry:
                case [str(key), list(rows)] if all(isinstance(row, dict) for row in rows):
                    self.done[key] = rows


def _parsed(line: bytes) -> object:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None
