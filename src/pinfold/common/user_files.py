"""Reading the text files that people write: settings in TOML, and tables in CSV."""

import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pinfold.common.settings import Settings, tidy
from pinfold.errors import InputError, NewerFormat

MAX_TOML_BYTES = 2**20
MAX_NESTING = 8
VERSION = 1

Source = str | PathLike[str] | Settings

# 1,000,000, 1/16, 2^21 or 10 min as a whole value, which TOML would have in quotes.
_BARE_QUANTITY = re.compile(
    r"(?m)^([ \t]*[\w-]+[ \t]*=[ \t]*)"
    r"(\d[\d.]*(?:[,/^]-?[\d.]+)+|\d[\d.]*[ \t]*[A-Za-z%]+)([ \t]*(?:#.*)?)$"
)


def read_text(path: Path, limit: int) -> str:
    with path.open("rb") as file:
        return decoded(file.read(limit + 1), limit, str(path))


def decoded(data: bytes, limit: int, source: str) -> str:
    if len(data) > limit:
        raise InputError(f"{source} is over the limit of {limit // 2**20} MiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InputError(f"{source} is not UTF-8 text; save it as that")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_toml(path: Path) -> dict[str, Any]:
    """Its settings. The name of a .toml or .csv file in it is taken from the file's own folder."""
    text = _BARE_QUANTITY.sub(r'\1"\2"\3', read_text(path, MAX_TOML_BYTES))
    try:
        settings = tidy(_anchored(tomllib.loads(text), path.parent, MAX_NESTING))
    except RecursionError:
        raise InputError(f"{path} nests more than {MAX_NESTING} deep") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
    if not settings:
        raise InputError(f"{path} holds no settings")
    version = settings.pop("version", VERSION)
    if version not in (VERSION, str(VERSION)):
        raise NewerFormat(f"{path} is of version {version!r:.20}, and this Pinfold reads {VERSION}")
    return settings


def settings_from(source: Source | None, changes: Settings) -> dict[str, Any]:
    """The settings of a TOML file or a dict, if there is one, with some overridden."""
    if isinstance(source, str | PathLike):
        source = read_toml(Path(source))
    if not isinstance(source, Mapping | None):
        raise InputError(f"settings are keywords, a dict or a TOML file, not {source!r:.40}")
    return tidy(source or {}) | tidy(changes)


def _anchored(value: Any, folder: Path, depth: int) -> Any:
    if depth < 0:
        raise RecursionError
    if isinstance(value, dict):
        return {_anchored(k, folder, 0): _anchored(v, folder, depth - 1) for k, v in value.items()}
    if isinstance(value, list):
        return [_anchored(item, folder, depth - 1) for item in value]
    if isinstance(value, str) and value.lower().endswith((".toml", ".csv")):
        return str(folder / value)
    return value
